"""Class labels, however they are stored: numbers from any base, words, or one-hot rows."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from benchmark._data.draft import Axis, Column
from benchmark._data.names import fold, listing, quoted
from benchmark._errors import BenchError

_MISSING = {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "?"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")


def is_vector(values: Any) -> bool:
    return sum(length > 1 for length in values.shape) <= 1 and math.prod(values.shape) > 0


def one_hot_axis(values: np.ndarray) -> int | None:
    """The axis along which the classes lie, if each sample has one 1 and otherwise 0 or -1."""
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        return None
    hot = values == 1
    if not ((hot | (values == 0)).all() or (hot | (values == -1)).all()):
        return None
    return next((axis for axis in (1, 0) if (hot.sum(axis) == 1).all()), None)


def label_column(place: str, values: np.ndarray) -> Column:
    if is_vector(values):
        return Column.plain(place, values)
    axis = one_hot_axis(values)
    if axis is not None:
        return Column.plain(place, values.argmax(axis))
    if values.ndim == 2 and values.size:
        copies = values if values.shape[0] >= values.shape[1] else values.T
        if (copies == copies[:, :1]).all():  # One copy for each view.
            return Column.plain(place, copies[:, 0])
        if values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all():
            counts = copies.sum(1)
            row = int(np.argmax(counts != 1))
            raise BenchError(
                f"{place} is not one-hot: sample {row + 1} has {int(counts[row])} classes; "
                "give each exactly one"
            )
    raise BenchError(
        f"{place} is {' x '.join(map(str, values.shape))}, neither one label per sample nor one-hot; "
        "save the labels as a vector"
    )


def as_text(values: np.ndarray) -> np.ndarray:
    """Each value in one spelling, so that `1`, `1.0` and `1e0` are equal. NaN becomes empty."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([spelling(value) for value in distinct.tolist()], dtype=object)[inverse]


def spelling(value: Any) -> str:
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    if _NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number == number.to_integral_value():
            return str(int(number))
    return "" if isinstance(value, float) and math.isnan(value) else text


def as_written(value: Any) -> str:
    """`007` and `+1` stay. The decimals of `7.0` go, as a program added them in saving."""
    text = value.strip() if isinstance(value, str) else ""
    return text if _NUMBER.fullmatch(text) and not re.search(r"[.,]|^-0$", text) else spelling(value)


def label_text(column: Column, rename: Mapping[str, str]) -> np.ndarray:
    """The labels as text, after a card's renaming. A missing one is empty."""
    distinct, first, inverse = np.unique(column.values, return_index=True, return_inverse=True)
    exact, loose = ({spell(old): new for old, new in rename.items()} for spell in (as_written, spelling))
    found = [as_written(value) for value in distinct.tolist()]
    for row, name in sorted(zip(first.tolist(), map(spelling, found), strict=True)):
        if name not in loose and _is_fraction(name):
            raise BenchError(
                f"{column.at(row)}: the label {name} is not a whole number or a word; "
                "labels must be classes, not measurements"
            )
    names = [exact.get(name, loose.get(spelling(name), "" if is_missing(name) else name)) for name in found]
    return np.array(names, dtype=object)[inverse]


def is_missing(text: str) -> bool:
    return fold(text) in _MISSING


def _is_fraction(name: str) -> bool:
    return name in ("inf", "-inf") or (not name.lstrip("-").isdecimal() and bool(_NUMBER.fullmatch(name)))


