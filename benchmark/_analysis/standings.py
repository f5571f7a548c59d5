"""The long frame behind every table, and the one rule that says which rows compete.

A *column* is one dataset under one scenario, metric and condition. A row competes in it if its runs are
current, were tested on the column's test rows, and have all of the column's seeds. In the metrics of a
promise, `promises` has a say too. Values that print alike are tied. Bold marks, ranks, tests and the
leaderboard all take this from here.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas

from benchmark._analysis import promises
from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.cells import Cell, Measured, in_protocol_order
from benchmark._analysis.marks import NOT_RUN, Mark, value_marks, why_empty
from benchmark._analysis.numbers import seeds_in_words
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._protocol.protocol import SEEDS

Seeds = tuple[int, ...]

_ENTRY = ["row", "dataset", "metric", "condition"]
_PROTOCOL_SEEDS = frozenset(SEEDS)
_OTHER_SPLIT = Mark("other split", "Tested on other rows than the rest, and not ranked.")
_MORE_SEEDS = Mark("more seeds", "Its further seeds are left out, as other rows lack them.")


class Score(NamedTuple):
    """One row's result in one column."""

    row: Row
    cell: Cell
    rule: str
    metric: str
    condition: str
    samples: str  # As in `Results.samples_of`.
    same_split: bool
    asked: Seeds = ()  # The column's.
    seeds: Seeds = ()  # Those in its mean.
    has_more_seeds: bool = False
    competes: bool = False
    barred: Mark | None = None  # Why its promise keeps it from competing.
    mean: float | None = None
    spread: float | None = None  # The population standard deviation over seeds. One seed has none.

    @property
    def values(self) -> dict[int, float]:
        found = self.cell.values(self.rule, self.metric, self.condition)
        return {seed: found[seed] for seed in self.seeds}

    @property
    def gap(self) -> Mark:
        """What stands in place of a value that it lacks."""
        if self.cell.values(self.rule, self.metric, self.condition):  # Only for seeds that were not named.
            return Mark(NOT_RUN)
        return why_empty(self.cell, self.rule, self.metric, self.condition)

    def value_marks(self) -> list[Mark]:
        """What a reader must know about its value, besides the marks of its cell."""
        found = value_marks(self.cell, self.rule, self.metric, self.condition)
        if not self.same_split:
            found.append(_OTHER_SPLIT)
        if self.seeds:
            found += promises.marks(self.cell, self.rule, self.metric, self.condition)
        if self.barred:
            found.append(self.barred)
        if self.has_more_seeds:
            found.append(_MORE_SEEDS)
        elif not {*self.seeds} <= {*self.asked}:
            found.append(Mark("other seeds", f"From {seeds_in_words(self.seeds)}, and not ranked."))
        elif self.seeds != self.asked:
            sentence = f"From only {len(self.seeds)} of the {len(self.asked)} seeds, and not ranked."
            found.append(Mark("fewer seeds", sentence))
        return found


