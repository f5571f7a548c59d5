"""Masks, which say for each sample which of its views are there."""

import re
from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Block
from benchmark._data.infer.align import feature_names
from benchmark._data.layout import Layout
from benchmark._errors import BenchError


def apply_masks(views: list[Block], spare: list[Block], layout: Layout, account: Account) -> list[Block]:
    """The views without a mask that was taken for one, and with NaN wherever a mask hides a row.

    All are dense and aligned. `spare` are matrices that are no views, and could be masks.
    """
    carded = layout.present or layout.absent
    candidates = [block for block in (*spare, *(() if layout.views else views)) if _could_be_mask(block)]
    if carded:
        candidates = [block for block in candidates if layout.is_mask(block.name, block.place)]
    found = None
    for mask in candidates:
        others = [view for view in views if view is not mask]
        is_named = bool(carded) or (layout.is_mask(mask.name, mask.place) and _may_name(mask, others))
        if (absent := _absent(mask, others, layout, is_named)) is not None:
            if found and not np.array_equal(found[1], absent):
                raise BenchError(
                    f"{found[0].place} and {mask.place} could each say which views are present; "
                    f'choose in a card: present = "{mask.name}", and ignore = [...] the other'
                )
            found, views = (mask, absent), others
        elif is_named or (mask in views and len(mask.columns) == len(others) > 1):
            account.notes.append(
                f"{mask.name} holds only 0 and 1, and is {'' if mask in views else 'not '}taken for a view; "
                "if it marks the views that are present, give it one column for each and say in a card: "
                f'present = "{mask.name}"'
            )
        elif mask in spare:
            account.notes.append(f"not taken for views: {mask.place}; views = [...] in a card chooses them")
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


def _could_be_mask(block: Block) -> bool:
    return len(block.columns) > 1 and bool(
        np.isin(block.values[0], (0, 1)).all() and np.isin(block.values, (0, 1)).all()
    )


def _may_name(mask: Block, views: list[Block]) -> bool:
    """False for features such as `has_garden` and `has_pool`, which are not about the views."""
    headings = [names.without_mask_word(name) for name in feature_names(mask) or ()]
    is_about_views = any(names.key(view.name) in heading for view in views for heading in headings)
    return is_about_views or all(map(names.is_generic_view, headings)) or "mask" in names.key(mask.name)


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
    possible = [absent for absent in readings if not absent.all(1).any()]
    for absent in possible:
        if absent.any() and blank[absent].all():
            return absent
        if absent.any() and sorted(absent.T.tolist()) == sorted(
            blank.T.tolist()
        ):  # Its columns are in another order.
            return blank
    if not is_named:
        return None
    if readings[0].all(1).any() and not (possible and names.key(mask.name) in ("mask", "masks")):
        raise BenchError(
            f"by {mask.place}, {readings[0].all(1).sum()} samples have no view at all; say in a card "
            f'what its ones mark: present = "{mask.name}" or absent = "{mask.name}"; '
            "or if it is a view, list it in views = [...]"
        )
    return possible[0]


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
