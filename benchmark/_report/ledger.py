"""From scores to entries that carry their marks, and to a caption that says how they were measured."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.cells import Cell, in_protocol_order
from benchmark._analysis.marks import NO_OP, OF_THE_DATASET, RULES, Mark, cell_marks
from benchmark._analysis.numbers import counted, listed, mean, seeds_in_words
from benchmark._analysis.rows import Row
from benchmark._analysis.standings import Score, Seeds, Standings
from benchmark._data import cards
from benchmark._protocol.protocol import SEEDS, TEST_FRACTION
from benchmark._report.document import BLANK, Entry, Line, Table
from benchmark._report.scope import Scope
from benchmark._report.wording import sentences
from benchmark._store.record import Record

# What a manuscript's captions say of a rule or a mark. Its protocol paragraph has the whole of each.
_BRIEF_RULES = {"last": "last epoch", "validation": "validation", "oracle": "oracle, which is optimistic"}
_BRIEF_MARKS = {
    "chance": "At chance level on clean rows, for one seed or more.",
    "reconstruction": "A reconstruction.",
    "mean fill": "Absent views get a mean fill.",
    "shortened": "Fewer epochs than the default.",
    "scenario defaults": "",
}


class Ledger:
    """Measures the entries of one table or figure, and remembers what they were made from.

    A dataset may be a label with a scenario. `seeds` narrow the report's own.
    """

    def __init__(self, scope: Scope, rule: str | None = None, seeds: Sequence[int] = ()) -> None:
        self.scope, self.rule = scope, rule or scope.rule
        named = scope.options.seeds
        self.seeds = [seed for seed in seeds if not named or seed in named] or named
        self.cells: dict[Cell, None] = {}
        self.conditions: dict[str, None] = {}
        self.seed_sets: dict[Seeds, dict[str, None]] = defaultdict(dict)  # Seeds -> their datasets.
        self.asides: dict[str, dict[str, None]] = defaultdict(dict)  # For the protocol: sentence -> whose.
        self._cell_marks: dict[tuple[Row, Cell, str], list[Mark]] = {}
        self._methods: set[str] = set()
        self._remarks: dict[str, dict[str, None]] = defaultdict(dict)  # Sentence -> its methods.
        self._of_datasets: dict[str, str] = {}  # The marks that are about a dataset: sentence -> word.

    def standings(
        self,
        rows: Sequence[Row],
        labels: Sequence[str],
        metrics: Sequence[str] = ("accuracy",),
        conditions: Sequence[str] = (CLEAN,),
    ) -> Standings:
        return Standings(self.scope.results, rows, labels, self.rule, metrics, conditions, self.seeds)

    def entry(self, score: Score) -> Entry:
        """Its mean and population standard deviation over seeds, or why it has none."""
        if score.mean is None:
            gap = score.gap
            words = "No such value" if gap.word == BLANK else f"Some points are missing: {gap.word}"
            self.remark(gap.sentence or words, score.row)
            return Entry(gap.word).marked(*filter(None, [gap.sentence]))
        entry = Entry(
            value=score.mean,
            spread=None if score.metric in ("parameters", "flops") else score.spread,
            digits=metric_named(score.metric).digits,
            marks=tuple(self.marks(score)),
            is_measured=True,
            is_current=score.cell.is_current(score.condition),
            competes=score.competes,
        )
        if score.metric == "seconds" and self._hardware_differs:
            used = sorted({run.hardware for run in score.cell.finished})
            return entry.marked(*(f"Timed on {hardware}." for hardware in used))
        return entry

    def marks(self, score: Score) -> list[str]:
        """Count the score as shown, and give what a reader must know about it."""
        self.conditions[score.condition] = None
        key = score.row, score.cell, score.rule
        if key not in self._cell_marks:
            self._cell_marks[key] = cell_marks(score.row, score.cell, score.rule)
        return self._shown(score.row, score.cell, score.asked, [*self._cell_marks[key], *score.value_marks()])

    def pool(self, row: Row, cell: Cell) -> None:
        """Count the cell as shown, in a figure of its single test rows."""
        self._shown(row, cell, in_protocol_order(cell.seeds), cell_marks(row, cell, self.rule))

    def remark(self, sentence: str, row: Row) -> None:
        """For a figure's caption."""
        self._methods.add(row.method)
        self._remarks[sentence][self.scope.method_title(row.method)] = None

    def aside(self, sentence: str, whose: str = "") -> str:
        """The sentence, for a caption. A manuscript has it in its protocol paragraph instead."""
        if not (self.scope.for_paper and sentence):
            return sentence
        self.asides[sentence].update({whose: None} if whose else {})
        return ""

    def table(
        self,
        name: str,
        title: str,
        about: str,
        header: Sequence[str | Entry],
        lines: Sequence[Line],
        *,
        label: int = 0,
        methods_across: bool = False,
        rules: Sequence[str] | None = None,
        notes: Sequence[str] = (),
        **layout: Any,
    ) -> Table:
        """Finish a table. `layout` holds further fields of `Table`.

        A mark that every entry has becomes a note. One that a whole row or dataset has moves to its heading:
        a row's is in the column `label`, or in the header with `methods_across`.
        """
        grid = [[Entry(text) if isinstance(text, str) else text for text in header], *lines]
        movable = {mark for line in lines for entry in line for mark in entry.marks}
        movable -= layout.get("symbols", {}).keys()
        common = _shared([entry for line in lines for entry in line], movable)
        common += [caveat for caveat in self.caveats() if caveat not in movable]
        grid = [_without(line, common) for line in grid]
        if methods_across:
            grid = _transposed(
                [_hoisted(column, 0, movable - self._of_datasets.keys()) for column in _transposed(grid)]
            )
        else:
            grid = _transposed([_hoisted(column, 0, self._of_datasets) for column in _transposed(grid)])
            grid = [_hoisted(line, label, movable) for line in grid]
        has_spread = any(entry.spread is not None for line in lines for entry in line)
        lead = "Mean ± standard deviation over" if has_spread else "From"
        return Table(
            name,
            title,
            sentences(about, *self._provenance(lead, rules or [self.rule])),
            grid[0],
            grid[1:],
            notes=[*notes, *self._data_notes()],
            marks=common,
            rule="" if rules else self.rule,
            seeds=sorted({len(seeds) for seeds in self.seed_sets}),
            **layout,
        )

    def caption(self, about: str, lead: str = "From") -> str:
        """A figure's caption. It spells out the marks that a table would give letters.

        `lead` stands before the seeds. Without one, `about` must name them.
        """
        remarks = []
        for sentence, titles in self._remarks.items():
            whose = "all methods" if len(titles) == len(self._methods) > 2 else listed(titles)
            if sentence != NO_OP and sentence not in self._of_datasets:
                remarks.append(f"{sentence.rstrip('.')} ({whose}).")
        return sentences(about, *self._provenance(lead, [self.rule]), *self.caveats(), *remarks)

    def caveats(self) -> list[str]:
        """Those of the datasets shown, and their encoders."""
        return [
            sentence for sentence, word in self._of_datasets.items() if word in ("data caveat", "encoders")
        ]

    def _shown(self, row: Row, cell: Cell, seeds: Seeds, marks: Sequence[Mark]) -> list[str]:
        self.cells[cell] = None
        self._methods.add(row.method)
        if seeds:
            self.seed_sets[seeds][cell.runs[0].record.dataset_label] = None
        if self.scope.for_paper:
            marks = [brief for mark in marks if (brief := self._briefly(mark, row, cell)).sentence]
        for mark in marks:
            self.remark(mark.sentence, row)
            if mark.word in OF_THE_DATASET:
                self._of_datasets[mark.sentence] = mark.word
        return [mark.sentence for mark in marks]

    def _briefly(self, mark: Mark, row: Row, cell: Cell) -> Mark:
        if mark.word in ("chance", "scenario defaults"):
            dataset = self.scope.dataset_title(cell.runs[0].record.dataset_label)
            self.aside(mark.sentence, f"{self.scope.title(row)} on {dataset}")
        if mark.word == "shortened" and self.scope.epochs:
            return replace(mark, sentence="")
        return replace(mark, sentence=_BRIEF_MARKS.get(mark.word, mark.sentence))

    @cached_property
    def _hardware_differs(self) -> bool:
        return len({run.hardware for run in self.scope.results.runs if not run.failed}) > 1

    def _records(self) -> list[Record]:
        runs = dict.fromkeys(cell.finished[0] for cell in self.cells if cell.finished)
        return [run.record for run in runs]

    def _provenance(self, lead: str, rules: Sequence[str]) -> list[str]:
        """A manuscript leaves the usual protocol to its paragraph."""
        records, is_brief = self._records(), self.scope.for_paper
        words = _BRIEF_RULES if is_brief else RULES
        found = [f"Selection rule: {' or '.join(words[name] for name in rules)}."]
        if epochs := self.scope.epochs:
            is_cut = any(record.shortened for record in records)
            found.insert(0, f"Training {'is cut to' if is_cut else 'takes'} {counted(epochs, 'epoch')}.")
        if not (self.seed_sets and lead):
            return found
        found.insert(0, f"{lead} {self._seeds_in_words()}.")
        if any(run.result.unknown_classes for cell in self.cells for run in cell.finished):
            found.insert(0, "Accuracy and calibration count only the test rows of known classes.")
        if not is_brief or len(set(map(_split_of, records))) > 1:
            found.append(f"Split: {splits_in_words(self.scope, records)}.")
        if is_brief:
            return found
        found += self._tuning(records)
        if any(record.protocol.calibrated for record in records):
            found.append("Calibrated rows fit their uncertainty and temperature on held-out training rows.")
        return found

    def _seeds_in_words(self) -> str:
        """If they differ, each set of seeds names its datasets."""
        (first, *others), labels = self.seed_sets, [name for on in self.seed_sets.values() for name in on]
        if len(set(labels)) < len(labels):
            return f"{' or '.join(map(seeds_in_words, self.seed_sets))}, depending on the entry"
        if others:
            return "; ".join(
                f"{seeds_in_words(seeds)} on {listed(map(self.scope.dataset_title, on))}"
                for seeds, on in self.seed_sets.items()
            )
        if self.scope.for_paper:
            return counted(len(first), "seed")
        if len(first) < len(SEEDS):
            return f"{seeds_in_words(first)}, fewer than the protocol's {len(SEEDS)}"
        return seeds_in_words(first)

    def _tuning(self, records: Sequence[Record]) -> list[str]:
        found = ["No row is tuned."]
        if trials := sorted({record.protocol.trials for record in records} - {0}):
            found = [
                f"Tuned rows had {' or '.join(map(str, trials))} trials for each seed, scored on held-out "
                "training rows; the others had none."
            ]
        return [*found, varying_defaults(self.scope, records)]

    def _data_notes(self) -> list[str]:
        """What was done to a user's own data, such as dropping samples."""
        own = [record.dataset for record in self._records() if record.dataset.name not in cards()]
        title = self.scope.dataset_title
        return list(dict.fromkeys(f"{title(d.name)}: {note.rstrip('.')}." for d in own for note in d.notes))


