"""Splits that come with the data: as train and test variables or files, or as a column."""

import re
from collections.abc import Callable, Iterable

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
        base = base or names.split_part(name)[0]  # A struct's `split.train`.
        if part and names.is_row_list(base):
            families.setdefault(names.key(base), {})[part] = name
    found = next((family for family in families.values() if set(family) != {"validation"}), {})
    listed = {name for family in families.values() for name in family.values()}
    # Beside `x_train` and `x_test`, a `mask_train` or `idx_train` describes the rows of its own part.
    return {} if any(map(_is_marked, set(stored) - listed)) else found


def holds_parts(values: list[str]) -> bool:
    """Whether most are words like `train` and `test`, which make a split under any heading."""
    if {names.part_hinted(value) for value in set(values)} == {"fitted", "scored"}:
        return True
    parts = [names.part_named(value) for value in values]
    return "train" in parts and len(set(parts)) > 1 and parts.count(None) < len(parts) / 2


def one_of(columns: list[Column], layout: Layout, account: Account) -> list[Column]:
    """One split or none, from the columns that look like one. Flags such as `is_test` make one together."""
    flags = {part: column for column in columns if (part := names.flagged_part(column.name))}
    if len(flags) == len(columns) > 1:
        return [from_row_lists(flags, columns[0].rows, layout, account)]
    if any(not np.array_equal(as_text(c.values), as_text(columns[0].values)) for c in columns[1:]):
        raise BenchError(
            f"{names.listing(column.place for column in columns)} could each be the split; "
            f'choose in a card: split = "{columns[0].name}"'
        )
    return columns[:1]


def from_row_lists(lists: dict[str, Column], rows: Axis, layout: Layout, account: Account) -> Column:
    """A column of `train`, `validation` and `test`, from each part's row numbers or its flag for each row."""
    place, n = " and ".join(column.place for column in lists.values()), len(rows)
    flagged, numbered = {}, {}
    for part, column in lists.items():
        text = [names.fold(value) for value in as_text(column.values)]
        if len(text) == n and set(text) <= {"0", "1", "true", "false"}:
            flagged[part] = np.flatnonzero(np.isin(text, ["1", "true"]))
        elif all(re.fullmatch("[0-9]{1,18}", value) for value in text):
            numbered[part] = np.array(text, dtype=np.int64)
        else:
            raise _unusable(f"{column.place} does not hold row numbers; correct it", lists.values())
    listed = np.concatenate([np.empty(0, np.int64), *numbered.values()])
    bases = [base for base in (0, 1) if ((listed >= base) & (listed < n + base)).all()]
    bases = [base for base in bases if layout.count_from in (None, base)]
    if not bases:
        problem = f"{place} must number the {n} rows, all from 0 or all from 1; correct it"
        raise _unusable(problem, lists.values())
    if numbered and len(bases) > 1:
        raise BenchError(
            f"{place} could count rows from 0 or from 1; say which in a card: "
            "count_from = 0 or count_from = 1"
        )
    members = flagged | {part: found - bases[0] for part, found in numbered.items()}
    times = np.bincount(np.concatenate(list(members.values())), minlength=n)
    if times.max() > 1:
        problem = f"{place} list {rows.at(int(times.argmax()))} twice; keep it in one part"
        raise _unusable(problem, lists.values())
    if times.min() == 0 and {"train", "test"} <= members.keys():
        raise BenchError(
            f"{place} leave out {(times == 0).sum()} rows; list them, or to train on them, say in a card: "
            f"ignore = {names.quoted([lists['train'].name])}"
        )
    sides = np.full(n, "test" if "train" in members else "train", dtype="U10")
    for part, found in members.items():
        sides[found] = part
    account.reading.append(f"split: {place}" + (f", counting rows from {bases[0]}" if numbered else ""))
    return Column(place, sides, rows)


def sides_of(column: Column, layout: Layout) -> np.ndarray:
    """`train`, `validation` or `test` for each sample of a split column."""
    text = as_text(column.values)
    folded = {value: names.fold(value) for value in sorted(set(text))}
    parts = {value: names.part_named(value) for value in folded}
    # A bare `test` may be a feature, unless a card says otherwise.
    flag = names.flagged_part(column.name) or (layout.split and names.split_part(column.name)[1])
    if layout.test_values:
        parts = {value: part if part == "validation" else "train" for value, part in parts.items()}
    elif flag and set(folded.values()) <= {"0", "1", "true", "false"}:
        other = "test" if flag == "train" else "train"
        parts = {value: flag if folded[value] in ("1", "true") else other for value in folded}
    for part, listed in (("validation", layout.validation_values), ("test", layout.test_values)):
        wanted = {names.fold(spelling(value)) for value in listed}
        if absent := wanted - set(folded.values()):
            raise BenchError(
                f"{part}_values has {names.listing(sorted(absent))}, but {column.place} holds only "
                f"{names.listing(folded)}; correct the card"
            )
        parts |= {value: part for value in folded if folded[value] in wanted}
    for row, value in enumerate(text):
        if not parts[value]:
            raise _unusable(
                f"{column.at(row)} is {value!r}, neither train nor test; name the parts in a card with "
                "test_values = [...] and, if there is one, validation_values = [...]",
                [column],
            )
    return np.array([parts[value] for value in text], dtype="U10")


def _unusable(problem: str, columns: Iterable[Column]) -> BenchError:
    """To draw a split in place of the authors' could leak, so only the user may choose that."""
    ignored = names.quoted(column.name for column in columns)
    return BenchError(f"{problem}. If it is no split, say in a card: ignore = {ignored}")
