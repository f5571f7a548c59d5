"""Masks, which say for each sample which of its views are there."""

import re
from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Block
from benchmark._data.infer.features import feature_names
from benchmark._data.layout import Layout
from benchmark._errors import BenchError


def apply_masks(views: list[Block], spare: list[Block], layout: Layout, account: Account) -> list[Block]:
    """The views without a mask that was taken for one, and with NaN wherever a mask hides a row.

    All are dense and aligned. `spare` are matrices that are no views, and could be masks.
    """
    carded = layout.present or layout.absent
    found = None
    for mask in (*spare, *(() if layout.views else views)):
        others = [view for view in views if view is not mask]
        is_named = layout.is_mask(mask.name, mask.place) and bool(carded or _may_name(mask, others))
        is_view = mask in views and names.is_generic_view(mask.name)
        if not _is_binary(mask, is_named) or ((carded or is_view) and not is_named):
            continue
        if (absent := _absent(mask, others, layout, is_named)) is None:
            account.notes += _passed_over(mask, others, is_named, mask in views)
        elif found and not np.array_equal(found[1], absent):
            raise BenchError(
                f"{found[0].place} and {mask.place} could each say which views are present; "
                f'choose in a card: present = "{mask.name}", and ignore = [...] the other'
            )
        else:
            found, views = (mask, absent), others
    if found is None:
        if carded:
            raise BenchError(
                f"the card's mask, {carded!r}, must be a variable, file or prefix with one column of 0 and 1 "
                f"for each of the {len(views)} views; correct it"
            )
        return views
    mask, absent = found
    counts = names.listing(
        f"{count} lack {view.name}" for view, count in zip(views, absent.sum(0), strict=True)
    )
    account.notes.append(
        f"took {mask.name} for a mask of the views ({counts}); ignore = [...] in a card leaves it out"
    )
    return [
        replace(view, values=np.where(rows[:, None], np.nan, view.values), mask=mask.name)
        if rows.any()
        else view
        for view, rows in zip(views, absent.T, strict=True)
    ]


def _is_binary(block: Block, has_blanks: bool) -> bool:
    def holds(values: np.ndarray) -> bool:
        return bool(((values == 0) | (values == 1) | (np.isnan(values) & has_blanks)).all())

    return len(block.columns) > 1 and holds(block.values[0]) and holds(block.values)


def _may_name(mask: Block, views: list[Block]) -> bool:
    """False for features such as `has_garden` and `has_pool`, which are not about the views."""
    headings = [names.without_mask_word(name) for name in feature_names(mask) or ()]
    if any(names.key(view.name) in heading for view in views for heading in headings):
        return True
    name = names.key(mask.name)
    return "mask" in name or (all(map(names.is_generic_view, headings)) and bool(headings or name != "has"))


def _passed_over(block: Block, views: list[Block], is_named: bool, is_view: bool) -> list[str]:
    of_one_view = names.without_mask_word(block.name) in (names.key(view.name) for view in views)
    if is_named or of_one_view or len(block.columns) == len(views):
        return [
            f"{block.name} holds only 0 and 1, and is {'' if is_view else 'not '}taken for a view; "
            "if it marks the views that are present, give it one column for each and say in a card: "
            f'present = "{block.name}"'
        ]
    return [] if is_view else [f"not taken for views: {block.place}; views = [...] in a card chooses them"]


def _absent(mask: Block, views: list[Block], layout: Layout, is_named: bool) -> np.ndarray | None:
    """Which rows are hidden, [samples, views]; None if this is no mask of these views."""
    columns = _columns(mask, views, is_named)
    if columns is None:
        return None
    ones = mask.values[:, columns] == 1
    if layout.present or layout.absent:
        return ~ones if layout.present else ones
    # Both conventions are in use under most names, so rows of zeros or NaN are the better witness.
    blank = np.column_stack([~np.nan_to_num(view.values).any(1) for view in views])
    readings = [ones, ~ones] if names.marks_absence(mask.name) else [~ones, ones]
    for absent in (rows for rows in readings if rows.any() and (is_named or not rows.all(1).any())):
        if blank[absent].all():
            return absent
        if blank.any() and sorted(absent.T.tolist()) == sorted(blank.T.tolist()):
            return blank  # Its columns are in another order than the views.
    if not is_named:
        return None
    if (bare := readings[0].all(1).sum()) and not readings[1].all(1).any():
        raise BenchError(
            f"by {mask.place}, {bare} samples have no view at all; say in a card what its ones mark: "
            f'present = "{mask.name}" or absent = "{mask.name}"; or if it is a view, list it in views = [...]'
        )
    return readings[0]


def _columns(mask: Block, views: list[Block], is_named: bool) -> list[int] | None:
    """The mask's column for each view: by name, by the views' numbers, or in order."""
    headings = [names.without_mask_word(name) for name in feature_names(mask) or ()]
    if all(names.key(view.name) in headings for view in views) and views:
        return [headings.index(names.key(view.name)) for view in views]
    numbers = [int(n[1]) for view in views if (n := re.search(r"(\d+)(\}|\.\D+)?$", view.place))]
    is_numbered = (
        len(set(numbers)) == len(views) > 0 and len({re.sub(r"\d", "", view.place) for view in views}) == 1
    )
    if len(mask.columns) == len(views):
        return np.argsort(np.argsort(numbers)).tolist() if is_numbered else list(range(len(views)))
    if (
        is_named
        and is_numbered
        and all("{" in view.place for view in views)
        and max(numbers) <= len(mask.columns)
    ):
        return [number - 1 for number in numbers]  # A card chose some of a cell's views.
    return None
