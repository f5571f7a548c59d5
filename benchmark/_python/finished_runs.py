"""Stored runs one by one, for a notebook: their predictions, learning curves and kept models."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.export import labelled_cells
from benchmark._analysis.filters import Filters
from benchmark._analysis.loading import load
from benchmark._analysis.runs import Fault
from benchmark._analysis.stored import StoredRun
from benchmark._api.outcome import Outcome
from benchmark._errors import BenchError, unknown
from benchmark._plugins.loading import select_one
from benchmark._protocol.naming import split_names

if TYPE_CHECKING:
    import pandas

    from benchmark._python.classifier import MultiViewClassifier

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True, eq=False)
class FinishedRun:
    """One method on one split of one dataset. `method` and `dataset` read as in the export."""

    method: str
    dataset: str
    seed: int
    fold: int
    _run: StoredRun = field(repr=False)

    @property
    def config(self) -> dict[str, Any]:
        """Every setting, as trained."""
        return self._run.stored.defaults | self._run.stored.config

    @property
    def conditions(self) -> list[str]:
        return list(self._run.conditions)

    def outcome(
        self, condition: str = CLEAN, selection: str = "last", draw: int = 0, *, plugins: Names = ()
    ) -> Outcome:
        """Its predictions for each test row, as a metric is given them.

        For what comes from the kept model, `plugins` are the files of your own method and conditions.
        """
        if plugins:
            select_one(self._run.stored.method.name, _listed(plugins))
        if selection not in self._run.rules:
            raise BenchError(
                f"this run has no selection rule {selection!r}: it has {', '.join(self._run.rules)}"
            )
        if condition not in self._run.conditions:
            raise unknown("condition of this run", condition, self._run.conditions)
        draws = self._run.outcomes(selection, condition)
        if not draws:
            fault = self._run.faults(selection, "accuracy").get(condition)
            causes = {Fault.NON_FINITE: "its outputs are not finite", Fault.CONDITION_FAILED: "that failed"}
            raise BenchError(
                f"no outcome under {condition}: {causes[fault] if fault else 'its file is damaged'}"
            )
        if not 0 <= draw < len(draws):
            raise BenchError(f"draw={draw} is out of range: {condition} has {len(draws)}, counted from 0")
        return draws[draw]

    def curves(self) -> "pandas.DataFrame":
        """A line for each epoch: `loss/TERM`, and accuracies in percent. Empty without epochs."""
        import pandas

        frame = pandas.DataFrame({name: pandas.Series(values) for name, values in self._run.curves().items()})
        return frame.set_axis(pandas.RangeIndex(1, len(frame) + 1, name="epoch"))

    def model(
        self, selection: str = "last", *, plugins: Names = (), device: str = "auto"
    ) -> "MultiViewClassifier":
        """Its kept model, ready for raw rows. A method from a file needs that file in `plugins`."""
        from benchmark._python.classifier import MultiViewClassifier

        path = self._run.folder.model_path(self._run.stored)
        if not path.is_file():
            raise BenchError(f"this run's model was not kept ({path}): repeat its bench run with --force")
        return MultiViewClassifier.load(path, plugins=_listed(plugins), selection=selection, device=device)


def load_runs(
    results: str | os.PathLike[str] = "results",
    *,
    methods: Names = (),
    datasets: Names = (),
    scenarios: Names = (),
    seeds: Sequence[int] = (),
) -> list[FinishedRun]:
    """The finished runs that the export is made from, in its order. The filters are the export's."""
    filters = Filters(_listed(methods), _listed(datasets), list(seeds), None, _listed(scenarios))
    return [
        FinishedRun(label, dataset, run.record.seed, run.record.fold, run)
        for label, _, dataset, cell in labelled_cells(load(Path(results), filters=filters))
        for run in cell.finished
        if isinstance(run, StoredRun)
    ]


def _listed(names: Names) -> list[str]:
    if isinstance(names, str):
        return split_names(names)
    return [os.fspath(name) for name in ([names] if isinstance(names, os.PathLike) else names)]
