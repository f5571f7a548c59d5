"""Rows compared over datasets, for the table of ranks and its diagram."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmark._analysis import standings, statistics
from benchmark._analysis.catalog import CLEAN, Metric, metric_named
from benchmark._analysis.numbers import counted, listed
from benchmark._analysis.rows import Row
from benchmark._analysis.standings import Score
from benchmark._report.ledger import Ledger

Scores = Mapping[Row, Mapping[str, Score]]


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    datasets: list[str]
    metric: Metric
    scores: list[list[Score]]  # [rows][datasets]
    notes: list[str]  # On what is left out, and what counts as one.

    @cached_property
    def means(self) -> np.ndarray:
        """[rows, datasets]"""
        return np.array([[score.mean for score in line] for line in self.scores])

    @cached_property
    def ranks(self) -> np.ndarray:
        return standings.mean_ranks(standings.merits(self.means, self.metric))

    @cached_property
    def independent(self) -> np.ndarray:
        """The merits for tests: [rows, units]. Datasets with the same samples are averaged into one unit."""
        units = [self.means[:, members].mean(1) for members in _units(self.scores[0])]
        return standings.merits(np.transpose(units), self.metric)

    @property
    def extent(self) -> str:
        return f"the {counted(len(self.datasets), 'dataset')} on which all {len(self.rows)} methods compete"

    @property
    def friedman_text(self) -> str:
        result = statistics.friedman(self.independent)
        if result is None:
            return "The Friedman test needs three methods and two independent datasets."
        freedom = len(self.rows) - 1
        return f"Friedman test: χ² = {result[0]:.2f} with {freedom} degrees of freedom, p = {result[1]:.2g}."


def compare(
    ledger: Ledger, candidates: Sequence[Row], labels: Sequence[str], metric: str, condition: str = CLEAN
) -> Comparison | None:
    """The rows that compete somewhere, on the datasets where all of them do."""
    scope, found = ledger.scope, ledger.standings(candidates, labels, [metric], [condition])
    scores = {row: {d: found.score(row, d, metric, condition) for d in labels} for row in candidates}
    rows = [row for row in candidates if any(score.competes for score in scores[row].values())]
    if not scope.for_paper:
        rows = _widest(rows, scores)
    datasets = _common(rows, labels, scores)
    if len(rows) < 2 or not datasets:
        return None
    shown, notes = [[scores[row][label] for label in datasets] for row in rows], []
    for members in _units(shown[0]):
        if len(members) > 1:
            titles = listed(scope.dataset_title(datasets[i]) for i in members)
            notes.append(
                f"{titles} hold the same samples, so tests and diagrams take their mean for one dataset."
            )
    if lacking := [scope.dataset_title(label) for label in labels if label not in datasets]:
        notes.append(f"Left out, as some method lacks a current result for a seed there: {listed(lacking)}.")
    with_values = [row for row in candidates if any(s.mean is not None for s in scores[row].values())]
    if unranked := [scope.title(row) for row in with_values if row not in rows]:
        notes.append(
            f"Not ranked, for lack of current runs on the same test rows and seeds: {listed(unranked)}."
        )
    for line in shown:
        for score in line:
            ledger.marks(score)
    return Comparison(rows, datasets, metric_named(metric), shown, notes)


def _common(rows: Sequence[Row], labels: Iterable[str], scores: Scores) -> list[str]:
    return [label for label in labels if all(scores[row][label].competes for row in rows)]


def _widest(rows: list[Row], scores: Scores) -> list[Row]:
    """Without the shipped rows that lack datasets, if more results are then ranked."""
    shipped = [row for row in rows if all(s.cell.shipped for s in scores[row].values() if s.competes)]
    covered = {label for row in shipped for label, score in scores[row].items() if score.competes}
    wanted = _common([row for row in rows if row not in shipped], covered, scores)
    whole = [row for row in rows if _common([row], wanted, scores) == wanted]
    is_wider = len(whole) > 1 and len(whole) * len(wanted) > len(rows) * len(_common(rows, wanted, scores))
    return whole if is_wider else rows


def _units(scores: Sequence[Score]) -> list[list[int]]:
    """The positions of the datasets that hold each set of samples."""
    units = defaultdict(list)
    for position, score in enumerate(scores):
        units[score.samples].append(position)
    return list(units.values())
