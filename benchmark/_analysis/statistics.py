"""Statistical tests on plain numbers. Those over datasets follow Demšar (JMLR 2006)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # Which imports scipy.stats, a slow one, only when it is first used.

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean difference. Without any variance there is nothing to test it against."""

    mean: float
    variance: float = 0.0  # Of that mean.
    freedom: float = math.inf
    slack: float = 0.0  # A continuity correction: so much of the difference does not count.

    @property
    def p(self) -> float | None:
        """Two-sided."""
        if not self.variance:
            return None
        t = max(0.0, abs(self.mean) - self.slack) / math.sqrt(self.variance)
        return float(2 * scipy.stats.t.sf(t, self.freedom))

    def margin(self, alpha: float = ALPHA) -> float | None:
        """Half the width of its confidence interval."""
        if not self.variance:
            return None
        return self.slack + float(scipy.stats.t.ppf(1 - alpha / 2, self.freedom)) * math.sqrt(self.variance)

    def sign(self, alpha: float = ALPHA) -> int:
        """0 unless it is significant."""
        return int(np.sign(self.mean)) if self.p is not None and self.p < alpha else 0


def on_drawn_splits(differences: np.ndarray, test_share: float, resolution: float = 0.0) -> Estimate:
    """Nadeau and Bengio's corrected test (Machine Learning 2003), from one difference for each split.

    The splits resample the same rows, so the variance of the mean is (1/n + test/train) s², and not s²/n.
    Differences that agree to within `resolution` differ by rounding alone.
    """
    count = len(differences)
    variance = _variance(differences, resolution) * (1 / count + test_share / (1 - test_share))
    return Estimate(float(differences.mean()), variance, count - 1)


def on_stored_split(differences: np.ndarray, without: np.ndarray, resolution: float = 0.0) -> Estimate:
    """From one difference for each seed, and their mean `without` each block of the test rows in turn.

    The variance is that of the seeds plus the jackknife's, which stands for the sampling of the test rows.
    The block that matters most is discounted, as one row is in McNemar's test with Edwards's correction.
    """
    seeds, blocks, mean = len(differences), len(without), float(differences.mean())
    of_rows = float(without.var()) * (blocks - 1) if np.ptp(without) > 1e-9 else 0.0
    parts = [(_variance(differences, resolution) / seeds, seeds - 1), (of_rows, blocks - 1)]
    return Estimate(mean, *_summed(parts), slack=float(np.abs(without - mean).max()))


def averaged(units: Sequence[Sequence[Estimate]]) -> Estimate:
    """The mean over datasets. Units are independent, and the datasets of one unit have the same samples.

    Within a unit the standard errors add up, as they would if its datasets always erred together.
    """
    count = sum(map(len, units))
    parts = [
        ((sum(math.sqrt(e.variance) for e in unit) / count) ** 2, min(e.freedom for e in unit))
        for unit in units
    ]
    mean = math.fsum(e.mean for unit in units for e in unit) / count
    return Estimate(mean, *_summed(parts), slack=max(e.slack for unit in units for e in unit) / count)


def _variance(values: np.ndarray, resolution: float) -> float:
    return float(values.var(ddof=1)) if np.ptp(values) > resolution else 0.0


def _summed(parts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The sum of independent variances, and its degrees of freedom as by Welch and Satterthwaite."""
    total = sum(variance for variance, _ in parts)
    if not total:
        return 0.0, math.inf
    return total, total**2 / sum(variance**2 / freedom for variance, freedom in parts)


def friedman(scores: np.ndarray) -> tuple[float, float] | None:
    """The statistic and p-value for [methods, datasets]. It takes three methods and two datasets."""
    if scores.shape[0] < 3 or scores.shape[1] < 2:
        return None
    if (scores == scores[0]).all():
        return 0.0, 1.0
    statistic, p = scipy.stats.friedmanchisquare(*scores)
    return float(statistic), float(p)


def spearman(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float] | None:
    """ρ and its interval by Bonett and Wright (Psychometrika 2000). It takes four pairs, and some spread."""
    if len(first) < 4 or not (np.ptp(first) and np.ptp(second)):
        return None
    rho = float(scipy.stats.spearmanr(first, second).statistic)
    margin = math.tanh(scipy.stats.norm.ppf(1 - ALPHA / 2) * math.sqrt((1 + rho**2 / 2) / (len(first) - 3)))
    return rho, (rho - margin) / (1 - rho * margin), (rho + margin) / (1 + rho * margin)  # tanh(z ± m)


def wilcoxon(differences: np.ndarray) -> float:
    """The exact two-sided p-value of the signed-rank test, also with ties. Zeros are dropped.

    SciPy's is approximate once there is a tie among more than 13 differences.
    """
    differences = differences[differences != 0]
    ranks = (2 * scipy.stats.rankdata(np.abs(differences))).astype(int)  # Doubled: ties give halves.
    chances = np.zeros(ranks.sum() + 1)  # Of each sum of the positive ranks, if every sign is a coin flip.
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(1.0, float(2 * chances[: smaller + 1].sum()))


def least_wilcoxon(pairs: int, comparisons: int) -> float:
    """The smallest p-value that the signed-rank test can give, after Holm's correction."""
    return comparisons * 2.0 ** (1 - pairs)


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def critical_difference(methods: int, datasets: int) -> float:
    """Nemenyi's: mean ranks that differ by less are not told apart."""
    q = scipy.stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(methods * (methods + 1) / (6 * datasets)))


def cliques(ranks: Sequence[float], difference: float) -> list[tuple[int, int]]:
    """The first and last index of each longest run of sorted `ranks` that spans less than `difference`."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(i for i, other in enumerate(ranks) if other - rank < difference)
        if last > max(first, found[-1][1] if found else 0):
            found.append((first, last))
    return found
