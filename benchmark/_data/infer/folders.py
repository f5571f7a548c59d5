"""Which files of a folder, or sheets of a workbook, are the views, and which the labels."""

import re
from collections.abc import Callable, Set
from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Block, Column, Part
from benchmark._data.infer import labels, stored_split
from benchmark._data.infer.arrays import array_block, array_labels
from benchmark._data.infer.columns import Sheet, upright
from benchmark._data.infer.single_table import part_from_table
from benchmark._data.infer.tables import table_from
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.limits import Budget
from benchmark._data.readers import TEXT
from benchmark._data.readers.delimited import has_semicolons
from benchmark._data.readers.members import Member
from benchmark._errors import BenchError

Members = dict[str, Member]  # By name, without a suffix.


def parts_from_members(
    files: Members, layout: Layout, account: Account, expected: Expected | None, budget: Budget
) -> list[Part]:
    reader = _Reader(files, layout, account, expected, budget)
    row_lists = {part: files[name] for part, name in stored_split.row_lists(files).items()}
    files = {name: file for name, file in files.items() if file not in row_lists.values()}
    grouping = {
        part: {base: files[name] for base, name in members.items()}
        for part, members in stored_split.group_by_part(files).items()
    }
    unsplit = grouping.pop(None) if len(grouping) > 1 else {}
    if not layout.views and (
        whole := [f.place for base, f in unsplit.items() if not names.is_description(base)]
    ):
        raise BenchError(
            f"{names.listing(whole)} has no train and test parts, unlike the other files; split it likewise, "
            "or leave it out with ignore = [...] in a card"
        )
    if described := [file.place for name, file in files.items() if names.is_description(name)]:
        account.reading.append(f"descriptions, not views: {names.listing(described)}")
    return [
        reader.part(name, members, unsplit, {} if name else row_lists) for name, members in grouping.items()
    ]


