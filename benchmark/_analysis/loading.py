"""Reading a results folder and the shipped results, narrowed to what the user asked for."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark import _data, _paths
from benchmark._analysis import packed
from benchmark._analysis.joining import comparable
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Run, StoredRun
from benchmark._errors import BenchError, unknown
from benchmark._metrics.catalog import DEFAULT_BINS
from benchmark._paper import published
from benchmark._protocol.protocol import SEEDS
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Record

log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Filters:
    """An empty field lets everything through."""

    methods: Sequence[str] = ()  # Names, rows such as `mine[lr=0.1]`, `paper` or `all`.
    datasets: Sequence[str] = ()  # Names, titles, paths or `all`.
    seeds: Sequence[int] = ()
    epochs: int | None = None


@dataclass(frozen=True)
class Loaded:
    results: Results
    filters: Filters  # With every name spelt as in the records.
    left_out: list[str]  # Sentences about shipped runs that could not be joined.
    stored: Collection[str]  # Every method with a run, before the filters.

    def admits(self, row: Row) -> bool:
        """Whether the filter of methods lets this row of an admitted method through."""
        names = self.filters.methods
        return not names or row.name in names or row.method in _expanded(names)

    def require_rule(self, rule: str) -> None:
        finished = [run for run in self.results.runs if not run.failed]
        if finished and not any(rule in run.record.epochs for run in finished):
            fix = "train with `bench run --validation 0.125`" if rule == "validation" else "choose another"
            raise BenchError(f"no run has the selection rule {rule}: {fix}")


def reference_folder() -> Path:
    return _paths.shipped("reports") / "reference"


def load(
    folder: Path | None,
    reference: Path | None = None,
    filters: Filters | None = None,
    *,
    bins: int = DEFAULT_BINS,
    rule: str | None = None,
    allow_empty: bool = False,
) -> Loaded:
    """The runs in `folder`, and those in `reference` that can be compared with them."""
    if bins < 1:
        raise BenchError(f"bins={bins} is out of range: give 1 or more")
    store = ResultsFolder(folder) if folder else None
    own = [StoredRun(record, store, bins) for record in store.records()] if store else []
    shipped, sweeps = packed.read(reference) if reference else ([], [])
    requests = [*sweeps, *(store.announcements() if store else [])]
    if not (own or shipped or allow_empty):
        where = [f"in {folder}"] * bool(folder) + ["shipped with this installation"] * bool(reference)
        raise BenchError(
            f"no results {' or '.join(where)}: make some with `bench run`, or give --results DIR"
        )

    everything = Results([*own, *shipped], requests)
    filters = _resolved(filters or Filters(), everything)
    own = [run for run in own if _passes(run.record, filters)]
    joined, left_out = comparable([run for run in shipped if _passes(run.record, filters)], own, bins, rule)
    runs: list[Run] = [*own, *joined]
    if not (runs or allow_empty):
        raise BenchError(" ".join(left_out) or "no stored run passes these filters: see `bench status`")
    for sentence in left_out:
        log.warning("%s", sentence)
    return Loaded(Results(runs, requests), filters, left_out, everything.methods.keys())


def resolve_row(text: str, results: Results, also: Iterable[str] = ()) -> str:
    """The method or row that `text` names, spelt as `Row.name` spells it."""
    rows = [*results.rows, *(row for row, _, _ in results.distinct_cells())] if "[" in text else []
    known = {_spelling(info.title): name for name, info in results.methods.items()}
    known |= {_spelling(name): name for name in (*also, *results.methods, *(row.name for row in rows))}
    if _spelling(text) not in known:
        raise unknown("method", text, set(known.values()))
    return known[_spelling(text)]


def resolve_dataset(text: str, results: Results) -> str:
    known = {card.title.lower(): name for name, card in _data.cards().items()}
    known |= {info.title.lower(): name for name, info in results.datasets.items()}
    known |= {name.lower(): name for name in (*_data.cards(), *results.datasets, "all")}
    if text in results.datasets:
        return text
    if text.strip().lower() in known:
        return known[text.strip().lower()]
    path = Path(text)
    for name in (path.name, f"{path.name} (own)", path.stem):
        if name in results.datasets and name not in _data.cards():
            return name
    if path.exists():  # A card gives its dataset a name of its own.
        return _data.load(text, _data.DataOptions(offline=True, impute=True, drop_incomplete=True)).name
    raise unknown("dataset", text, set(known.values()))


def _spelling(text: str) -> str:
    """The same for `Mine[b=1, a=2]` and `mine[a=2,b=1]`."""
    method, _, tags = text.lower().replace(" ", "").removesuffix("]").partition("[")
    return ",".join([method, *sorted(tags.split(","))])


def _resolved(filters: Filters, results: Results) -> Filters:
    methods = [resolve_row(name, results, ["all", "paper", *published.methods()]) for name in filters.methods]
    datasets = [resolve_dataset(name, results) for name in filters.datasets]
    stored_seeds = {run.record.seed for run in results.runs}
    for seed in filters.seeds:
        if stored_seeds and seed not in (*stored_seeds, *SEEDS):
            raise BenchError(
                f"no run has seed {seed}: choose from {', '.join(map(str, sorted(stored_seeds)))}"
            )
    return Filters(
        () if "all" in methods else tuple(dict.fromkeys(methods)),
        () if "all" in datasets else tuple(dict.fromkeys(datasets)),
        filters.seeds,
        filters.epochs,
    )


def _expanded(methods: Collection[str]) -> set[str]:
    return {*methods, *(published.methods() if "paper" in methods else ())}


def _passes(record: Record, filters: Filters) -> bool:
    methods = {name.partition("[")[0] for name in _expanded(filters.methods)}
    return (
        (not methods or record.method.name in methods)
        and (not filters.datasets or record.dataset.name in filters.datasets)
        and (not filters.seeds or record.seed in filters.seeds)
        and (filters.epochs is None or record.config.get("epochs", filters.epochs) == filters.epochs)
    )
