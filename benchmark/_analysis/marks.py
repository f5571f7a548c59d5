"""What a reader must know about a cell before comparing it with another, and why one has no value."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark._analysis.catalog import CLEAN, OF_PROMISES, OF_TWO_CLASSES
from benchmark._analysis.cells import Cell, Outdated, in_protocol_order
from benchmark._analysis.rows import Row, value_text
from benchmark._analysis.runs import Fault, Run
from benchmark._protocol.naming import family_and_level
from benchmark._store.record import DatasetInfo

BLANK = "–"
NOT_RUN = "not run"
NO_OP = "No-op: these settings are the defaults on this dataset, so the runs are the plain method's."
RULES = {
    "last": "last (the model after the final epoch)",
    "validation": "validation (the best epoch on held-out training rows)",
    "oracle": "oracle (the epoch with the best test accuracy, which is optimistic)",
}

# The words of the marks that a whole column has.
OF_THE_DATASET = ("stored split", "data caveat", "positive", "encoders")

_BY_NUMBER_OF_VIEWS = ("missing-view", "noisy-view")  # A dataset with fewer views has no such condition.
_BY_DOUBT = ("unknown_auroc", "unknown_fpr95", "accepted")


@dataclass(frozen=True)
class Mark:
    word: str  # For a badge, or in place of a value.
    sentence: str = ""  # For a footnote.
    warns: bool = False  # Something is amiss, so it is told even where there is no room for footnotes.

    @property
    def clause(self) -> str:
        """The sentence, to follow a colon."""
        return self.sentence[:1].lower() + self.sentence[1:].removesuffix(".")


_FAULTS = {
    Fault.NON_FINITE: ("non-finite", "The method's outputs under {condition} are not finite"),
    Fault.METRIC_FAILED: ("error", "The metric {metric} failed"),
    Fault.CONDITION_FAILED: ("error", "Evaluating under {condition} failed (bench status gives the cause)"),
    Fault.NOT_EVALUATED: ("not evaluated", "Not evaluated under {condition}"),
    Fault.OLDER_CONDITION: ("not evaluated", "Evaluated only under an older version of {condition}"),
    Fault.NOT_SHIPPED: ("not shipped", "Shipped runs keep no predictions to compute {metric} from"),
}
_OUTDATED = {
    Outdated.CODE: "Run with an older version of the method's code",
    Outdated.UNCONFIRMED: "Run before the method gave other results (repeat its bench run)",
    Outdated.NUMERICS: "Run with an older version of the harness's numerics",
    Outdated.DATA: "Run on an older version of the data",
    Outdated.SCENARIO: "Run under an older version of the scenario",
    Outdated.SPLIT: "Split in another way than later runs of the same seeds",
}


def cell_marks(row: Row, cell: Cell, rule: str) -> list[Mark]:
    """Those that hold under every metric and condition."""
    if not cell.runs:
        return []
    record, guessing = cell.runs[0].record, cell.at_chance(rule)
    caveat = max(run.record.dataset.caveat for run in cell.runs)
    promise, short = record.protocol.promise, [run for run in cell.finished if run.result.shortfalls]
    switched = ", ".join(
        f"{name}={value_text(value)}"
        for name, value in record.scenario_defaults.items()
        if record.config.get(name) == value
    )
    usual = {
        Mark("shipped", "Shipped reference result."): cell.shipped,
        Mark("stored split", "On the split that is stored with the data."): record.protocol.split == "given",
        Mark("encoders", _encoders_of(record.dataset)): record.dataset.encoders,
        Mark("reconstruction", "A reconstruction of the method, not checked against its authors' code."): (
            record.method.fidelity == "reconstruction"
        ),
        Mark("shortened", "Shortened: trained for fewer epochs than the method's default."): record.shortened,
        **{Mark("caveat", _sentence(run.record.caveat)): run.record.caveat for run in cell.runs},
        Mark("no-op", NO_OP): row.changes and not row.changes.keys() & record.differing.keys(),
        Mark("mean fill", "Absent views got a mean fill, as the method takes no mask."): any(
            run.result.mean_fill for run in cell.finished
        ),
        Mark("promise", "Not trained on the rows that are reserved for its promise."): promise,
        Mark("scenario defaults", f"Its defaults for this scenario set {switched}."): switched,
    }
    amiss = {
        ("failed seeds", "Failed runs are left out; bench status gives the causes."): cell.failed_seeds,
        ("unfinished seeds", "Seeds with unfinished folds are left out."): (
            {run.record.seed for run in cell.finished} - {*cell.seeds, *cell.failed_seeds}
        ),
        ("damaged", "Damaged records are left out."): any(run.damaged for run in cell.runs),
        ("data caveat", f"{record.dataset.title}: {caveat.rstrip('.')}."): caveat,
        **{("too few rows", sentence): True for run in short[:1] for sentence in _of_seed(run, cell)},
        (
            "chance",
            f"At chance level{_for_some(guessing, cell)}: on clean rows it does no better than guessing.",
        ): guessing,
    }
    return [
        *(mark for mark, applies in usual.items() if applies),
        *(Mark(reason, f"{_OUTDATED[reason]}, and not ranked.", warns=True) for reason in cell.outdated),
        *(Mark(word, sentence, warns=True) for (word, sentence), applies in amiss.items() if applies),
    ]


def _encoders_of(dataset: DatasetInfo) -> str:
    pairs = zip(dataset.view_names, dataset.encoders, strict=False)
    found = "; ".join(f"{name} by {encoder.without_folder()}" for name, encoder in pairs if encoder)
    return (
        f"{dataset.title} has frozen encoders ({found}). The conditions noise, strength and conflict change "
        "their features, not the items."
    )


def has_value_marks(cell: Cell, rule: str, metric: str) -> bool:
    """A quick test before asking for each condition: False if none can have any."""
    faults = cell.measured(rule, metric).faults
    is_marked = metric in (*_BY_DOUBT, *OF_TWO_CLASSES, *OF_PROMISES)
    return bool(faults or cell.older_conditions or cell.retrained_conditions or is_marked)


def value_marks(cell: Cell, rule: str, metric: str, condition: str) -> list[Mark]:
    found = _fault_marks(cell, rule, metric, condition)
    if condition in cell.older_conditions:
        sentence = f"Evaluated under an older version of {condition}, and not ranked."
        found.append(Mark("older condition", sentence, warns=True))
    if condition in cell.retrained_conditions:
        sentence = f"Evaluated under {condition} on another model than the run's own, and not ranked."
        found.append(Mark("retrained", sentence, warns=True))
    if metric in _BY_DOUBT and cell.values(rule, metric, condition) and not cell.values(rule, "u_ece"):
        found.append(Mark("1 − confidence", "The method has no uncertainty, so the score is 1 − confidence."))
    if metric in OF_TWO_CLASSES and cell.runs and (data := cell.runs[0].record.dataset).positive:
        found.append(Mark("positive", f"On {data.title}, the positive class is {data.positive}."))
    return found


def why_empty(cell: Cell, rule: str, metric: str = "accuracy", condition: str = CLEAN) -> Mark:
    """What stands in place of the value. Its sentence is empty where the word says it all."""
    if not cell.runs:
        return Mark(NOT_RUN)
    faults = _fault_marks(cell, rule, metric, condition)
    if not cell.seeds:
        return Mark("failed" if cell.failed_seeds else "unfinished" if cell.finished else "damaged")
    if faults:
        return Mark(faults[0].word, " ".join(mark.sentence for mark in faults), faults[0].warns)
    if (
        metric == "accepted_error"
        and cell.runs[0].record.protocol.promise.risk
        and condition in cell.conditions
    ):
        return Mark("no answers")
    if condition in cell.conditions or family_and_level(condition)[0] in _BY_NUMBER_OF_VIEWS:
        return Mark(BLANK)
    if cell.shipped:
        return Mark("not shipped", f"The shipped runs were not evaluated under {condition}.")
    return Mark("not evaluated", f"Not evaluated: repeat its bench run with --conditions {condition}.")


def _fault_marks(cell: Cell, rule: str, metric: str, condition: str) -> list[Mark]:
    found = []
    for fault, seeds in cell.measured(rule, metric).faults.get(condition, {}).items():
        word, cause = _FAULTS[fault]
        some = _for_some(seeds, cell)
        effect = f"{some}, which the mean leaves out" if some else ", so there is no value"
        sentence = f"{cause.format(condition=condition, metric=metric)}{effect}."
        # Those two are told once for all the cells.
        found.append(Mark(word, sentence, fault not in (Fault.METRIC_FAILED, Fault.NOT_SHIPPED)))
    return found


def _for_some(seeds: Sequence[int], cell: Cell) -> str:
    """Names the seeds, unless they are all that the cell has."""
    if len(seeds) == len(cell.seeds):
        return ""
    return f" for {'seeds' if seeds[1:] else 'seed'} {', '.join(map(str, in_protocol_order(seeds)))}"


def _of_seed(run: Run, cell: Cell) -> list[str]:
    """Its shortfalls, with its seed if other runs had others."""
    own = run.result.shortfalls
    is_usual = all(other.result.shortfalls == own for other in cell.finished)
    return (
        own if is_usual else [f"{text.removesuffix('.')} (seed {run.record.seed}, for one)." for text in own]
    )


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
