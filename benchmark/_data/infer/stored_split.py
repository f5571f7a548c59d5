"""Splits that come with the data: as train and test variables or files, or as a column."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Column
from benchmark._data.infer.labels import as_text, spelling
from benchmark._data.layout import Layout
from benchmark._errors import BenchError

Grouping = dict[str | None, dict[str, str]]  # Part -> name without the part -> full name.


def group_by_part(stored: Iterable[str], is_split: Callable[[list[str]], bool] = bool) -> Grouping:
    """Sort names into train, validation and test; the rest, or all if there is no split, go under None.

    `is_split` says whether the names that come in pairs are enough to make a split.
    """
    parsed = {name: names.split_part(name) for name in stored}
    sides: dict[str, set[str | None]] = {}
    for base, part in parsed.values():
        sides.setdefault(names.key(base), set()).add(part)
    paired = [base for base, parts in sides.items() if "train" in parts and parts & {"test", "validation"}]
    grouping: Grouping = {"train": {}, "validation": {}, "test": {}, None: {}}
    if paired and is_split(paired):
        for name, (base, part) in parsed.items():
            if part and (names.key(base) in paired or _is_marked(name)):
                if other := grouping[part].get(base):
                    raise BenchError(f"{other} and {name} are both the {part} part of {base}; remove one")
                grouping[part][base] = name
            else:
                grouping[None][name] = name
        return {part: members for part, members in grouping.items() if members or part is None}
    data = [name for name in parsed if not names.is_metadata(name)]
    if all(map(_is_marked, data)) and len({parsed[name][1] for name in data}) == 1:
        return {None: {(parsed[name][0] or name) if name in data else name: name for name in parsed}}
    return {None: {name: name for name in parsed}}


def _is_marked(name: str) -> bool:
    """True for `x_te`, and not for `text`."""
    return any(names.part_named(word) for word in re.split(r"[\s_.\-/]", name))


def test_rows(column: Column, layout: Layout, account: Account) -> np.ndarray | None:
    """Which samples a split column puts in the test part."""
    text = as_text(column.values)
    found = sorted(set(text))
    folded = {value: names.fold(value) for value in found}
    parts = {value: names.part_named(value) for value in found}
    flag = re.search(r"(test|train)", column.place.rsplit(",", 1)[-1].lower())
    if layout.test_values:
        wanted = {names.fold(spelling(value)) for value in layout.test_values}
        if absent := wanted - set(folded.values()):
            raise BenchError(
                f"test_values has {names.listing(sorted(absent))}, but {column.place} holds only "
                f"{names.listing(found)}; correct the card"
            )
        test = [value for value in found if folded[value] in wanted]
    elif all(parts.values()):
        side = "test" if "test" in parts.values() else "validation"
        test = [value for value in found if parts[value] == side]
        if side == "test" and "validation" in parts.values():
            account.notes.append("the stored validation samples count as training samples")
    elif flag and set(folded.values()) <= {"0", "1", "true", "false"}:
        test = [value for value in found if (folded[value] in ("1", "true")) == (flag[1] == "test")]
    else:
        row = next(row for row, value in enumerate(text) if not parts[value])
        problem = f"{column.at(row)} is {text[row]!r}, neither train nor test"
        return _no_split(f"{problem}; name the test side with test_values = [...] in a card", layout, account)
    if not 0 < len(test) < len(found):
        return _no_split(
            f"{column.place} puts every sample on one side; mark some train and some test", layout, account
        )
    return np.isin(text, test)


def _no_split(problem: str, layout: Layout, account: Account) -> np.ndarray | None:
    """A column that a card names must work; one that only has a likely name need not."""
    if layout.split:
        raise BenchError(problem)
    account.notes.append(f"no stored split is used: {problem}")
    return None