def encode(text: np.ndarray, place: str, rename: Mapping[str, str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Class numbers and class names, in numerical order if all are numbers and else alphabetical."""
    chosen = set(rename.values())
    plain = {name: name if name in chosen else spelling(name) for name in set(text)}
    names = sorted(plain, key=lambda name: (plain[name], name))
    if all(re.fullmatch(r"-?\d+", name) for name in plain.values()):
        names.sort(key=lambda name: int(plain[name]))
    alike: dict[str, list[str]] = {}
    for name in names:
        if len(name) > 1 or name.isdecimal():  # `a` and `A` may be two letters of an alphabet.
            alike.setdefault(fold(spelling(name)).rstrip("."), []).append(name)
    if doubtful := [group for group in alike.values() if len(group) > 1 and not set(group) <= chosen]:
        spelt = [json.dumps(name, ensure_ascii=False) for group in doubtful for name in group]
        raise BenchError(
            f"{place} has both {doubtful[0][0]!r} and {doubtful[0][1]!r}; spell them alike, "
            "or if they are different classes, say in a card: "
            f"rename_labels = {{ {listing((f'{q} = {q}' for q in spelt), 40)} }}"
        )
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers[name] for name in text], dtype=np.int64), tuple(names)


def check_classes(labels: np.ndarray, names: tuple[str, ...], place: str, rows: Axis | None = None) -> None:
    if len(names) < 2:
        found = f"only the class {names[0]!r}" if names else "no samples"
        raise BenchError(f"{place} has {found}; classification needs at least two classes")
    lonely = np.flatnonzero(np.bincount(labels) < 2)
    if len(lonely):
        where = f", {rows.at(int(np.argmax(labels == lonely[0])))}" if rows else ""
        others = f" (so have {listing(repr(names[i]) for i in lonely[1:])})" if len(lonely) > 1 else ""
        raise BenchError(
            f"{place}{where}: class {names[lonely[0]]!r} has only 1 sample{others}, too small to split; "
            "correct the label, add samples, or list the other classes in a card: keep_labels = [...]"
        )


def positive_class(named: str | int | None, classes: tuple[str, ...]) -> str:
    """The class that a card calls positive, or nothing. 7 means `007`, if there is no `7`."""
    if named is None:
        return ""
    if len(classes) > 2:
        raise BenchError(
            f"the card names a positive class, but the data has {len(classes)} classes ({listing(classes)}); "
            "take positive out, or leave two with keep_labels or rename_labels"
        )
    for spell in (as_written, spelling, lambda name: fold(spelling(name))):
        if len(found := [name for name in classes if spell(name) == spell(named)]) == 1:
            return found[0]
    raise BenchError(f"the card's positive, {named!r}, is no class; choose from {quoted(classes)}")


def check_numbering(parts: list[Column], classes: tuple[str, ...]) -> None:
    """Refuse labels that seem to make a class of something that is none."""
    sets = [set(as_text(part.values)) for part in parts]
    numbers = [{int(name) for name in found if re.fullmatch(r"-?\d+", name)} for found in sets]
    for part, found in zip(parts[1:], numbers[1:], strict=True):
        if found and any(found == {number + step for number in numbers[0]} for step in (-1, 1)):
            raise BenchError(
                f"{parts[0].place} counts the classes from {min(numbers[0])} but {part.place} from "
                f"{min(found)}; number them alike, or if they are right, say in a card: "
                f"keep_labels = {quoted(classes)}"
            )
    marks = [name for name in classes if re.fullmatch(r"-(1|100|9+)|unlabell?ed", name.lower())]
    others = [name for name in classes if name not in marks]
    if len(marks) == 1 and len(others) > 1 and not any(n.startswith("-") for n in others):
        raise BenchError(
            f"{parts[0].place}: the label {marks[0]} often marks unlabelled rows; to leave them out, say in "
            f"a card: keep_labels = {quoted(others)}. If it is a class, list it there too"
        )


def same_classes(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two labellings divide the samples alike, whatever they call the classes."""
    a, b = as_text(first), as_text(second)
    return len(a) == len(b) and len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def other_labels_note(place: str, values: np.ndarray, labels: Column, key: str, name: str) -> list[str]:
    """Tell of a second labelling of the same samples, unless it is a copy."""
    if len(values) != len(labels.values) or same_classes(values, labels.values):
        return []
    one, other = as_text(values), as_text(labels.values)
    if set(one) != set(other) and len(set(one)) == len(set(other)):  # One counts from 0 and the other from 1.
        one, other = (np.unique(side, return_inverse=True)[1] for side in (values, labels.values))
    return [
        f"took {labels.place} for the labels, but {place} looks like other labels "
        f'({np.count_nonzero(one != other)} of {len(one)} differ); {key} = "{name}" in a card chooses it'
    ]
