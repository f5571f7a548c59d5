"""From cells to entries that carry their marks, and to a caption that says how they were measured."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from benchmark._analysis import numbers
from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.cells import Cell, seed_sets
from benchmark._analysis.marks import NO_OP, RULES, marks, why_empty
from benchmark._analysis.rows import Row
from benchmark._data import cards
from benchmark._protocol.protocol import SEEDS, TEST_FRACTION
from benchmark._report.document import BLANK, Entry, Line, Table
from benchmark._report.scope import Scope
from benchmark._store.record import Record


def listed(names: Iterable[str]) -> str:
    *rest, last = names
    return f"{', '.join(rest)} and {last}" if rest else last


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def seeds_in_words(sets: Iterable[Sequence[int]]) -> str:
    return " or ".join(f"{counted(len(seeds), 'seed')} ({', '.join(map(str, seeds))})" for seeds in sets)


class Ledger:
    """Measures the entries of one table or figure, and remembers what they were made from.

    A dataset may be a label with a scenario. `brief` captions leave the usual protocol to a paragraph.
    """

    def __init__(self, scope: Scope, rule: str | None = None, brief: bool = False) -> None:
        self.scope, self.rule, self._brief = scope, rule or scope.rule, brief
        self.cells: dict[tuple[Row, str], Cell] = {}
        self.conditions: dict[str, None] = {}
        self._remarks: dict[str, dict[str, None]] = defaultdict(dict)  # Sentence -> its methods.

    def cell(self, row: Row, dataset: str) -> Cell:
        self.cells[row, dataset] = self.scope.cell(row, dataset)
        return self.cells[row, dataset]

    def values(self, row: Row, dataset: str, metric: str, condition: str = CLEAN) -> dict[int, float]:
        self.marks(row, dataset, metric, condition)
        return self.cell(row, dataset).values(self.rule, metric, condition)

    def marks(self, row: Row, dataset: str, metric: str = "accuracy", condition: str = CLEAN) -> list[str]:
        """What a reader must know before comparing this cell with another."""
        self.conditions[condition] = None
        found = [mark.sentence for mark in marks(row, self.cell(row, dataset), self.rule, metric, condition)]
        for sentence in found:
            self.remark(sentence, row)
        return found

    def remark(self, sentence: str, row: Row) -> None:
        """For a figure's caption."""
        self._remarks[sentence][self.scope.method_title(row.method)] = None

    def measure(self, row: Row, dataset: str, metric: str, condition: str = CLEAN) -> Entry:
        values = self.cell(row, dataset).values(self.rule, metric, condition)
        entry = self.entry(row, dataset, values, metric, condition)
        if metric == "seconds" and self._hardware_differs:
            used = sorted({run.hardware for run in self.cell(row, dataset).finished})
            return entry.marked(*(f"Timed on {hardware}." for hardware in used))
        return replace(entry, spread=None) if metric == "parameters" else entry

    def entry(
        self, row: Row, dataset: str, values: Mapping[int, float], metric: str, condition: str = CLEAN
    ) -> Entry:
        """The mean and population standard deviation of a cell's per-seed `values`, or why it has none."""
        cell = self.cell(row, dataset)
        if not values:
            reason = why_empty(cell, self.rule, metric, condition)
            words = "No such value" if reason.word == BLANK else f"Some points are missing: {reason.word}"
            self.remark(reason.sentence or words, row)
            return Entry(reason.word).marked(*filter(None, [reason.sentence]))
        return Entry(
            value=numbers.mean(values.values()),
            spread=numbers.spread(values.values()),
            digits=metric_named(metric).digits,
            marks=tuple(self.marks(row, dataset, metric, condition)),
            comparable=cell.comparable(condition),
            seeds=frozenset(values),
        )

    def table(
        self,
        name: str,
        title: str,
        about: str,
        header: Sequence[str | Entry],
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
        everything = self._most_seeds()
        grid = [
            [Entry(text) if isinstance(text, str) else text for text in header],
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
        caption = " ".join(
            filter(None, [about, self._known_rows(), *self._provenance(spread, rules or [self.rule])])
        )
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
        most = self._most_seeds()
        for (row, _), cell in self.cells.items():
            if 0 < len(cell.seeds) < most:
                self.remark("Fewer seeds on some dataset.", row)
        methods = len({row.method for row, _ in self.cells})
        remarks = [
            f"{sentence.rstrip('.')} ({'all methods' if len(titles) == methods > 2 else listed(titles)})."
            for sentence, titles in self._remarks.items()
            if sentence != NO_OP
        ]
        return " ".join(
            filter(None, [about, self._known_rows(), *self._provenance(lead, [self.rule]), *remarks])
        )

    def seed_sets(self) -> list[tuple[int, ...]]:
        return seed_sets(self.cells.values())

    @cached_property
    def _hardware_differs(self) -> bool:
        return len({run.hardware for run in self.scope.results.runs if not run.failed}) > 1

    def _most_seeds(self) -> int:
        return max(map(len, self.seed_sets()), default=0)

    def _records(self) -> list[Record]:
        return [cell.finished[0].record for cell in self.cells.values() if cell.finished]

    def _known_rows(self) -> str:
        has_unknown = any(run.result.unknown_classes for cell in self.cells.values() for run in cell.finished)
        return "Accuracy and calibration count only the test rows of known classes." * has_unknown

    def _provenance(self, lead: str, rules: Sequence[str]) -> list[str]:
        records, sets = self._records(), self.seed_sets()
        rule = f"Selection rule: {' or '.join(RULES[name] for name in rules)}."
        if not sets:
            return [rule]
        splits = sorted({split_of(record) for record in records})
        is_tuned = any(record.protocol.trials for record in records)
        if self._brief and len(sets) == 1:
            seeds = counted(len(sets[0]), "seed")
        else:
            fewer = f", fewer than the protocol's {len(SEEDS)}" * (self._most_seeds() < len(SEEDS))
            seeds = seeds_in_words(sets) + fewer + ", depending on the row" * (len(sets) > 1)
        sentences = [
            f"{lead} {seeds}.",
            rule,
            f"Split: {'; '.join(splits)}." * (not self._brief or len(splits) > 1),
            self._tuning(records) * (not self._brief or is_tuned),
        ]
        if any(record.protocol.calibrated for record in records):
            sentences.append(
                "Calibrated rows fit their uncertainty and temperature on held-out training rows."
            )
        return list(filter(None, sentences))

    def _tuning(self, records: Sequence[Record]) -> str:
        trials = sorted({record.protocol.trials for record in records} - {0})
        defaults = defaultdict(set)
        for record in records:
            defaults[record.method.name, record.scenario].add(repr(sorted(record.defaults.items())))
        methods = dict.fromkeys(method for (method, _), found in defaults.items() if len(found) > 1)
        varying = [self.scope.method_title(method) for method in methods]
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
    return Entry(value=numbers.mean(values), digits=entries[0].digits, signed=entries[0].signed)


def split_of(record: Record) -> str:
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
