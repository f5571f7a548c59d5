"""From cells to entries that carry their marks, and to a caption that says how they were measured."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.cells import Cell
from benchmark._analysis.rows import Row
from benchmark._data import cards
from benchmark._protocol.protocol import SEEDS, TEST_FRACTION
from benchmark._report.document import BLANK, Entry, Line, Table
from benchmark._report.scope import Scope
from benchmark._store.record import Record

NOT_RUN = "not run"
NO_OP = "No-op: these settings are the defaults on this dataset, so the runs are the plain method's."
RULES = {
    "last": "last (the model after the final epoch)",
    "validation": "validation (the best epoch on held-out training rows)",
    "oracle": "oracle (the epoch with the best test accuracy, which is optimistic)",
}


def marks_of(row: Row, cell: Cell) -> list[str]:
    """What a reader must know before comparing this cell with another."""
    if not cell.runs:
        return []
    record = cell.runs[0].record
    is_default = row.changes and not row.changes.keys() & record.differing.keys()
    marks = {
        "Shipped reference result.": cell.runs[0].shipped,
        "A reconstruction of the method, not checked against its authors' code.": (
            record.method.fidelity == "reconstruction"
        ),
        "Shortened: trained for fewer epochs than the method's default.": record.shortened,
        **{sentence(run.record.caveat): run.record.caveat for run in cell.runs},
        NO_OP: is_default,
        "Run with an older version of the method's code.": cell.older_code,
        "Run with an older version of the harness's numerics.": cell.older_numerics,
        "Run on an older version of the data, and not ranked.": cell.older_data,
        "Failed runs are left out; bench status gives the causes.": cell.failed_seeds,
        "Damaged records are left out.": any(run.damaged for run in cell.runs),
    }
    return [mark for mark, applies in marks.items() if applies]


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def listed(names: Iterable[str]) -> str:
    *rest, last = names
    return f"{', '.join(rest)} and {last}" if rest else last


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


class Sheet:
    """Measures the entries of one table or figure, and remembers what they were made from."""

    def __init__(self, scope: Scope, rule: str | None = None) -> None:
        self.scope, self.rule = scope, rule or scope.rule
        self._cells: dict[tuple[Row, str], Cell] = {}

    def cell(self, row: Row, dataset: str) -> Cell:
        self._cells[row, dataset] = self.scope.cell(row, dataset)
        return self._cells[row, dataset]

    def values(self, row: Row, dataset: str, metric: str, condition: str = CLEAN) -> dict[int, float]:
        return self.cell(row, dataset).values(self.rule, metric, condition)

    def measure(self, row: Row, dataset: str, metric: str, condition: str = CLEAN) -> Entry:
        entry = self.entry(
            row, dataset, self.values(row, dataset, metric, condition), metric_named(metric).digits
        )
        if (
            metric == "seconds"
            and len({_hardware(run.record) for run in self.scope.results.runs if not run.failed}) > 1
        ):
            used = sorted({_hardware(run.record) for run in self.cell(row, dataset).finished})
            return entry.marked(*(f"Timed on {hardware}." for hardware in used))
        return replace(entry, spread=None) if metric == "parameters" else entry

    def entry(self, row: Row, dataset: str, values: Mapping[int, float], digits: int = 2) -> Entry:
        """The mean and population standard deviation of a cell's per-seed `values`, or why it has none."""
        cell = self.cell(row, dataset)
        if not values:
            return Entry(_why_empty(cell))
        numbers = list(values.values())
        return Entry(
            value=fmean(numbers),
            spread=float(np.std(numbers)) if len(numbers) > 1 else None,
            digits=digits,
            marks=tuple(marks_of(row, cell)),
            comparable=not cell.older_data,
            seeds=frozenset(values),
        )

    def table(
        self,
        name: str,
        title: str,
        about: str,
        header: Sequence[str],
        lines: Sequence[Line],
        *,
        stub: int = 1,
        breaks: Collection[int] = (),
        notes: Sequence[str] = (),
        hints: Sequence[str] = (),
        prose: Collection[int] = (),
        label: int | None = 0,
        methods_across: bool = False,
        rules: Sequence[str] | None = None,
    ) -> Table:
        """Finish a table.

        A mark that holds for all of a line's entries moves to its `label` column, or to the header with
        `methods_across`. Without a `label`, one that holds for the whole table becomes a note.
        """
        everything = len(self._seeds())
        grid = [
            [Entry(text) for text in header],
            *([_seed_marked(e, everything) for e in line] for line in lines),
        ]
        common = _shared([entry for line in grid for entry in line]) if label is None else []
        if label is None:
            grid = [_without(line, common) for line in grid]
        elif methods_across:
            columns = [_hoisted(list(column), 0) for column in zip(*grid, strict=True)]
            grid = [list(line) for line in zip(*columns, strict=True)]
        else:
            grid[1:] = [_hoisted(line, label) for line in grid[1:]]
        entries = [entry for line in lines for entry in line]
        spread = "Mean ± standard deviation over" if any(e.spread is not None for e in entries) else "From"
        caption = " ".join(filter(None, [about, *self._provenance(spread, rules or [self.rule])]))
        return Table(
            name,
            title,
            caption,
            grid[0],
            grid[1:],
            stub=stub,
            breaks=breaks,
            notes=[*notes, *self._data_notes()],
            hints=hints,
            prose=prose,
            marks=common,
            rule="" if rules else self.rule,
            seeds=everything,
        )

    def caption(self, about: str, lead: str = "From") -> str:
        """A figure's caption. It spells out the marks that a table would give letters."""
        everything = len(self._seeds())
        marked: dict[str, dict[str, None]] = defaultdict(dict)
        for (row, _), cell in self._cells.items():
            fewer = ["Fewer seeds on some dataset."] * (0 < len(cell.seeds) < everything)
            for mark in marks_of(row, cell) + fewer:
                if mark != NO_OP:
                    marked[mark][self.scope.method_title(row.method)] = None
        marks = [f"{mark.rstrip('.')} ({listed(methods)})." for mark, methods in marked.items()]
        return " ".join([about, *self._provenance(lead, [self.rule]), *marks])

    def _records(self) -> list[Record]:
        return [cell.finished[0].record for cell in self._cells.values() if cell.finished]

    def _seeds(self) -> list[int]:
        seeds = {seed for cell in self._cells.values() for seed in cell.seeds}
        return [seed for seed in SEEDS if seed in seeds] + sorted(seeds - {*SEEDS})

    def _provenance(self, lead: str, rules: Sequence[str]) -> list[str]:
        records, seeds = self._records(), self._seeds()
        rule = f"Selection rule: {' or '.join(RULES[name] for name in rules)}."
        if not seeds:
            return [rule]
        fewer = f", fewer than the protocol's {len(SEEDS)}" * (len(seeds) < len(SEEDS))
        splits = sorted({_split_of(record) for record in records})
        sentences = [
            f"{lead} {counted(len(seeds), 'seed')} ({', '.join(map(str, seeds))}){fewer}.",
            rule,
            f"Split: {'; '.join(splits)}.",
            self._tuning(records),
        ]
        if any(record.protocol.calibrated for record in records):
            sentences.append(
                "Calibrated rows fit their uncertainty and temperature on held-out training rows."
            )
        return sentences

    def _tuning(self, records: Sequence[Record]) -> str:
        trials = sorted({record.protocol.trials for record in records} - {0})
        defaults = defaultdict(set)
        for record in records:
            defaults[record.method.name].add(repr(sorted(record.defaults.items())))
        varying = [self.scope.method_title(method) for method, found in defaults.items() if len(found) > 1]
        text = "No row is tuned."
        if trials:
            text = (
                f"Tuned rows had {' or '.join(map(str, trials))} trials for each seed, scored on held-out "
                "training rows; the others had none."
            )
        return text + (f" The defaults of {listed(varying)} vary by dataset." if varying else "")

    def _data_notes(self) -> list[str]:
        """What was done to a user's own data, such as dropping samples."""
        return list(
            dict.fromkeys(
                f"{self.scope.dataset_title(record.dataset.name)}: {note.rstrip('.')}."
                for record in self._records()
                for note in record.dataset.notes
                if record.dataset.name not in cards()
            )
        )


