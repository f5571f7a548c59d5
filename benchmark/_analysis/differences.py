"""Whether scores differ by more than the luck of the seeds and of the test rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmark._analysis import statistics
from benchmark._analysis.catalog import metric_named
from benchmark._analysis.numbers import printed
from benchmark._analysis.runs import Run
from benchmark._analysis.standings import Score
from benchmark._analysis.statistics import Estimate
from benchmark._api.outcome import Outcome
from benchmark._protocol.protocol import TEST_FRACTION

FEWEST_SEEDS = 3
_MOST_BLOCKS = 200

Contrast = Sequence[tuple[float, Score]]  # A weighted sum of scores on one dataset.


@dataclass(frozen=True)
class Difference:
    estimate: Estimate
    datasets: int

    def shown(self) -> str:
        margin = self.estimate.margin()
        text = printed(self.estimate.mean, signed=True).replace("-", "−")
        return text if margin is None else f"{text} ± {printed(margin)}"


def less(first: Score, second: Score) -> Contrast:
    return [(1, first), (-1, second)]


def difference(contrasts: Iterable[Contrast]) -> Difference | None:
    """The mean over the contrasts whose scores all compete. None if there is no such contrast.

    It has no p-value if some dataset has too few seeds, or has a stored split and no predictions.
    """
    usable = [contrast for contrast in contrasts if all(score.competes for _, score in contrast)]
    if not usable:
        return None
    units, is_testable = defaultdict(list), True
    for contrast in usable:
        estimate = _estimate(contrast)
        is_testable = is_testable and estimate is not None
        mean = sum(weight * (score.mean or 0) for weight, score in contrast)
        units[contrast[0][1].samples].append(estimate or Estimate(mean))
    overall = statistics.averaged(list(units.values()))
    return Difference(overall if is_testable else Estimate(overall.mean), len(usable))


def _estimate(contrast: Contrast) -> Estimate | None:
    first = contrast[0][1]
    seeds = sorted(set.intersection(*(set(score.seeds) for _, score in contrast)))
    terms = [(weight, score, _by_split(score, seeds)) for weight, score in contrast]
    splits = sorted(set.intersection(*(set(values) for _, _, values in terms)))
    if len({seed for seed, _ in splits}) < FEWEST_SEEDS:
        return None
    differences = np.array([sum(weight * values[key] for weight, _, values in terms) for key in splits])
    resolution = 0.25 * 10.0 ** -metric_named(first.metric).digits  # Shipped values have one digit more.
    split, folds = first.cell.splitting
    if split != "given":
        return statistics.on_drawn_splits(differences, 1 / folds if folds > 1 else TEST_FRACTION, resolution)
    if any(score.cell.shipped for _, score in contrast):
        return None
    blocks = _blocks([run for _, score in contrast for run in score.cell.finished])
    without = sum(weight * _without_each(score, seeds, blocks) for weight, score in contrast)
    if len(blocks) < FEWEST_SEEDS or np.isnan(without).any():
        return None
    return statistics.on_stored_split(differences, np.asarray(without), resolution)


def _by_split(score: Score, seeds: Sequence[int]) -> Mapping[tuple[int, int], float]:
    """By seed and fold."""
    runs = [run for seed in seeds for run in score.cell.seeds[seed]]
    found = {(run.record.seed, run.record.fold): run.scores(score.rule, score.metric) for run in runs}
    return {key: scores[score.condition] for key, scores in found.items() if score.condition in scores}


def _blocks(runs: Sequence[Run]) -> list[np.ndarray]:
    """The numbers of the test rows, in blocks that keep a group or an ID together."""
    arrays = max((run.arrays("", ["test_rows", "ids", "groups"]) for run in runs), key=len)
    rows = arrays["test_rows"]
    _, units = np.unique(arrays.get("groups", arrays.get("ids", rows)), return_inverse=True)
    block = np.random.default_rng(0).permutation(units.max() + 1)[units] % _MOST_BLOCKS
    return [rows[block == number] for number in np.unique(block)]


def _without_each(score: Score, seeds: Sequence[int], blocks: Sequence[np.ndarray]) -> np.ndarray:
    """The score's mean when each block is left out. NaN where the metric then has no value."""
    values = []
    for run in (run for seed in seeds for run in score.cell.seeds[seed]):
        metric, draws = run.measurer.metrics[score.metric], run.outcomes(score.rule, score.condition)
        for block in blocks:
            rest = {score.condition: [_without(draw, block) for draw in draws]}
            found = run.measurer.scores(metric, rest, f"{score.row.name} with some test rows left out")
            values.append(found.values.get(score.condition, np.nan))
    return np.reshape(values, (-1, len(blocks))).mean(0)


def _without(outcome: Outcome, rows: np.ndarray) -> Outcome:
    assert outcome.rows is not None
    rest = outcome.take(~np.isin(outcome.rows, rows))
    return rest if outcome.unknown is None else replace(rest, unknown=_without(outcome.unknown, rows))
