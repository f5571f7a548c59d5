"""The runs of one row on one dataset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmark._analysis.runs import Run
from benchmark._metrics.catalog import CLEAN


@dataclass(frozen=True)
class Cell:
    """Runs that share their code, numerics and data, so that they can be averaged."""

    runs: Sequence[Run] = ()
    older_code: bool = False
    older_numerics: bool = False
    older_data: bool = False

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if not (run.failed or run.damaged)]

    @property
    def failed_seeds(self) -> set[int]:
        return {run.record.seed for run in self.runs if run.failed}

    @property
    def seeds(self) -> dict[int, list[Run]]:
        """The seeds whose folds have all finished."""
        folds = defaultdict(list)
        for run in self.finished:
            folds[run.record.seed].append(run)
        return {seed: runs for seed, runs in folds.items() if len(runs) == runs[0].record.protocol.folds}

    def values(self, rule: str, metric: str, condition: str = CLEAN) -> dict[int, float]:
        """The metric for each seed: the mean over the folds that have it."""
        scores = {run: run.scores(rule, metric) for run in self.finished}  # This may find a run damaged.
        folds = {
            seed: [scores[run][condition] for run in runs if condition in scores[run]]
            for seed, runs in self.seeds.items()
        }
        return {seed: fmean(values) for seed, values in folds.items() if values}
