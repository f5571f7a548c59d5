"""The protocol in a paragraph of LaTeX, from the records of the runs that a spec shows."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.marks import RULES
from benchmark._analysis.numbers import counted, listed, seeds_in_words
from benchmark._protocol.naming import by_family, family_and_level
from benchmark._report.ledger import Ledger, splits_in_words, varying_defaults
from benchmark._report.render.latex import escaped
from benchmark._report.scope import Scope
from benchmark._report.spec import bibliography
from benchmark._report.wording import explained
from benchmark._store.record import Result

_SCALINGS = {"minmax": "scaled to [0, 1]", "standard": "standardised", "none": "left unscaled"}


def paragraph(scope: Scope, ledgers: Sequence[Ledger]) -> str:
    """`scope` gives the titles."""
    cells = [cell for ledger in ledgers for cell in ledger.cells if cell.seeds]
    runs = list(dict.fromkeys(run for cell in cells for run in cell.finished))
    records = [run.result for run in runs]
    if not records:
        return "% Made by bench report. None of the runs that the spec shows has finished.\n"

    def methods_where(test: Callable[[Result], object]) -> str:
        titles = dict.fromkeys(scope.method_title(r.method.name) for r in records if test(r))
        return listed(titles) if titles else ""

    seeds = list(dict.fromkeys(seeds_in_words(each) for ledger in ledgers for each in ledger.seed_sets))
    rules = [RULES[rule] for rule in dict.fromkeys(ledger.rule for ledger in ledgers)]
    shipped = {run.record.key for run in runs if run.shipped}
    facts = {
        "The results of {} are those shipped with tmur-bench.": lambda r: r.key in shipped,
        "Some runs of {} were shortened: they had fewer epochs than the default.": lambda r: r.shortened,
        "{}: reconstructed, and not checked against the authors' code.": (
            lambda r: r.method.fidelity == "reconstruction"
        ),
        "Calibrated rows of {} were calibrated on held-out training rows.": lambda r: r.protocol.calibrated,
        "Rows of {} that name a coverage or a risk reserve a random fifth of the training rows, or "
        "half of a stored validation part. Those set the thresholds for each pattern of absent views: "
        "by split conformal prediction for sets, and by exact binomial tests for answers.": lambda r: (
            r.protocol.promise
        ),
        "For {}, absent views were filled with the training mean.": lambda r: r.mean_fill,
    }
    sentences = [
        _either("Each mean is over", seeds),
        f"The split into training and test rows is {splits_in_words(scope, records)}.",
        *dict.fromkeys(caveat for ledger in ledgers for caveat in ledger.caveats()),
        _scaling(scope, records),
        _lengths(scope, records),
        varying_defaults(scope, records),
        _either("The selection rule is", rules),
        _tuning(records, methods_where(lambda r: r.protocol.trials)),
        *(words.format(names) for words, test in facts.items() if (names := methods_where(test))),
        *_damages("condition", "Test rows", [name for ledger in ledgers for name in ledger.conditions]),
        *_damages("scenario", "Training rows", [record.scenario for record in records]),
    ]
    lines = [_introduction(scope, records), *(escaped(sentence) for sentence in sentences if sentence)]
    if asides := _asides(ledgers):
        lines += ["", *map(escaped, asides)]
    return "\n".join(["% Made by bench report, from the records of the runs.", *lines, ""])


def _either(lead: str, choices: Sequence[str]) -> str:
    if not choices:
        return ""
    return f"{lead} {' or '.join(choices)}{', as each caption says' if choices[1:] else ''}."


def _asides(ledgers: Sequence[Ledger]) -> list[str]:
    """What the captions leave out, each sentence once."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for ledger in ledgers:
        for sentence, whose in ledger.asides.items():
            found[sentence] |= whose
    return [f"{listed(whose)}: {sentence}" if whose else sentence for sentence, whose in found.items()]


def _introduction(scope: Scope, records: Sequence[Result]) -> str:
    results = scope.results
    methods = [
        escaped(scope.method_title(name)) + bibliography.cite(bibliography.method_keys(results, name))
        for name in dict.fromkeys(record.method.name for record in records)
    ]
    datasets = [
        f"{escaped(scope.dataset_title(name))}{bibliography.cite(bibliography.dataset_keys(results, name))} "
        f"({info.n_samples} samples, {counted(len(info.view_dims), 'view')}, {len(info.class_names)} classes)"
        for name, info in {record.dataset.name: record.dataset for record in records}.items()
    ]
    return f"We evaluate {listed(methods)} with tmur-bench on {listed(datasets)}."


def _by_value(scope: Scope, records: Sequence[Result], setting: str) -> dict[tuple[object, ...], list[str]]:
    """The titles of the methods that have the setting, by the values that it had."""
    values = defaultdict(set)
    for record in records:
        if setting in record.config:
            values[record.method.name].add(record.config[setting])
    titles = defaultdict(list)
    for method, found in values.items():
        titles[tuple(sorted(found))].append(scope.method_title(method))
    return titles


def _clauses(clauses: dict[str, list[str]], everyone: int) -> str:
    if [len(titles) for titles in clauses.values()] == [everyone]:
        return next(iter(clauses))
    return "; ".join(f"{words} for {listed(titles)}" for words, titles in clauses.items())


def _scaling(scope: Scope, records: Sequence[Result]) -> str:
    clauses = {
        " or ".join(_SCALINGS.get(str(value), str(value)) for value in values): titles
        for values, titles in _by_value(scope, records, "scaling").items()
    }
    words = _clauses(clauses, len({record.method.name for record in records}))
    return f"Features are {words}, with statistics from the training rows alone." if clauses else ""


def _lengths(scope: Scope, records: Sequence[Result]) -> str:
    clauses = {
        f"{values[0]} to {values[-1]} epochs" if values[1:] else f"{values[0]} epochs": titles
        for values, titles in _by_value(scope, records, "epochs").items()
    }
    words = _clauses(clauses, len({record.method.name for record in records}))
    return f"Training takes {words}." if clauses else ""


def _tuning(records: Sequence[Result], tuned: str) -> str:
    trials = " or ".join(map(str, sorted({record.protocol.trials for record in records} - {0})))
    if not trials:
        return "The harness tuned no setting."
    return f"Tuned rows of {tuned} had {trials} trials for each seed, scored on held-out training rows."


def _damages(kind: str, rows: str, names: Sequence[str]) -> list[str]:
    families = defaultdict(list)
    for name in by_family(name for name in names if name not in ("", CLEAN)):
        families[family_and_level(name)[0]].append(name)
    if not families:
        return []
    every = [name for found in families.values() for name in found]
    about = [
        explained(kind, family, varying=True) if len(found) > 1 else explained(kind, found[0])
        for family, found in families.items()
    ]
    return [f"{rows} are also changed by the {f'{kind}s' if every[1:] else kind} {listed(every)}.", *about]
