"""Reading a results folder and the shipped results, narrowed to what the user asked for."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from benchmark import _data
from benchmark._analysis import defaults, own_data, packed, positives
from benchmark._analysis.catalog import DEFAULT_BINS
from benchmark._analysis.filters import Filters, Resolved
from benchmark._analysis.joining import comparable
from benchmark._analysis.measuring import Measurer
from benchmark._analysis.results import Results
from benchmark._analysis.runs import Run
from benchmark._analysis.stored import StoredRun
from benchmark._errors import BenchError
from benchmark._store.folder import ResultsFolder

log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Loaded:
    results: Results
    filters: Resolved
    left_out: list[str]  # Sentences about shipped runs that could not be joined.
    stored: Collection[str]  # Every method with a run, before the filters.

    def require_rule(self, rule: str) -> None:
        finished = [run for run in self.results.runs if not run.failed]
        if finished and not any(rule in run.rules for run in finished):
            fix = "train with `bench run --validation 0.125`" if rule == "validation" else "choose another"
            raise BenchError(f"no run has the selection rule {rule}: {fix}")


def load(
    folder: Path | None,
    reference: Path | None = None,
    filters: Filters | None = None,
    *,
    bins: int = DEFAULT_BINS,
    rule: str | None = None,
    allow_empty: bool = False,
    metrics: Collection[str] | None = None,
) -> Loaded:
    """The runs in `folder`, and those in `reference` that can be compared with them.

    Naming the only `metrics` that will be asked for spares the others' time.
    """
    if bins < 1:
        raise BenchError(f"bins={bins} is out of range: give 1 or more")
    store, measurer, filters = ResultsFolder(folder) if folder else None, Measurer(bins), filters or Filters()
    own = [StoredRun(record, store, measurer) for record in store.records()] if store else []
    shipped, sweeps = packed.read(reference, measurer) if reference else ([], [])
    announcements = [*sweeps, *(store.announcements() if store else [])]
    if not (own or shipped or allow_empty):
        places = {f"in {folder}": folder, "shipped with this installation": reference}
        where = [words for words, place in places.items() if place]
        raise BenchError(
            f"no results {' or '.join(where)}: make some with `bench run`, or give --results DIR"
        )
    files = filters.files()
    positives.settle([*own, *shipped])
    own_data.tell_apart(own, files.values(), _data.cards())
    defaults.expose_varying(own)

    everything = Results([*own, *shipped], announcements)
    chosen = filters.resolved(everything, files)
    own = [run for run in own if chosen.passes(run.record)]
    joined, left_out = comparable([run for run in shipped if chosen.passes(run.record)], own, bins, rule)
    runs: list[Run] = [*own, *joined]
    if not (runs or allow_empty):
        raise BenchError(" ".join(left_out) or "no stored run passes these filters: see `bench status`")
    for sentence in left_out:
        log.warning("%s", sentence)
    measurer.choose(max((len(run.record.dataset.view_dims) for run in runs), default=0), metrics)
    return Loaded(Results(runs, announcements, everything), chosen, left_out, everything.methods.keys())
