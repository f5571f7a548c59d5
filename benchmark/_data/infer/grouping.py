"""Which rows belong together: those that share an ID, a patient or the like, a file, or all their values."""

import re

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Block, Column
from benchmark._data.groups import grouping, identical_rows, joined
from benchmark._data.infer import labels
from benchmark._data.infer.align import is_counting
from benchmark._data.infer.joining import join_ids
from benchmark._data.infer.raw_views import Items, sharing
from benchmark._data.infer.samples import Samples
from benchmark._data.layout import Layout
from benchmark._encode.items import kind_of
from benchmark._errors import BenchError

Copies = list[list[Column]]  # For each part, the columns of one name: one from each file that has it.

_FEWEST = 5  # A split tests on a fifth of the rows.
MANY_GROUPS = 10  # With fewer values, a column that has no group's name is taken for a category.
_SURPRISE = 7  # About one chance in a thousand, as a logarithm.
_NEITHER = "if the rows are independent, say group = false"


def find_groups(
    pieces: list[Samples],
    views: list[Block],
    items: Items,
    classes: np.ndarray,
    layout: Layout,
    account: Account,
) -> np.ndarray | None:
    if layout.group is False:
        return None
    # The contents of a view's files group the rows. Their names may repeat, as in train/1.png and test/1.png.
    paths = {"", *(mention.text for mention in account.mentions if kind_of(mention.text))}
    ids = join_ids(pieces)
    by_name: dict[str, Copies] = {}
    for i, piece in enumerate(pieces):
        for column in piece.groups:
            if items and not layout.group and paths.issuperset(column.values.tolist()):
                continue
            name = "" if layout.group else names.key(column.name)
            by_name.setdefault(name, [[] for _ in pieces])[i].append(column)
    if layout.group and not all(by_name.get("", [[]])):
        raise BenchError(
            f"the card's group, {layout.group!r}, is no file or column of every part; correct it"
        )
    named = [columns for columns in by_name.values() if _is_named(_first(columns), layout)]
    sources = _by_column(pieces, named, classes, layout)
    if ids is not None and not (items and paths.issuperset(ids.tolist())):
        sources["IDs that repeat"] = grouping(ids.tolist())
    sources["identical rows"] = identical_rows([view.values for view in views])
    for i, own in items.items():
        sources[f"items that repeat in {views[i].name}"] = sharing(own, classes, views[i].place)
    groups = joined(*sources.values())
    for columns in by_name.values():
        if columns not in named:
            _check_no_group(_first(columns), _grouping(pieces, columns, False, layout), groups, classes)
    if groups is not None:
        causes = " and ".join(cause for cause, found in sources.items() if found is not None)
        told = account.reading if layout.group else account.notes
        told.append(f"groups: {groups.max() + 1}, from {causes}. No split that is drawn divides a group")
    return groups


def _first(columns: Copies) -> Column:
    return next(column for own in columns for column in own)


def _is_named(column: Column, layout: Layout) -> bool:
    is_id = layout.id is not False and names.is_shared_id(column.name)
    return bool(layout.group) or names.is_group(column.name) or is_id


def _check_no_group(
    column: Column, own: np.ndarray | None, groups: np.ndarray | None, classes: np.ndarray
) -> None:
    """Whatever its name, a column is like a patient's if it has many values, and each has just one class.

    `own` is its grouping, and `groups` the dataset's.
    """
    if own is None or re.search("label|class|type|categor|species", column.name.lower()):
        return
    if str(column.values[0]).isdecimal() and (np.diff(own) == 1).mean() > 0.8:
        return  # An index that was started again.
    count = own.max() + 1
    if count < max(MANY_GROUPS, 3 * (classes.max() + 1)) or len(set(zip(own, classes, strict=True))) > count:
        return
    both = joined(own, groups)
    assert both is not None
    merged = (len(classes) - 1 if groups is None else groups.max()) - both.max()
    if merged * -np.log(np.bincount(classes).max() / len(classes)) > _SURPRISE:
        raise BenchError(
            f"{column.place} has {count} values that each belong to one class, as patients do. If rows that "
            f'share one must stay on one side of a split, say in a card: group = "{column.name}"; '
            f"if not, say ignore = {names.quoted([column.name])}"
        )


