"""Which entries of a table differ from those of a chosen row by more than the luck of seeds and test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmark._analysis import statistics
from benchmark._analysis.catalog import metric_named
from benchmark._analysis.differences import FEWEST_SEEDS, difference, less
from benchmark._analysis.numbers import counted, listed, mean
from benchmark._analysis.rows import Row
from benchmark._analysis.standings import Score
from benchmark._report.document import Entry, Line
from benchmark._report.ledger import Ledger
from benchmark._report.spec.schema import TableSpec
from benchmark._report.wording import sentences

_DRAWN = "Nadeau and Bengio's corrected t-test"
_STORED = "a t-test that allows for the seeds and the sampling of the test rows"


@dataclass(frozen=True)
class Versus:
    row: Row
    title: str
    spec: TableSpec

    @property
    def symbols(self) -> dict[str, str]:
        return {self._mark(-1): "†", self._mark(1): "‡"}

    def tested(self, entries: Line, scores: Mapping[Row, Sequence[Score]]) -> Line:
        """One column, with its p-values and verdicts. `scores` are each row's, on the column's datasets."""
        base = scores[self.row]
        better = metric_named(base[0].metric).better
        tests = {}
        for position, (row, line) in enumerate(scores.items()):
            if better and row != self.row and (test := self._test(line, base)):
                tests[position] = test
        p_values = [p for _, p in tests.values()]
        adjusted = statistics.holm(p_values).tolist() if self.spec.holm and tests else p_values
        found = list(entries)
        for (position, (gain, _)), p in zip(tests.items(), adjusted, strict=True):
            found[position] = replace(entries[position], p=p)
            if p < self.spec.alpha:
                found[position] = found[position].marked(self._mark(better * gain))
        return found

    def description(self, ledger: Ledger, others: Sequence[Sequence[Entry]]) -> str:
        """`others` are the columns without the chosen row's entry."""
        spec, kinds = self.spec, {cell.splitting[0] == "given" for cell in ledger.cells}
        test = _STORED if kinds == {True} else _DRAWN
        if len(kinds) > 1:
            test = f"{_DRAWN}, or on a stored split by {_STORED}"
        if spec.test == "wilcoxon":
            test = f"Wilcoxon's signed-rank test over seeds, which counts only if confirmed by {test}"
        correction = "Holm's correction over the rows" if spec.holm else "no correction for multiple tests"
        found = [
            f"Differences from {self.title} are tested by {test} "
            f"(two-sided, p < {spec.alpha:g}, with {correction})."
        ]
        if not ledger.aside(found[0]):
            name = (
                "Wilcoxon's test and a corrected t-test" if spec.test == "wilcoxon" else "a corrected t-test"
            )
            holm = ", with Holm's correction" if spec.holm else ""
            found = [f"Significance is by {name} at p < {spec.alpha:g}{holm}."]
        seeds = max(map(len, ledger.seed_sets), default=0)
        factor = max(1, *(sum(e.p is not None for e in column) for column in others)) if spec.holm else 1
        if spec.test == "wilcoxon" and statistics.least_wilcoxon(seeds, factor) >= spec.alpha:
            counts = [counted(seeds, "seed"), *([counted(factor, "comparison")] if factor > 1 else [])]
            found.append(f"With {listed(counts)}, not even a win on every seed is significant.")
        if any(entry.value is not None and entry.p is None for column in others for entry in column):
            found.append(
                f"Some entries are not tested: a test takes two ranked entries, {FEWEST_SEEDS} seeds or "
                "more, and a difference that varies."
            )
        return sentences(*found)

    def _mark(self, gain: float) -> str:
        return f"Significantly {'better' if gain > 0 else 'worse'} than {self.title}."

    def _test(self, line: Sequence[Score], base: Sequence[Score]) -> tuple[float, float] | None:
        """The mean difference and its p-value."""
        if not all(score.competes for score in (*line, *base)):
            return None
        found = difference(map(less, line, base))
        if found is None or (p := found.estimate.p) is None:
            return None
        if self.spec.test == "wilcoxon":  # It takes seeds for independent, so alone it finds too much.
            pairs = [(own.values, other.values) for own, other in zip(line, base, strict=True)]
            seeds = set.intersection(*(set(own) for own, _ in pairs))
            gains = [mean([own[seed] - other[seed] for own, other in pairs]) for seed in seeds]
            p = max(p, statistics.wilcoxon(np.round(gains, metric_named(base[0].metric).digits + 1)))
        return found.estimate.mean, p