class _Reader:
    def __init__(
        self, files: Members, layout: Layout, account: Account, expected: Expected | None, budget: Budget
    ):
        self.layout, self.account, self.expected, self.budget = layout, account, expected, budget
        self.semicolons = any(has_semicolons(file.path) for file in files.values() if file.suffix in TEXT)
        self.label_name = layout.label_column or layout.labels  # Of a column of labels inside the views.

    def part(self, name: str | None, files: Members, unsplit: Members, row_lists: Members) -> Part:
        layout = self.layout
        lists = {base: file for base, file in {**unsplit, **files}.items() if names.is_description(base)}
        viewed = [view.source or view.name for view in layout.views]
        rest = {b: f for b, f in files.items() if b not in lists or _is_among(b, f, [layout.labels, *viewed])}
        if len(rest) == 1 and (only := next(iter(rest.values()))).is_table and not self.is_one_view(*rest):
            return replace(part_from_table(self.table(only), layout, self.account, self.expected), name=name)
        views = {
            base: rest.pop(base) for base, file in list(rest.items()) if self.is_view(base, file, viewed)
        }
        part = Part(name)
        label_files = self.label_files(rest)
        if label_files and not self.expected:
            part.labels = self.read_labels(label_files[0], part)
            part.label_copies = [self.read_labels(file, Part()) for file in label_files[1:]]
        self.read_side_files(rest, part)
        rest |= views
        chosen = [(view, self.file_of(view, rest)) for view in layout.views]
        tables = []
        for view, file in chosen or [(ViewSpec(base or "view1"), file) for base, file in rest.items()]:
            if file:
                block, sheet = self.view(view, file, part, lists)
                part.views.append(block)
                tables += [sheet] if sheet else []
        for base, file in rest.items() if chosen else ():
            if layout.is_mask(base, file.place) and all(file is not used for _, used in chosen):
                part.masks.append(self.view(ViewSpec(base), file, part, lists)[0])
        if not part.views:
            raise BenchError("found no file or sheet of features; put one per view beside the labels")
        if not self.expected:
            self.complete(part, files, tables, row_lists)
        for sheet in tables:
            sheet.require_features(sheet.rest)
        return part

    def is_one_view(self, base: str) -> bool:
        """Whether a lone file is one of a model's several views, rather than a table of all."""
        known = [names.key(name) for name in self.expected.names] if self.expected else []
        return len(known) > 1 and names.key(base) in known

    def is_view(self, base: str, file: Member, viewed: list[str]) -> bool:
        """Whether a card or a model makes a view of a file whose name suggests another role."""
        layout = self.layout
        usual = (names.is_label, names.is_id, names.is_group, names.is_split)
        return (
            (any(test(base) for test in usual) or "label" in names.key(base))
            and _is_among(base, file, [*viewed, *(self.expected.names if self.expected else ())])
            and not _is_among(base, file, [layout.labels, layout.group, layout.split])
        )

    def label_files(self, rest: Members) -> list[Member]:
        """The labels, and any copies of them."""
        if named := self.layout.labels:
            found = [base for base, file in rest.items() if file.is_called(named, base)][:1]
            if not found:
                return []
        else:
            found = [base for base in rest if names.key(base) in ("label", "labels")]
            found = found or [base for base in rest if names.is_label(base)]
            found = found or [base for base in rest if "label" in names.key(base)]
        files = [rest.pop(base) for base in found]
        viewed = [view.source or view.name for view in self.layout.views]
        reserved = [*viewed, self.layout.group, self.layout.split]
        others = [
            base
            for base, file in rest.items()
            if _is_like_labels(base, bool(named)) and not _is_among(base, file, reserved)
        ]
        if others and (files or self.expected):
            self.account.notes.append(
                f"left out {names.listing(rest.pop(base).place for base in others)}, named like labels; "
                'in a card, labels = "..." chooses the labels and views = [...] the views'
            )
        return files

    def read_side_files(self, rest: Members, part: Part) -> None:
        layout = self.layout
        ids = _pop(rest, layout.id if isinstance(layout.id, str) else None, names.is_id)
        groups, split = _pop(rest, layout.group, names.is_group), _pop(rest, layout.split, names.is_split)
        if ids and layout.id is not False:
            part.ids = self.vector(ids)
        if groups and not layout.group:
            self.account.notes.append(
                f'{groups.place} is not used; in a card, group = "..." makes it the groups, '
                "and views = [...] a view"
            )
        elif groups and not self.expected:
            part.groups = self.vector(groups)
        if split and not self.expected:
            part.split = self.vector(split)

    def file_of(self, view: ViewSpec, rest: Members) -> Member | None:
        wanted = view.source or view.name
        found = next((file for base, file in rest.items() if file.is_called(wanted, base)), None)
        if found or self.expected:  # New samples may lack a view.
            return found
        raise BenchError(
            f"the card's view {wanted!r} is none of {names.listing(f.place for f in rest.values())}"
        )

    def table(
        self, file: Member, ids: Set[str] = frozenset(), holds_labels: bool = False, is_view: bool = False
    ) -> Block:
        form = self.layout.text_format(file.place)
        grid = file.grid(form, self.budget, self.account, is_view and self.semicolons)
        return table_from(grid, file.place, form, ids, holds_labels)

    def vector(self, file: Member) -> Column:
        """A file of IDs, groups or sides of a split."""
        if not file.is_table:
            return array_labels(file.place, file.array(self.budget))
        sheet = Sheet(self.table(file, holds_labels=True), replace(self.layout, group=None), self.account)
        if len(sheet.rest) > 1:
            sheet.take_ids(features={sheet.rest[-1]})
        if len(sheet.rest) != 1:
            raise BenchError(
                f"{file.place} must have one column, or an ID and one, but {sheet.contents()}; "
                "if it is a view, rename it"
            )
        return replace(sheet.pop(sheet.rest[0]), place=file.place)

    def read_labels(self, file: Member, part: Part) -> Column:
        if not file.is_table:
            return array_labels(file.place, file.array(self.budget))
        layout = self.layout
        sheet = Sheet(self.table(file, holds_labels=True), layout, self.account)
        sheet.take_ids()
        if len(sheet.rest) == 2 and sheet.rows.names is None and sheet.is_unique(first := sheet.rest[0]):
            carded = (sheet.named(layout.group), sheet.named(layout.label_column))
            if not sheet.has_fractions(first) and first not in carded:
                ids = np.array(sheet.cells(sheet.rest.pop(0)), dtype=str)
                sheet.rows = sheet.rows if layout.id is False else replace(sheet.rows, names=ids)
        part.groups = sheet.take(sheet.named(layout.group))
        part.split = sheet.take_split()
        if (named := sheet.named(layout.label_column)) is not None and sheet.headings:
            self.label_name = sheet.headings[named]
        found = sheet.take_labels(layout.label_column)
        if found is None and len(sheet.rest) == 1:
            found = sheet.take(sheet.rest[0])
        elif found is None and sheet.rest and not any(map(sheet.is_text, sheet.rest)):
            found = sheet.take_one_hot(sheet.rest)
        if found is None:
            raise BenchError(
                f"{file.place} has no column called label ({sheet.contents()}); rename the column, "
                'or name it in a card: label_column = "..."'
            )
        sheet.leave_out_groups()
        return replace(found, place=file.place)

    def view(self, view: ViewSpec, file: Member, part: Part, lists: Members) -> tuple[Block, Sheet | None]:
        is_file_name = view.name == view.source == file.path.name
        name = view.name[: len(view.name) - len(file.suffix)] if is_file_name else view.name
        samples_in, sheet = view.samples_in or self.layout.samples_in, None
        if file.is_table:
            sheet = self.view_sheet(file, part, samples_in)
            block = replace(sheet.table.take_columns(sheet.rest), name=name, rows=sheet.rows)
        else:
            block = array_block(name, file.place, file.array(self.budget))
        for base, listed in lists.items():
            owner = re.sub(r"feat(ure)?s?names?|col(umn)?s?names?", "", names.key(base))
            if owner == names.key(name) != names.key(base) and listed.is_table:
                rows = listed.grid(self.layout.text_format(listed.place), self.budget, self.account).records
                features = rows[0].cells.tolist() if len(rows) == 1 else [row.cells[-1] for row in rows]
                block = replace(block, listed_features=tuple(features))
        return replace(block, pick=view.columns, samples_in=block.samples_in or samples_in), sheet

    def view_sheet(self, file: Member, part: Part, samples_in: str | None) -> Sheet:
        layout = self.layout
        anchor = part.labels.rows if part.labels else part.views[0].rows if part.views else None
        known = frozenset(
            () if anchor is None or anchor.names is None or anchor.automatic else anchor.names.tolist()
        )
        # A number in a card counts the columns of the file of labels, if there is one.
        counts_here = part.labels is None
        table = upright(
            self.table(file, known, is_view=True), self.label_name, known, samples_in, counts_here
        )
        sheet = Sheet(table, layout, self.account, self.expected)
        sheet.take_ids(known)
        named = sheet.named(self.label_name, by_number=False)
        if named is None and (j := sheet.named(layout.label_column or layout.labels)) is not None:
            repeats = part.labels and labels.same_classes(table.values[:, j], part.labels.values)
            named = j if repeats or (part.labels is None and not sheet.is_feature(j)) else None
        for j in [named] if named is not None else sheet.find_role(names.is_label_column):
            part.label_copies.append(sheet.pop(j))
        sheet.leave_out(sheet.find_role(names.is_other_labels), "it is named like labels")
        groups = sheet.take(sheet.named(layout.group, by_number=not (part.labels and part.groups)))
        split = sheet.take_split(by_number=not (part.labels and part.split))
        part.groups, part.split = part.groups or groups, part.split or split
        sheet.leave_out_groups()
        sheet.leave_out_remarks()
        return sheet

    def complete(self, part: Part, files: Members, tables: list[Sheet], row_lists: Members) -> None:
        """Check that every role has been filled."""
        contents = names.listing(file.place for file in files.values())
        if part.labels is None and part.label_copies:
            part.labels = max(part.label_copies, key=lambda copy: len(copy.values))
            part.label_copies.remove(part.labels)
        if part.labels is None:
            raise BenchError(f"found no labels among {contents}; {_where_labels_may_be(part, tables)}")
        found = part.labels
        # pandas heads an unnamed Series with `0`, which only the views' headers tell from a label.
        numbered = all(
            view.columns.automatic and len(view.rows) == len(found.rows) - 1 for view in part.views
        )
        if numbered and found.values[0] == "0" and found.rows.names is None:
            part.labels = found.take(np.arange(1, len(found.values)))
            part.label_copies = [
                c.take(np.arange(len(c.values))[-len(part.labels.values) :]) for c in part.label_copies
            ]
            self.account.notes.append(
                f"took the first line of {found.place}, 0, for a header like the views'"
            )
        if row_lists and not part.split:
            lists = {side: self.vector(file) for side, file in row_lists.items()}
            part.split = stored_split.from_row_lists(lists, part.labels.rows, self.layout, self.account)
        for key, name, column in (
            ("group", self.layout.group, part.groups),
            ("split", self.layout.split, part.split),
        ):
            if name and column is None:
                raise BenchError(f"the card's {key}, {name!r}, is neither a file nor a column of {contents}")