def _by_column(
    pieces: list[Samples], named: list[Copies], classes: np.ndarray, layout: Layout
) -> dict[str, np.ndarray | None]:
    """The grouping by the column that a card names, or by the only one that could be meant."""
    found: dict[Column, np.ndarray] = {}
    for columns in named:
        first = _first(columns)
        is_named = bool(layout.group) or names.is_group(first.name)
        groups = _grouping(pieces, columns, is_named, layout)
        # An ID of the whole study, or of the class, says nothing more about the rows.
        if groups is not None and (
            is_named or not (groups.max() == 0 or labels.same_classes(groups, classes))
        ):
            found[first] = groups
    if not found:
        return {}
    chosen = min(found, key=lambda column: (found[column].max(), not names.is_group(column.name)))
    groups = found[chosen]
    if not layout.group:
        _check_unambiguous(chosen, found, classes)
    return {chosen.place: groups}


def _grouping(pieces: list[Samples], columns: Copies, is_named: bool, layout: Layout) -> np.ndarray | None:
    texts = [
        _agreed(own, is_named and layout.id is not False) if own else np.full(len(piece.rows), "", object)
        for piece, own in zip(pieces, columns, strict=True)
    ]
    if not is_named and all(is_counting(text.tolist(), 0, 1) for text in texts):
        return None
    values = np.concatenate(texts).tolist()
    groups = grouping(value or row for row, value in enumerate(values))  # A blank is like no other.
    for own, text in zip(columns, texts, strict=True):
        if is_named and groups is not None and own and (text == "").any():
            raise BenchError(
                f"{own[0].at(int((text == '').argmax()))}: the group is missing; fill it in, "
                f"or {_NEITHER} in a card"
            )
    return groups


def _agreed(columns: list[Column], must_agree: bool) -> np.ndarray:
    """One value for each row, from the files that each have the column."""
    text, *others = (_text(column, loosely=must_agree) for column in columns)
    for column, other in zip(columns[1:], others, strict=True):
        if must_agree and (differs := (text != other) & (text != "") & (other != "")).any():
            row = int(differs.argmax())
            raise BenchError(
                f"{column.at(row)} disagrees with {columns[0].at(row)}, so the files' rows may not "
                "correspond; put them in one order, or add a column id that names each row"
            )
        text = np.where(text == "", other, text)
    return text


def _text(column: Column, loosely: bool) -> np.ndarray:
    """People type one patient as `P07` and `p07`, or `007` and `7`."""
    distinct, inverse = np.unique(column.values, return_inverse=True)
    found = [labels.as_written(value) for value in distinct.tolist()]
    if loosely:
        found = [names.fold(labels.spelling(value)) for value in found]
    return np.array(["" if labels.is_missing(value) else value for value in found], dtype=object)[inverse]


def _check_unambiguous(chosen: Column, found: dict[Column, np.ndarray], classes: np.ndarray) -> None:
    """`chosen` has the fewest groups. A patient's column needs no question about the IDs within it."""
    groups = found[chosen]
    count = groups.max() + 1

    def is_rival(column: Column) -> bool:
        is_within = np.array_equal(joined(groups, found[column]), groups)  # type: ignore[arg-type]
        is_plain_id = names.is_group(chosen.name) and not names.is_group(column.name)
        return not (is_within and (is_plain_id or found[column].max() == groups.max()))

    if rivals := [column for column in found if is_rival(column)]:
        columns = sorted([chosen, *rivals], key=lambda c: (not names.is_group(c.name), -found[c].max()))
        described = " and ".join(
            f"{column.place}, with {found[column].max() + 1} values," for column in columns
        )
        keys = " or ".join(f'group = "{column.name}"' for column in columns)
        raise BenchError(
            f"{described} could each say which rows must stay on one side of a split; choose in a card: "
            f"{keys}; or {_NEITHER}"
        )
    if count < _FEWEST or np.bincount(groups).max() > len(groups) / 2 or labels.same_classes(groups, classes):
        raise BenchError(
            f"{chosen.place} is named like a group or an ID, but has too few values to split on "
            f"({count}, of which one covers {np.bincount(groups).max()} of the {len(groups)} rows). "
            f"If it is something else, say in a card: ignore = {names.quoted([chosen.name])}; "
            f'if its rows must stay together, say group = "{chosen.name}"; or {_NEITHER}'
        )
