"""Which entries of a table differ from those of a chosen row by more than the noise of the seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from benchmark._analysis import numbers, statistics
from benchmark._analysis.catalog import metric_named
from benchmark._analysis.rows import Row, splitting
from benchmark._report.ledger import Ledger, counted, listed

_TESTS = {"t": "a paired t-test", "wilcoxon": "Wilcoxon's signed-rank test"}
_DIGITS = 9  # Beyond these, two differences differ by rounding alone.


@dataclass(frozen=True)
class Versus:
    row: Row
    title: str
    test: str = "t"
    alpha: float = statistics.ALPHA
    holm: bool = False

    def mark(self, verdict: int) -> str:
        return f"Significantly {'better' if verdict > 0 else 'worse'} than {self.title}."

    @property
    def symbols(self) -> dict[str, str]:
        return {self.mark(-1): "†", self.mark(1): "‡"}

    def description(self, seeds: int, comparisons: int, has_untested: bool) -> str:
        correction = "Holm's correction over the rows" if self.holm else "no correction for multiple tests"
        sentences = [
            f"Differences from {self.title} are tested by {_TESTS[self.test]} over seeds (two-sided, "
            f"p < {self.alpha:g}, with {correction})."
        ]
        factor = comparisons if self.holm else 1
        if self.test == "wilcoxon" and statistics.least_wilcoxon(seeds, factor) >= self.alpha:
            counts = [counted(seeds, "seed"), *[counted(factor, "comparison")] * (factor > 1)]
            sentences.append(f"With {listed(counts)}, not even a win on every seed is significant.")
        if has_untested:
            sentences.append(
                "Some entries are not tested: a test takes two shared seeds of one split, and a metric in "
                "which one direction is better."
            )
        return " ".join(sentences)

    def verdicts(
        self, ledger: Ledger, rows: Sequence[Row], datasets: Sequence[str], metric: str, condition: str
    ) -> dict[Row, int]:
        """For each row that can be tested: 1 if it is significantly better, -1 if worse, and else 0."""
        better = metric_named(metric).better
        base, gains = _by_seed(ledger, self.row, datasets, metric, condition), {}
        for row in rows:
            if better and row != self.row and splitting(row.protocol) == splitting(self.row.protocol):
                values = _by_seed(ledger, row, datasets, metric, condition)
                if len(shared := [better * (values[s] - base[s]) for s in values if s in base]) > 1:
                    gains[row] = np.round(shared, _DIGITS)
        p_values = [self._p_value(gain) for gain in gains.values()]
        adjusted = statistics.holm(p_values).tolist() if self.holm and p_values else p_values
        return {
            row: int(np.sign(gain.mean())) * (p < self.alpha)
            for (row, gain), p in zip(gains.items(), adjusted, strict=True)
        }

    def _p_value(self, gains: np.ndarray) -> float:
        if self.test == "wilcoxon":
            return statistics.wilcoxon(gains)
        if np.ptp(gains) == 0:  # The t statistic is then infinite, or 0/0.
            return float(gains[0] == 0)
        return float(stats.ttest_1samp(gains, 0).pvalue)


def _by_seed(
    ledger: Ledger, row: Row, datasets: Sequence[str], metric: str, condition: str
) -> dict[int, float]:
    """Each seed's mean over the datasets, for the seeds that have them all."""
    if not all(ledger.cell(row, dataset).comparable(condition) for dataset in datasets):
        return {}
    found = [ledger.values(row, dataset, metric, condition) for dataset in datasets]
    return {
        seed: numbers.mean([v[seed] for v in found]) for seed in found[0] if all(seed in v for v in found)
    }
