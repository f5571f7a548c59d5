"""From the cells that a table has for a raw view to its items, and from those to features."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from benchmark._data import names
from benchmark._data.dataset import DataOptions
from benchmark._data.draft import Account, Axis, Block, Mention
from benchmark._data.groups import grouping
from benchmark._data.infer.tables.raw_cells import words_in
from benchmark._data.layout import Layout, matching
from benchmark._data.readers.paths import Finder, missing_files
from benchmark._encode import encoders
from benchmark._encode.features import RawView, features
from benchmark._encode.items import NOUNS, Item, checked_items
from benchmark._errors import BenchError

Items = dict[int, list[Item | None]]  # By the position of each raw view: an entry for each sample.

_FAULTS = 0.01  # The share of the rows on which a giveaway may be wrong.
_OWN_WORDS = 5  # Two people may well write the same shorter text.
_COMMON_SHARE, _COMMON_ROWS = 0.1, 5  # An item in more rows than both is no one sample's own.


def items_of(views: Sequence[Block], account: Account) -> Items:
    """Raises one error that lists every missing or broken file."""
    found, problems, finder = {}, [], cache(Finder)
    for i, view in enumerate(views):
        if view.raw is None:
            continue
        kind, numbers = view.raw.kind, np.nan_to_num(view.values[:, 0]).astype(int).tolist()
        cells = {number: account.mentions[number - 1] for number in numbers if number}
        sources = {n: m.text if kind == "text" else finder(m.folder).find(m.text) for n, m in cells.items()}
        items, faults = checked_items(kind, sources)
        found[i] = [items.get(number) for number in numbers]
        problems += _listed({cells[number]: fault for number, fault in faults.items()}, len(cells), kind)
    if problems:
        raise unusable(problems)
    return found


def unusable(problems: list[str]) -> BenchError:
    start = "these cannot be used; mend each, or empty its cell to make that view absent:"
    return BenchError("\n  ".join([start, *problems]))


def _listed(faults: dict[Mention, str], total: int, kind: str) -> list[str]:
    if len(faults) == total > 5 and set(faults.values()) == {"is missing"}:
        first = next(iter(faults))
        lost = missing_files(first.column, [mention.text for mention in faults], first.folder)
        return [f"{lost}. If it is no view, leave it out in a card: ignore = [...]"]
    return [
        f"{mention.column}, {mention.row}: {'the text' if kind == 'text' else mention.text[:200]} {fault}"
        for mention, fault in faults.items()
    ]


def by_content(views: Sequence[Block], items: Items) -> list[Block]:
    """Each raw view as one number for each content. Unlike features, these are the same on every machine."""
    coded = list(views)
    for i, own in items.items():
        numbers: dict[str, int] = {}
        codes = [numbers.setdefault(item.likeness, len(numbers)) if item else np.nan for item in own]
        coded[i] = replace(views[i], values=np.array(codes, float)[:, None])
    return coded


def check_no_labels(views: Sequence[Block], items: Items, classes: np.ndarray, layout: Layout) -> None:
    """Refuse a raw view, given `by_content`, whose few items tell the class on both sides of a split."""
    for i, own in items.items():
        view, shown = views[i], ~np.isnan(views[i].values[:, 0])
        codes, sizes = view.values[shown, 0], Counter(classes[shown].tolist())
        if len(sizes) < 2 or matching(view.feature(0), layout.allow):
            continue
        count, rows = len(set(codes)), len(codes)
        faults = min(_FAULTS * rows, min(sizes.values()) / 10)
        if count > len(sizes):  # Rows that form a group stay on one side, so they count once.
            rows -= sum(len(group) - 1 for group in _sharing_rows(own))
        if 3 * count <= rows and _exceptions(codes, classes[shown]) <= faults:
            name = names.quoted([view.feature(0)])
            assert view.raw is not None
            raise BenchError(
                f"{view.place} has {count} {NOUNS[view.raw.kind]} that each belong to one class, and so "
                f"gives the label away; drop it in a card with ignore = {name}, or if that is meant, say "
                f"allow = {name}"
            )


def _exceptions(codes: np.ndarray, classes: np.ndarray) -> int:
    """How many rows lack the class that is commonest with their code."""
    most: dict[float, int] = {}
    for (code, _), count in Counter(zip(codes.tolist(), classes.tolist(), strict=True)).most_common():
        most.setdefault(code, count)
    return len(codes) - sum(most.values())


def _sharing_rows(items: Sequence[Item | None]) -> list[list[int]]:
    """The rows of each file, and of each text that is neither short nor a stock phrase."""
    rows_with = defaultdict(list)
    for row, item in enumerate(items):
        if item and (item.kind != "text" or words_in(item.source) >= _OWN_WORDS):
            rows_with[item.kind, item.likeness].append(row)
    return [
        rows for (kind, _), rows in rows_with.items() if kind != "text" or not _is_common(rows, len(items))
    ]


def _is_common(rows: list[int], total: int) -> bool:
    return len(rows) > max(_COMMON_ROWS, _COMMON_SHARE * total)


def sharing(items: Sequence[Item | None], classes: np.ndarray, place: str) -> np.ndarray | None:
    """The grouping of the rows that have one file, or one text of some length."""
    first = np.arange(len(items))
    for rows in _sharing_rows(items):
        item = items[rows[0]]
        assert item is not None
        if _is_common(rows, len(items)) and len(set(classes[rows])) > 1:
            raise BenchError(
                f"{place}: {len(rows)} of {len(items)} rows, of several classes, have {item.source} or a "
                "copy. If it stands for a missing file, empty those cells to make the view absent; if the "
                "rows are independent, say group = false in a card, or groups=False to a classifier"
            )
        first[rows] = rows[0]
    return grouping(first.tolist())


def encoded(
    views: Sequence[Block],
    items: Items,
    options: DataOptions,
    account: Account,
    saved: Sequence[encoders.Encoder | None] = (),
) -> tuple[list[Block], tuple[RawView | None, ...]]:
    """The views with features for items, and what those were made from. `saved` are a model's encoders."""
    raw = {}
    for i, own in items.items():  # Every encoder is found before any starts its long work.
        spec = views[i].raw
        assert spec is not None
        if saved and (before := saved[i]):
            encoder = encoders.again(before, spec.encoder, options.offline)
        else:
            encoder = encoders.find(spec.kind, spec.encoder, spec.layer, options.offline)
        raw[i] = RawView(replace(encoder, column=spec.column), tuple(own), options.device)
        account.reading.append(f"encoder of {views[i].name}: {encoder}")
    done = list(views)
    for i, view in raw.items():
        values = features(view)
        done[i] = replace(views[i], values=values, columns=Axis.plain("feature", values.shape[1]))
    return done, tuple(map(raw.get, range(len(views)))) if raw else ()
