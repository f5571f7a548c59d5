"""Reading one file or sheet in the role that `folders` gave it."""

import re
from collections.abc import Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Block, Column, Part
from benchmark._data.infer import labels, stored_split
from benchmark._data.infer.arrays.labelling import array_labels
from benchmark._data.infer.arrays.variable import array_block, is_vector
from benchmark._data.infer.tables import roles
from benchmark._data.infer.tables.cells import table_from
from benchmark._data.infer.tables.ids import ids_of, take_ids
from benchmark._data.infer.tables.raw_columns import is_copy, raw_wanted, take_raw_and_ids
from benchmark._data.infer.tables.sheet import Sheet
from benchmark._data.infer.tables.turning import upright
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.limits import Budget
from benchmark._data.readers import stem_of
from benchmark._data.readers.members import Member
from benchmark._errors import BenchError


class NoVector(BenchError):
    """A file does not hold just one value for each sample."""


@dataclass
class Contents:
    layout: Layout
    account: Account
    expected: Expected | None
    budget: Budget
    semicolons: bool  # Some table of the folder has them, so a comma may be a decimal mark.
    label_name: str | None  # Of a column of labels inside the views.
    bases: Set[str]  # The keys of the tables' names, without their parts.
    trained: Part | None = None  # The first part of a split, once it has been read.

    def table(
        self, file: Member, ids: Set[str] = frozenset(), holds_labels: bool = False, is_view: bool = False
    ) -> Block:
        form = self.layout.text_format(file.place)
        grid = file.grid(form, self.budget, self.account, is_view and self.semicolons)
        raw = raw_wanted(self.layout, self.expected, self.trained) or ()
        return table_from(grid, file.place, form, ids, holds_labels, raw)

    def vector(self, file: Member, part: Part, by_name_alone: bool = False) -> Column:
        """A file of IDs, groups or sides of a split.

        If it is taken `by_name_alone`, its headings may still show that it is a table about patients.
        """
        stem = stem_of(Path(file.place))
        name = names.split_part(stem)[0] if part.name else stem
        if not file.is_table:
            values = file.array(self.budget)
            if not is_vector(values):
                raise NoVector(f"{file.place} must have one value per sample; if it is a view, rename it")
            return Column.plain(file.place, values, name)
        sheet = Sheet(self.table(file, holds_labels=True), replace(self.layout, group=None), self.account)
        width = len(sheet.rest) - len(sheet.find(names.is_row_counter))
        people = sheet.find(names.is_group)
        if len(sheet.rest) > 1:
            sheet.kept = {sheet.rest[-1]}
            take_ids(sheet)
        # Groups in any other column would be lost.
        has_others = any(j not in sheet.rest and (by_name_alone or not sheet.is_unique(j)) for j in people)
        if (
            len(sheet.rest) != 1
            or width > 2
            or (has_others and not (by_name_alone and sheet.rest[0] in people))
        ):
            raise NoVector(
                f"{file.place} must have one column, or an ID and one, but {sheet.contents()}; "
                "if it is a view, rename it, and if it describes the samples, call it metadata"
            )
        return replace(sheet.pop(sheet.rest[0]), place=file.place, name=name)

    def sheet_of_labels(self, file: Member, part: Part) -> Sheet:
        sheet = Sheet(self.table(file, holds_labels=True), self.layout, self.account, self.expected)
        self._take_raw_and_ids(sheet, file, part, frozenset())
        return sheet

    def lacking_raw(self, part: Part) -> list[ViewSpec]:
        found = {view.name for view in part.views if view.raw}
        wanted = raw_wanted(self.layout, self.expected, self.trained)
        return [view for view in wanted or () if view.name not in found]

    def _take_raw_and_ids(self, sheet: Sheet, file: Member, part: Part, known: Set[str]) -> None:
        """The table's raw views go into `part`, but for paths that another table has listed already."""
        stem = stem_of(Path(file.place))
        base = (names.split_part(stem)[0] if part.name else "") or stem
        every = raw_wanted(self.layout, self.expected, self.trained)

        def is_here(view: ViewSpec) -> bool:
            """Two tables may head their columns alike. Then a view that is named after one is in that one."""
            is_shared = [other.column for other in every or ()].count(view.column) > 1
            home = view.source or (view.name if is_shared and names.key(view.name) in self.bases else None)
            return not home or file.is_called(home, base)

        wanted = None if every is None else list(filter(is_here, self.lacking_raw(part)))
        found = take_raw_and_ids(sheet, file.path.parent, wanted, known)
        if every is None:
            found = [view for view in found if not any(is_copy(view, v, self.account) for v in part.views)]
            if len(found) == 1 and not sheet.rest:
                found = [replace(found[0], name=base)]
        part.views += found

    def labels(self, file: Member, part: Part) -> Column:
        """The labels. The file's groups and split go into `part`."""
        if not file.is_table:
            return array_labels(file.place, file.array(self.budget))
        layout = self.layout
        sheet = self.sheet_of_labels(file, part)
        if len(sheet.rest) == 2 and sheet.rows.names is None and sheet.is_unique(first := sheet.rest[0]):
            carded = (sheet.named(layout.group), sheet.named(layout.label_column))
            if not sheet.has_fractions(first) and first not in carded:
                ids = np.array(sheet.cells(sheet.rest.pop(0)), dtype=str)
                sheet.rows = sheet.rows if layout.id is False else replace(sheet.rows, names=ids)
        if (named := sheet.named(layout.label_column)) is not None and sheet.headings:
            self.label_name = sheet.headings[named]
        if len(sheet.rest) > 1:
            part.splits += stored_split.one_of(roles.take_splits(sheet), layout, self.account)
        # A lone column is the labels, even if it is called `group`.
        sheet.kept = {j for j in sheet.rest if j == named or len(sheet.rest) == 1}
        part.groups += roles.take_groups(sheet)
        found = roles.take_labels(sheet, layout.label_column)
        if found is None and len(sheet.rest) == 1:
            found = sheet.pop(sheet.rest[0])
        elif found is None and sheet.rest and not any(map(sheet.is_text, sheet.rest)):
            found = roles.take_one_hot(sheet, sheet.rest)
        if found is None:
            raise roles.no_labels(sheet, "label_column")
        part.groups += roles.unnamed_groups(sheet)
        return replace(found, place=file.place)

    def about_samples(self, file: Member, part: Part) -> None:
        """A table that is no view, such as `metadata.csv`, may still hold the groups or the split."""
        assert part.labels is not None
        samples, form = part.labels.rows, self.layout.text_format(file.place)
        known, grid = ids_of(samples), None
        try:
            grid = file.grid(form, Budget(), Account())
            sheet = Sheet(table_from(grid, file.place, form, known), self.layout, Account())
            take_ids(sheet, known)
        except BenchError:
            headings = grid.records[0].cells.tolist() if grid and grid.records else []
            if len(headings) > 1 and any(names.is_group(h) or names.is_split(h) for h in headings):
                raise
            return  # Prose, or anything else that is no table.
        splits = roles.take_splits(sheet, by_number=False)
        groups = roles.take_groups(sheet, by_number=False)
        if known & ids_of(sheet.rows) or len(sheet.rows) == len(samples):
            if not (part.splits or part.name):
                part.splits = stored_split.one_of(splits, self.layout, self.account)
            part.groups += groups
            if len(sheet.rows) >= len(samples):
                part.groups += roles.unnamed_groups(sheet)
            return
        self.account.unread_splits += [column.place for column in splits]
        if not (part.name or part.groups or any(view.groups for view in part.views)):
            # A later check says why their rows do not match.
            part.groups += [
                c for c in groups if names.is_group(c.name) and len(set(c.values)) < len(c.values)
            ]

    def view(self, view: ViewSpec, file: Member, part: Part) -> tuple[Block, Sheet | None]:
        """The view, and its table if it has one. The table's labels and split go into `part`."""
        is_file_name = view.name == view.source == file.path.name
        name = view.name[: len(view.name) - len(file.suffix)] if is_file_name else view.name
        samples_in, sheet = view.samples_in or self.layout.samples_in, None
        if file.is_table:
            sheet = self._view_sheet(view, file, part, samples_in)
            groups = roles.take_groups(sheet, by_number=not (part.labels and part.groups))
            groups += roles.unnamed_groups(sheet)
            sheet.leave_out_remarks()
            block = sheet.table.take_columns(sheet.rest)
            block = replace(block, name=name, rows=sheet.rows, groups=tuple(groups))
        else:
            block = array_block(name, file.place, file.array(self.budget))
        return replace(block, pick=view.columns, samples_in=block.samples_in or samples_in), sheet

    def _view_sheet(self, view: ViewSpec, file: Member, part: Part, samples_in: str | None) -> Sheet:
        layout = self.layout
        known = ids_of(part.labels.rows if part.labels else part.views[0].rows if part.views else None)
        table = self.table(file, known, is_view=True)
        # A number in a card counts the columns of the file of labels, if there is one.
        table = upright(table, self.label_name, known, samples_in, by_number=part.labels is None)
        sheet = Sheet(table, layout, self.account, self.expected)
        sheet.keep(view.columns)
        self._take_raw_and_ids(sheet, file, part, known)
        named = sheet.named(self.label_name, by_number=False)
        if named is None and (j := sheet.named(layout.label_column or layout.labels)) is not None:
            repeats = part.labels and labels.same_classes(table.values[:, j], part.labels.values)
            named = j if repeats or (part.labels is None and not sheet.is_feature(j)) else None
        for j in [named] if named is not None else sheet.find_role(names.is_label_column):
            part.label_copies.append(sheet.pop(j))
        sheet.leave_out(sheet.find_role(names.is_other_labels), "it is named like labels")
        splits = roles.take_splits(sheet, by_number=not (part.labels and part.splits))
        if not self.expected:
            part.splits += stored_split.one_of(splits, layout, self.account)
        return sheet

    def with_listed_features(self, view: Block, descriptions: dict[str, Member]) -> Block:
        """`1_featname.csv` names the features of the view `1`, or of the one that `1_tr.csv` holds."""
        stem = stem_of(Path(view.place))
        own = [names.key(name) for name in (view.name, stem, names.split_part(stem)[0]) if name]
        for base, file in descriptions.items():
            owner = re.sub(r"feat(ure)?s?names?|col(umn)?s?names?", "", names.key(base))
            if owner in own and owner != names.key(base) and file.is_table:
                rows = file.grid(self.layout.text_format(file.place), self.budget, self.account).records
                features = rows[0].cells.tolist() if len(rows) == 1 else [row.cells[-1] for row in rows]
                view = replace(view, listed_features=tuple(features))
        return view