def _where_labels_may_be(part: Part, tables: list[Sheet]) -> str:
    narrow = min(part.views, key=lambda view: len(view.columns))
    columns = [name for sheet in tables for name in sheet.could_be_labels()]
    if not len(narrow.columns) or (len(narrow.columns) == 1 and len(columns) == len(set(columns))):
        return f'if they are in {narrow.place}, say in a card: labels = "{narrow.place}"'
    if columns:
        likely = max(columns, key=columns.count)
        return f'if {likely} holds them, say in a card: label_column = "{likely}"'
    return 'call their file labels.csv, or name it in a card: labels = "..."'


def _is_like_labels(base: str, beside_carded: bool) -> bool:
    """`y.csv` may be a view, unless a card had to say that the labels are elsewhere."""
    is_short = beside_carded and names.key(base) in ("y", "gt")
    return (
        is_short or "label" in names.key(base) or names.is_label_column(base) or names.is_other_labels(base)
    )


def _is_among(base: str, file: Member, carded: list[str | None] | list[str]) -> bool:
    return any(name and file.is_called(name, base) for name in carded)


def _pop(rest: Members, named: str | None, usual: Callable[[str], bool]) -> Member | None:
    found = (base for base, file in rest.items() if (file.is_called(named, base) if named else usual(base)))
    base = next(found, None)
    return None if base is None else rest.pop(base)
