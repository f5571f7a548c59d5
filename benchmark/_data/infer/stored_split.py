"""Splits that come with the data: as train and test variables or files, or as a column."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Column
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


def row_lists(stored: Iterable[str]) -> dict[str, str]:
    """Part -> name, among names such as `train_idx`, `test_idx` and `test_mask`."""
    families: dict[str, dict[str, str]] = {}
    for name in stored:
        base, part = names.split_part(name.rsplit(".", 1)[-1])
        if part and re.fullmatch(r"idxs?|ix|inds?|index|indexes|indices|rows?|mask", names.key(base)):
            families.setdefault(names.key(base), {})[part] = name
    found = next((family for family in families.values() if set(family) != {"validation"}), {})
    listed = {name for family in families.values() for name in family.values()}
    # Beside `x_train` and `x_test`, a `mask_train` or `idx_train` describes the rows of its own part.
    return {} if any(map(_is_marked, set(stored) - listed)) else found


def from_row_lists(lists: dict[str, Column], rows: Axis, layout: Layout, account: Account) -> Column | None:
    """A column of `train` and `test`, from each part's row numbers or its flag for each row."""
    place, n = " and ".join(column.place for column in lists.values()), len(rows)
    flagged, numbered = {}, {}
    for part, column in lists.items():
        text = [names.fold(value) for value in as_text(column.values)]
        if len(text) == n and set(text) <= {"0", "1", "true", "false"}:
            flagged[part] = np.flatnonzero(np.isin(text, ["1", "true"]))
        elif all(re.fullmatch("[0-9]{1,18}", value) for value in text):
            numbered[part] = np.array(text, dtype=np.int64)
        else:
            return _no_split(f"{column.place} does not hold row numbers; correct it", layout, account)
    listed = np.concatenate([np.empty(0, np.int64), *numbered.values()])
    bases = [base for base in (0, 1) if ((listed >= base) & (listed < n + base)).all()]
    bases = [base for base in bases if layout.count_from in (None, base)]
    if not bases:
        return _no_split(
            f"{place} must number the {n} rows, all from 0 or all from 1; correct it", layout, account
        )
    if numbered and len(bases) > 1:
        fix = "say which in a card: count_from = 0 or count_from = 1"
        return _no_split(f"{place} could count rows from 0 or from 1; {fix}", layout, account)
    members = flagged | {part: found - bases[0] for part, found in numbered.items()}
    times = np.bincount(np.concatenate(list(members.values())), minlength=n)
    if times.max() > 1:
        return _no_split(
            f"{place} list {rows.at(int(times.argmax()))} twice; keep it in one part", layout, account
        )
    if times.min() == 0 and {"train", "test"} <= members.keys():
        fix = "list them, or to train on them, ignore = [...] the training list in a card"
        return _no_split(f"{place} leave out {(times == 0).sum()} rows; {fix}", layout, account)
    sides = np.full(n, "test" if "train" in members else "train", dtype="U10")
    for part, found in members.items():
        sides[found] = part
    account.reading.append(f"split: {place}" + (f", counting rows from {bases[0]}" if numbered else ""))
    return Column(place, sides, rows)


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
        fix = "name the test side with test_values = [...] in a card, or rename it to use it as a feature"
        return _no_split(f"{problem}, and it is left out; {fix}", layout, account)
    if not 0 < len(test) < len(found):
        return _no_split(
            f"{column.place} puts every sample on one side; mark some train and some test", layout, account
        )
    return np.isin(text, test)


def _no_split(problem: str, layout: Layout, account: Account) -> Any:
    """A column that a card names must work; one that only has a likely name need not."""
    if layout.split:
        raise BenchError(problem)
    account.notes.append(f"no stored split is used: {problem}")
    return None
