"""The default report: its sections, what it prints, and its files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from benchmark._analysis.catalog import OF_ANSWERS, OF_SETS, OF_TWO_CLASSES
from benchmark._analysis.numbers import counted, listed
from benchmark._data import suites
from benchmark._errors import BenchError
from benchmark._report.document import Output, Section, Table
from benchmark._report.scope import Scope
from benchmark._report.spec.building import built
from benchmark._report.spec.reading import read_spec
from benchmark._report.spec.schema import Item
from benchmark._report.tables import agreement, oracle, ranks, swept

Shown = TypeVar("Shown", bound=Output)


@cache
def _items() -> list[Item]:
    return read_spec(Path(__file__).with_suffix(".toml")).items


def _from_spec(section: str, scope: Scope) -> list[Output]:
    return [output for item in _items() if item.section == section for output in built(item, scope)]


SECTIONS: dict[str, tuple[str, Callable[[Scope], Sequence[Output]]]] = {
    "accuracy": ("Accuracy", partial(_from_spec, "accuracy")),
    "u-ece": ("U-ECE", partial(_from_spec, "u-ece")),
    "statistics": ("Ranks and tests", ranks.outputs),
    "oracle": ("Oracle selection", oracle.gains),
    "robustness": ("Corrupted test sets", partial(_from_spec, "robustness")),
    "conditions": ("Added conditions", partial(_from_spec, "conditions")),
    "scenarios": ("Scenarios", partial(_from_spec, "scenarios")),
    "guarantees": ("Guarantees", partial(_from_spec, "guarantees")),
    "metrics": ("Further metrics", partial(_from_spec, "metrics")),
    "sweeps": ("Sweeps", swept.every_sweep),
}


SUITE = "multimodal"


def of_suite(scope: Scope) -> list[Output]:
    """Every section again, on the second suite: if the others leave it out, or if it is asked for."""
    own = scope.on([name for name in scope.every_dataset if name in suites()[SUITE]])
    if not (own.datasets and (scope.apart or SUITE in scope.options.items)):
        return []
    outputs: list[Output] = [*agreement.tables(scope, own)] if scope.apart else []
    outputs += [output for _, make in SECTIONS.values() for output in make(own)]
    return list(map(_named_for_suite, outputs))


def _named_for_suite(output: Shown) -> Shown:
    return replace(output, name=f"{SUITE}-{output.name}", title=f"The {SUITE} suite. {output.title}")


def headlines(scope: Scope, sections: Sequence[Section]) -> list[Table]:
    """What a whole report prints: accuracy and U-ECE, and accuracy in each scenario that the user has run."""
    main = [output for each in sections if each.item in ("accuracy", "u-ece") for output in each.outputs]
    of_both = {f"{SUITE}-{output.name}" for output in main}
    main += [output for each in sections for output in each.outputs if output.name in of_both]
    own = {run.record.scenario for run in scope.results.runs if not run.shipped}
    if scenarios := [name for name in scope.results.scenarios if name in own]:
        table = next(item for item in _items() if item.section == "scenarios")
        main += built(table.model_copy(update={"scenarios": scenarios, "metric": ["accuracy"]}), scope)
    return [output for output in main if isinstance(output, Table)]


def chosen_tables(scope: Scope) -> list[Table]:
    """Those of `--metric`."""
    apart = _chosen(scope.on(scope.apart)) if scope.apart else []
    if tables := [*_chosen(scope), *map(_named_for_suite, apart)]:
        return tables
    fixes = {
        OF_SETS: "train with `bench run --coverage 0.9`",
        OF_ANSWERS: "train with `bench run --risk 0.05`",
        OF_TWO_CLASSES: 'name one of two classes in the dataset\'s card, as in positive = "ill"',
    }
    fix = next((words for names, words in fixes.items() if scope.metric in names), "choose another")
    raise BenchError(f"none of these runs has the metric {scope.metric}: {fix}")


def _chosen(scope: Scope) -> list[Table]:
    for item in (item for item in _items() if item.section == "chosen"):
        if tables := [output for output in built(item, scope) if isinstance(output, Table)]:
            return tables
    return []


def including(sections: Sequence[Section], table: Table) -> list[Section]:
    """`table` takes the place of the one of its name, which may have fewer rows, or else comes first."""
    if not any(output.name == table.name for section in sections for output in section.outputs):
        return [Section(f"table-{table.name}", table.title, [table]), *sections]
    return [replace(s, outputs=[table if o.name == table.name else o for o in s.outputs]) for s in sections]


def remarks(scope: Scope) -> list[str]:
    """What the report leaves out."""
    found = []
    cells = (
        scope.cell(row, dataset)
        for row in scope.on(scope.every_dataset).rows
        for dataset in scope.every_dataset
    )
    if failed := {run for cell in cells for run in cell.runs if run.failed}:
        found.append(f"{counted(len(failed), 'run')} failed: `bench status` gives the causes.")
    if any(not run.shipped and run.record.dataset.name in scope.apart for run in scope.results.runs):
        found.append(f"Your runs on the {SUITE} suite have tables of their own: `bench report {SUITE}`.")
    admitted = [row for row in scope.results.rows if scope.loaded.filters.admits(row)]
    if ruled_out := [row.name for row in admitted if not scope.present([row], scope.results.labels)]:
        found.append(f"Left out for lack of the selection rule {scope.rule}: {listed(ruled_out)}.")
    return found
