"""The long frame behind every table, and the one rule that says which rows compete.

A *column* is one dataset under one scenario, metric and condition. A row competes in it if its runs are
current, were tested on the column's test rows, and have every seed that was asked of any such row. Values
that print alike are tied. Bold marks, ranks, tests and the leaderboard all take this from here.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas

from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.cells import Cell
from benchmark._analysis.marks import NOT_RUN, Mark, value_marks, why_empty
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row

_COLUMN = ["dataset", "metric", "condition"]
_ENTRY = ["row", *_COLUMN]
_OTHER_SPLIT = Mark("other split", "Tested on other rows than the rest, and not ranked.")


@dataclass(frozen=True, slots=True)
class Score:
    """One row's result in one column."""

    row: Row
    cell: Cell
    rule: str
    metric: str
    condition: str
    chosen: Collection[int]  # The seeds that the user named, if any.
    samples: str  # As in `Results.samples_of`.
    same_split: bool
    mean: float | None = None
    spread: float | None = None  # The population standard deviation over seeds. One seed has none.
    asked: int = 0  # The number of seeds that were asked for.
    competes: bool = False

    @property
    def values(self) -> dict[int, float]:
        found = self.cell.values(self.rule, self.metric, self.condition)
        return {seed: found[seed] for seed in found if not self.chosen or seed in self.chosen}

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
        elif 0 < (seeds := len(self.values)) < self.asked:
            sentence = f"From only {seeds} of the {self.asked} seeds, and not ranked."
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
        for label in labels:
            cells = [results.cell(row, label) for row in self._numbers]
            split = _split_of_column(cells, results.own_split(label))
            for number, cell in enumerate(cells):
                self._cells[number, label] = cell, not cell.runs or cell.splitting == split
        lines = self._lines(list(dict.fromkeys(metrics)), list(dict.fromkeys(conditions)))
        self.frame = pandas.DataFrame(lines, columns=[*_ENTRY, "seed", "value", "eligible"])
        self._entries = _judged(self.frame)

    def score(self, row: Row, label: str, metric: str = "accuracy", condition: str = CLEAN) -> Score:
        number = self._numbers[row]
        cell, same_split = self._cells[number, label]
        judged = self._entries.get((number, label, metric, condition), ())
        samples = self._results.samples_of(label)
        return Score(row, cell, self._rule, metric, condition, self._seeds, samples, same_split, *judged)

    def _lines(self, metrics: Sequence[str], conditions: Sequence[str]) -> Iterator[tuple[object, ...]]:
        """One for each seed that was asked for. Its value is NaN if the seed did not give one."""
        for (number, label), (cell, same_split) in self._cells.items():
            if not cell.runs:
                continue
            eligible = {condition: same_split and cell.is_current(condition) for condition in conditions}
            by_metric = {metric: cell.measured(self._rule, metric) for metric in metrics}
            finished = cell.seeds.keys()
            for metric, measured in by_metric.items():
                for condition in conditions:
                    if not (values := measured.values.get(condition)):
                        continue
                    faulty = [s for seeds in measured.faults.get(condition, {}).values() for s in seeds]
                    for seed in self._seeds or cell.asked:
                        # A metric may not apply to a seed, as when a seed made no error to detect.
                        if seed in values or seed in faulty or seed not in finished:
                            value = values.get(seed, math.nan)
                            yield number, label, metric, condition, seed, value, eligible[condition]


def _judged(frame: pandas.DataFrame) -> dict[tuple[object, ...], tuple[float, float | None, int, bool]]:
    """Each entry's mean, its spread, the number of seeds asked for in its column, and whether it competes."""
    if frame.empty:
        return {}
    wanted = frame.seed.where(frame.eligible).groupby([frame[name] for name in _COLUMN], sort=False)
    entries = frame.assign(asked=wanted.transform("nunique")).groupby(_ENTRY, sort=False)
    seeds, asked = entries.value.count(), entries.asked.first()
    competes = entries.eligible.first() & (seeds == asked)
    spreads = entries.value.std(ddof=0).astype(object).where(seeds > 1, None)
    judged = zip(
        *(column.tolist() for column in (entries.value.mean(), spreads, asked, competes)), strict=True
    )
    return {key: found for key, count, found in zip(seeds.index, seeds, judged, strict=True) if count}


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