def average(entries: Sequence[Entry]) -> Entry:
    """The mean over datasets, which is blank unless every one has a value that can be compared."""
    values = [entry.value for entry in entries if entry.value is not None and entry.comparable]
    if not entries or len(values) < len(entries):
        return Entry(BLANK)
    return Entry(value=fmean(values), digits=entries[0].digits, signed=entries[0].signed)


def _hardware(record: Record) -> str:
    on_gpu = record.device not in ("", "cpu")
    return record.device if on_gpu else record.versions.get("processor", "a processor that was not recorded")


def _why_empty(cell: Cell) -> str:
    if not cell.runs:
        return NOT_RUN
    if cell.seeds:
        return BLANK
    return "failed" if cell.failed_seeds else "unfinished" if cell.finished else "damaged"


def _split_of(record: Record) -> str:
    protocol = record.protocol
    kinds = {
        "random": f"random {100 - 100 * TEST_FRACTION:.0f}/{100 * TEST_FRACTION:.0f} for each seed",
        "given": "as stored with the data",
        "kfold": f"{protocol.folds}-fold, with a seed's folds averaged first",
    }
    grouped = ", keeping groups whole" * (record.dataset.grouped and protocol.split != "given")
    return kinds.get(protocol.split, protocol.split) + grouped


def _seed_marked(entry: Entry, everything: int) -> Entry:
    if entry.seeds is None or len(entry.seeds) >= everything:
        return entry
    return entry.marked(f"From only {len(entry.seeds)} of the {everything} seeds.")


def _shared(entries: Line) -> list[str]:
    measured = [entry for entry in entries if entry.seeds is not None]
    return [m for m in measured[0].marks if all(m in entry.marks for entry in measured)] if measured else []


def _without(entries: Line, marks: Collection[str]) -> Line:
    return [replace(entry, marks=tuple(m for m in entry.marks if m not in marks)) for entry in entries]


def _hoisted(entries: Line, label: int) -> Line:
    shared = _shared(entries)
    result = _without(entries, shared)
    result[label] = result[label].marked(*shared)
    return result
