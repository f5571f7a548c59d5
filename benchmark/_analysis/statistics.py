"""Statistical tests. Those over datasets follow Demšar (JMLR 2006)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

ALPHA = 0.05

PerSeed = Mapping[int, float]


@dataclass(frozen=True)
class Difference:
    mean: float
    margin: float  # Half the width of its confidence interval.
    datasets: int

    @property
    def sign(self) -> int:
        """0 if the difference is inside the seed noise."""
        return 0 if abs(self.mean) <= self.margin + 1e-9 else 1 if self.mean > 0 else -1

    def shown(self, digits: int = 2) -> str:
        return f"{round(self.mean, digits) + 0.0:+.{digits}f} ± {self.margin:.{digits}f}".replace("-", "−")


def paired_difference(pairs: Iterable[tuple[PerSeed, PerSeed]], alpha: float = ALPHA) -> Difference | None:
    """First less second, paired by seed and averaged over datasets, each of which gives one pair.

    On one dataset this is the paired t-test. Several are combined as by Welch and Satterthwaite. A dataset
    needs two shared seeds to count, and without any such dataset there is no result.
    """
    samples = [[first[seed] - second[seed] for seed in first if seed in second] for first, second in pairs]
    samples = [sample for sample in samples if len(sample) > 1]
    if not samples:
        return None
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([np.var(sample, ddof=1) for sample in samples]) / sizes
    margin = 0.0
    if variances.sum() > 1e-24:
        freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
        margin = stats.t.ppf(1 - alpha / 2, freedom) * math.sqrt(variances.sum()) / len(samples)
    return Difference(float(np.mean([np.mean(sample) for sample in samples])), float(margin), len(samples))


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """[methods, datasets] -> [methods]. The highest score has rank 1, and ties share their ranks."""
    return stats.rankdata(-scores, axis=0).mean(1)


def friedman(scores: np.ndarray) -> tuple[float, float] | None:
    """The statistic and p-value. It takes three methods and two datasets."""
    if scores.shape[0] < 3 or scores.shape[1] < 2:
        return None
    if (scores == scores[0]).all():
        return 0.0, 1.0
    statistic, p = stats.friedmanchisquare(*scores)
    return float(statistic), float(p)


def wilcoxon(differences: np.ndarray) -> float:
    """The two-sided p-value of the signed-rank test. Zeros are dropped."""
    differences = differences[differences != 0]
    return float(stats.wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0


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
    q = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(methods * (methods + 1) / (6 * datasets)))


def cliques(ranks: Sequence[float], difference: float) -> list[tuple[int, int]]:
    """The first and last index of each longest run of sorted `ranks` that spans less than `difference`."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(i for i, other in enumerate(ranks) if other - rank < difference)
        if last > max(first, found[-1][1] if found else 0):
            found.append((first, last))
    return found