def average(entries: Sequence[Entry]) -> Entry:
    """The mean over datasets. It is blank unless every one has a current value, and competes if all do."""
    values = [entry.value for entry in entries if entry.value is not None and entry.is_current]
    if not entries or len(values) < len(entries):
        return Entry(BLANK)
    competes = all(entry.competes for entry in entries)
    return Entry(value=mean(values), digits=entries[0].digits, signed=entries[0].signed, competes=competes)


def legend(cells: Sequence[Entry], has_mean: bool) -> list[str]:
    notes = []
    if any(entry.text == BLANK for entry in cells):
        notes.append("A dash means that the method has no such value.")
    if has_mean and any(entry.value is None or not entry.is_current for entry in cells):
        notes.append("The mean is over the datasets with results, for rows that have all of them.")
    return notes


def varying_defaults(scope: Scope, records: Iterable[Record]) -> str:
    defaults = defaultdict(set)
    for record in records:
        for name, value in record.defaults.items():  # An older record may lack a setting.
            defaults[record.method.name, record.scenario, name].add(repr(value))
    varying = dict.fromkeys(method for (method, *_), seen in defaults.items() if len(seen) > 1)
    return f"The defaults of {listed(map(scope.method_title, varying))} vary by dataset." if varying else ""


def splits_in_words(scope: Scope, records: Iterable[Record]) -> str:
    """If they differ, each names its datasets."""
    datasets: dict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        datasets[_split_of(record)][scope.dataset_title(record.dataset.name)] = None
    if len(datasets) == 1:
        return next(iter(datasets))
    return "; ".join(f"{split}, on {listed(titles)}" for split, titles in sorted(datasets.items()))


def _split_of(record: Record) -> str:
    protocol = record.protocol
    if protocol.split == "given":
        return "as stored with the data"
    words = f"random {100 - 100 * TEST_FRACTION:.0f}/{100 * TEST_FRACTION:.0f} for each seed"
    if protocol.split == "kfold":
        words = f"{protocol.folds}-fold, with a seed's folds averaged first"
    return f"{words}, keeping groups whole" if record.dataset.grouped else words


def _transposed(grid: Sequence[Line]) -> list[Line]:
    return [list(line) for line in zip(*grid, strict=True)]


def _shared(entries: Line, movable: Collection[str]) -> list[str]:
    measured = [entry.marks for entry in entries if entry.is_measured] or [()]
    return [mark for mark in measured[0] if mark in movable and all(mark in marks for marks in measured)]


def _without(entries: Line, marks: Collection[str]) -> Line:
    if not marks:
        return list(entries)
    return [replace(entry, marks=tuple(m for m in entry.marks if m not in marks)) for entry in entries]


def _hoisted(entries: Line, label: int, movable: Collection[str]) -> Line:
    shared = _shared(entries, movable)
    result = _without(entries, shared)
    result[label] = result[label].marked(*shared)
    return result