class Standings:
    """The scores of some rows in some columns. `labels` are datasets, each with any scenario."""

    def __init__(
        self,
        results: Results,
        rows: Sequence[Row],
        labels: Sequence[str],
        rule: str,
        metrics: Sequence[str] = ("accuracy",),
        conditions: Sequence[str] = (CLEAN,),
        seeds: Collection[int] = (),
    ) -> None:
        self._results, self._rule, self._seeds = results, rule, frozenset(seeds)
        self._numbers = {row: number for number, row in enumerate(dict.fromkeys(rows))}
        self._cells: dict[tuple[int, str], tuple[Cell, bool]] = {}
        self._entries: dict[tuple[int, str, str, str], tuple[Seeds, Seeds, bool, bool, Mark | None]] = {}
        metrics, conditions = list(dict.fromkeys(metrics)), list(dict.fromkeys(conditions))
        lines = [line for label in dict.fromkeys(labels) for line in self._lines(label, metrics, conditions)]
        self._averages = _averages(pandas.DataFrame(lines, columns=[*_ENTRY, "seed", "value"]))

    def score(self, row: Row, label: str, metric: str = "accuracy", condition: str = CLEAN) -> Score:
        key = self._numbers[row], label, metric, condition
        cell, same_split = self._cells[key[:2]]
        place = row, cell, self._rule, metric, condition, self._results.samples_of(label), same_split
        if judged := self._entries.get(key):
            return Score(*place, *judged, *self._averages[key])
        return Score(*place)

    def _lines(
        self, label: str, metrics: Sequence[str], conditions: Sequence[str]
    ) -> Iterator[tuple[object, ...]]:
        """Those of the frame for one dataset: one for each value that enters a mean."""
        cells = [self._results.cell(row, label) for row in self._numbers]
        measured = {metric: [cell.measured(self._rule, metric) for cell in cells] for metric in metrics}
        split = _split_of_column(cells, self._results.own_split(label))
        same_split = [not cell.runs or cell.splitting == split for cell in cells]
        for number, cell in enumerate(cells):
            self._cells[number, label] = cell, same_split[number]
        for condition in conditions:
            eligible = {n for n, cell in enumerate(cells) if same_split[n] and cell.is_current(condition)}
            for metric, of_rows in measured.items():
                held = [n for n, each in enumerate(of_rows) if condition in each.values]
                deciding = [n for n in held if n in eligible] or held
                asked = self._column_seeds({cells[n]: of_rows[n] for n in deciding}, condition)
                promise = promises.usual([cells[n] for n in deciding], metric)
                for number in held:
                    barred = promises.bar(cells[number], self._rule, metric, condition, promise)
                    values = of_rows[number].values[condition]
                    is_whole = all(seed in values for seed in asked)
                    seeds = asked if is_whole else in_protocol_order(values.keys() & (self._seeds or values))
                    if seeds:
                        key = number, label, metric, condition
                        has_more = not self._seeds and len(seeds) < len(values)
                        competes = is_whole and not barred and number in eligible
                        self._entries[key] = asked, seeds, has_more, competes, barred
                        yield from ((*key, seed, values[seed]) for seed in seeds)

    def _column_seeds(self, cells: Mapping[Cell, Measured], condition: str) -> Seeds:
        """The named or else the usual seeds, less any to which the metric applies in no cell."""
        asked = self._seeds or _usual_seeds(cell.asked for cell in cells)
        return in_protocol_order(
            seed for seed in asked if any(_is_due(seed, *pair, condition) for pair in cells.items())
        )


def _usual_seeds(asked: Iterable[frozenset[int]]) -> frozenset[int]:
    """Those that most rows were asked for. Quick trials, however many, do not shorten the longer runs."""
    rows = Counter(asked)
    full = [seeds for seeds in rows if seeds >= _PROTOCOL_SEEDS]
    full = full or [seeds for seeds in rows if 2 * len(seeds) > max(map(len, rows))]
    return max(
        full,
        key=lambda seeds: (rows[seeds], seeds == _PROTOCOL_SEEDS, len(seeds), sorted(seeds)),
        default=frozenset(),
    )


def _is_due(seed: int, cell: Cell, measured: Measured, condition: str) -> bool:
    """A metric may not apply to a finished seed, as when it made no error to detect."""
    return (
        seed in measured.values[condition]
        or seed not in cell.seeds
        or any(seed in seeds for seeds in measured.faults.get(condition, {}).values())
    )


def _averages(frame: pandas.DataFrame) -> dict[tuple[object, ...], tuple[float, float | None]]:
    """Each entry's mean and spread."""
    if frame.empty:
        return {}
    entries = frame.groupby(_ENTRY, sort=False).value
    means, spreads = entries.mean(), entries.std(ddof=0).astype(object).where(entries.count() > 1, None)
    return dict(zip(means.index, zip(means.tolist(), spreads.tolist(), strict=True), strict=True))


def _split_of_column(cells: Sequence[Cell], own: str) -> tuple[str, int]:
    """The dataset's own kind of split if some row has it, and otherwise the most used."""
    used = Counter(cell.splitting for cell in cells if cell.seeds and cell.is_current())
    used = used or Counter(cell.splitting for cell in cells if cell.runs)
    return (own, 1) if (own, 1) in used or not used else used.most_common(1)[0][0]


def merits(means: np.ndarray, metric: Metric) -> np.ndarray:
    """What is compared: the values as they are printed, with the sign that makes higher better."""
    return np.vectorize(metric.merit, otypes=[float])(means)


def mean_ranks(merits: np.ndarray) -> np.ndarray:
    """[rows, datasets] -> [rows]. The best has rank 1, and tied rows share their ranks."""
    return pandas.DataFrame(merits).rank(ascending=False).mean(axis=1).to_numpy()
