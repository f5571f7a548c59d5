"""What a user narrows results to, and what the names that they type mean."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from benchmark import _data
from benchmark._analysis import own_data
from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.own_data import DataFile
from benchmark._analysis.results import Results
from benchmark._analysis.rows import Row
from benchmark._errors import BenchError, unknown
from benchmark._plugins.built_in import method_set
from benchmark._protocol.naming import dataset_and_scenario, dataset_label, family_and_level
from benchmark._protocol.protocol import SEEDS
from benchmark._store.record import Record


@dataclass(frozen=True)
class Filters:
    """An empty field lets everything through."""

    methods: Sequence[str] = ()  # Names, rows such as `mine[lr=0.1]`, `paper` or `all`.
    datasets: Sequence[str] = ()  # Names, titles, paths, labels such as `uci[missing-0.3]`, or a suite.
    seeds: Sequence[int] = ()
    epochs: int | None = None
    scenarios: Sequence[str] = ()  # Such as `missing-0.3`, a whole family such as `missing`, or `clean`.

    def files(self) -> dict[str, DataFile]:
        """Those of the datasets that are paths."""
        texts = [part for text in self.datasets for part in {text, dataset_and_scenario(text)[0]}]
        return {text: file for text in texts if (file := DataFile.at(text))}

    def resolved(self, results: Results, files: Mapping[str, DataFile]) -> "Resolved":
        methods = [
            resolve_row(name, results, ["all", "paper", *method_set("paper")]) for name in self.methods
        ]
        stored_seeds = {run.record.seed for run in results.runs}
        for seed in self.seeds:
            if stored_seeds and seed not in (*stored_seeds, *SEEDS):
                raise BenchError(
                    f"no run has seed {seed}: choose from {', '.join(map(str, sorted(stored_seeds)))}"
                )
        wanted, contents = [], {}
        for text in with_suites_spelt_out(self.datasets):
            name, scenario = (
                (text, None) if text in {*files, *results.datasets} else dataset_and_scenario(text)
            )
            for dataset in _datasets_named(name, results, files.get(name)):
                wanted += [(dataset, each) for each in _scenarios_named(scenario, results)]
                if name in files and _is_older_version(files[name], dataset, results):
                    contents[dataset] = files[name].hashes
        datasets = dict.fromkeys(dataset for dataset, _ in wanted)
        return Resolved(
            () if "all" in methods else tuple(dict.fromkeys(methods)),
            () if "all" in datasets else tuple(datasets),
            self.seeds,
            self.epochs,
            [name for text in self.scenarios for name in _scenarios_named(text, results) if name is not None],
            wanted,
            contents,
        )


@dataclass(frozen=True)
class Resolved(Filters):
    """With every name spelt as in the records. `datasets` holds plain names, and the clean scenario is ""."""

    pairs: Collection[tuple[str, str | None]] = ()  # A dataset and a scenario, or None for any.
    contents: Mapping[str, Collection[str]] = field(default_factory=dict)  # Only these versions of a dataset.

    def passes(self, record: Record) -> bool:
        methods = {name.partition("[")[0] for name in self._expanded_methods}
        dataset, content = record.dataset.name, record.dataset.content_hash
        meant = ((name, scenario) for name in (dataset, "all") for scenario in (record.scenario, None))
        return (
            (not methods or record.method.name in methods)
            and (not self.pairs or any(pair in self.pairs for pair in meant))
            and content in self.contents.get(dataset, [content])
            and (not self.scenarios or record.scenario in self.scenarios)
            and (not self.seeds or record.seed in self.seeds)
            and (self.epochs is None or record.config.get("epochs", self.epochs) == self.epochs)
        )

    def admits(self, row: Row) -> bool:
        """Whether the filter of methods lets this row of an admitted method through."""
        return not self.methods or row.name in self.methods or row.method in self._expanded_methods

    @property
    def _expanded_methods(self) -> set[str]:
        return {*self.methods, *(method_set("paper") if "paper" in self.methods else ())}


def with_suites_spelt_out(texts: Iterable[str]) -> Iterator[str]:
    """`all` stays, since among stored runs it means whatever there is."""
    suites = _data.suites() | {"all": ["all"]}
    for text in texts:
        name, scenario = dataset_and_scenario(text)
        members = suites.get(name.strip().lower())
        yield from (dataset_label(member, scenario or "") for member in members) if members else [text]


def resolve_row(text: str, results: Results, also: Iterable[str] = ()) -> str:
    """The method or row that `text` names, spelt as `Row.name` spells it."""
    rows = results.rows_by_name if "[" in text else ()
    known = {_spelling(info.title): name for name, info in results.methods.items()}
    known |= {_spelling(name): name for name in (*also, *results.methods, *rows)}
    if _spelling(text) not in known:
        raise unknown("method", text, set(known.values()))
    return known[_spelling(text)]


def resolve_dataset(text: str, results: Results) -> str:
    """The dataset that a name, title or path means."""
    file = None if text in results.datasets else DataFile.at(text)
    dataset, *others = _datasets_named(text, results, file)
    if others:
        raise BenchError(f"{text} could mean {' or '.join([dataset, *others])}: name one")
    if file and _is_older_version(file, dataset, results):
        raise BenchError(f"{dataset} was last run on other data than {text} holds: add --datasets {text}")
    return dataset


def _datasets_named(text: str, results: Results, file: DataFile | None) -> list[str]:
    """Several, if `text` is the name that some files share."""
    if file and (dataset := own_data.holding(file, results.runs)):
        return [dataset]
    if text in results.datasets:
        return [text]
    known = {card.title.lower(): name for name, card in _data.cards().items()}
    known |= {info.title.lower(): name for name, info in results.datasets.items()}
    known |= {name.lower(): name for name in (*_data.cards(), *results.datasets, "all")}
    if text.strip().lower() in known:
        return [known[text.strip().lower()]]
    if sharing := {run.record.dataset.name for run in results.runs if run.stored_name == text}:
        return sorted(sharing)
    if dataset := own_data.once_at(text, file, results.runs):
        return [dataset]
    raise unknown("dataset", text, set(known.values()))


def _is_older_version(file: DataFile, dataset: str, results: Results) -> bool:
    is_held = own_data.holding(file, results.runs) == dataset
    return is_held and results.datasets[dataset].content_hash not in file.hashes


def _scenarios_named(text: str | None, results: Results) -> Sequence[str | None]:
    if text is None:
        return [None]
    if text.strip().lower() == CLEAN:
        return [""]
    family, level = family_and_level(text.strip().lower())
    parts = {name: family_and_level(name) for name in results.scenarios}
    found = [name for name, (f, number) in parts.items() if f == family and level in (number, None)]
    if not found:
        raise unknown("scenario of these results", text, [CLEAN, *results.scenarios])
    return found


def _spelling(text: str) -> str:
    """The same for `Mine[b=1, a=2]` and `mine[a=2,b=1]`."""
    method, _, tags = text.lower().replace(" ", "").removesuffix("]").partition("[")
    return ",".join([method, *sorted(tags.split(","))])
