"""Which files of a folder, or sheets of a workbook, are the views, and which the labels."""

import re
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer import hints, labels, stored_split
from benchmark._data.infer.arrays import array_block, array_labels, is_vector
from benchmark._data.infer.columns import Sheet, upright
from benchmark._data.infer.single_table import part_from_table
from benchmark._data.infer.tables import table_from
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.limits import Budget
from benchmark._data.readers import TEXT, stem_of
from benchmark._data.readers.delimited import has_semicolons
from benchmark._data.readers.members import Member
from benchmark._errors import BenchError

Members = dict[str, Member]  # By name, without a suffix.


def parts_from_members(
    files: Members, layout: Layout, account: Account, expected: Expected | None, budget: Budget
) -> list[Part]:
    # A number that names a file, as `2` does `2_tr.csv`, means no column.
    layout = replace(
        layout, ignore=tuple(e for e in layout.ignore if not (e.isdecimal() and e in layout.matched))
    )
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


class _NoVector(BenchError):
    """A file has more than one value for each sample."""


class _Reader:
    def __init__(
        self, files: Members, layout: Layout, account: Account, expected: Expected | None, budget: Budget
    ):
        self.layout, self.account, self.expected, self.budget = layout, account, expected, budget
        self.semicolons = any(has_semicolons(file.path) for file in files.values() if file.suffix in TEXT)
        self.is_parted = False
        self.label_name = layout.label_column or layout.labels  # Of a column of labels inside the views.

    def part(self, name: str | None, files: Members, unsplit: Members, row_lists: Members) -> Part:
        layout, self.is_parted = self.layout, name is not None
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
            if not file:
                continue
            before = part.split
            block, sheet = self.view(view, file, part, lists)
            if sheet and not (sheet.rest or chosen) and (block.groups or part.split is not before):
                part.groups += block.groups  # It holds no feature, and only says how to split.
                continue
            part.views.append(block)
            tables += [sheet] if sheet else []
        unused = {base: f for base, f in rest.items() if chosen and all(f is not used for _, used in chosen)}
        for base, file in unused.items():
            if layout.is_mask(base, file.place):
                part.masks.append(self.view(ViewSpec(base), file, part, lists)[0])
        if not part.views:
            raise BenchError("found no file or sheet of features; put one per view beside the labels")
        if not self.expected:
            hints.check_none_lists_features(tables, part)
            self.complete(part, files, tables, row_lists)
            for base, file in (lists | unused).items():
                if file.is_table and not names.is_metadata(base):
                    self.read_about_samples(file, part)
            if layout.split and part.split is None:
                contents = names.listing(file.place for file in files.values())
                raise BenchError(
                    f"the card's split, {layout.split!r}, is neither a file nor a column of {contents}"
                )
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
        groups = _pop(rest, layout.group, names.is_group) if layout.group else None
        split = _pop(rest, layout.split, names.is_split)
        ids = _pop(rest, layout.id if isinstance(layout.id, str) else None, _is_row_id)
        if ids and layout.id is not False:
            part.ids = self.vector(ids)
        for base, file in list(rest.items()):
            if names.is_group(base) or names.is_id(base):
                with suppress(_NoVector):  # Then it is a view, such as `speaker.npy`.
                    column = self.vector(file)
                    del rest[base]
                    if layout.group is None:
                        part.groups.append(column)
                    is_unique = len(np.unique(column.values)) == len(column.values)
                    if names.is_id(base) and is_unique and not ids and layout.id is None:
                        part.ids = part.ids or column
        if groups and not self.expected:
            part.groups.append(self.vector(groups))
        if split and not self.expected:
            part.split = self.vector(split)

    def read_about_samples(self, file: Member, part: Part) -> None:
        """A table that is no view, such as `metadata.csv`, may still hold the groups or the split."""
        assert part.labels is not None
        samples, form = part.labels.rows, self.layout.text_format(file.place)
        known = _ids(samples)
        try:
            table = table_from(file.grid(form, Budget(), Account()), file.place, form, known)
            sheet = Sheet(table, self.layout, Account())
            sheet.take_ids(known)
        except BenchError:
            return  # Prose, or anything else that is no table.
        if known & _ids(sheet.rows) or len(sheet.rows) == len(samples):
            splits = sheet.pop_splits(by_number=False)
            if part.split is None and not self.is_parted:
                part.split = stored_split.one_of(splits, self.layout, self.account)
            part.groups += sheet.take_groups(by_number=False)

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
        name = names.split_part(stem_of(Path(file.place)))[0] if self.is_parted else stem_of(Path(file.place))
        if not file.is_table:
            values = file.array(self.budget)
            if not is_vector(values):
                raise _NoVector(f"{file.place} must have one value per sample; if it is a view, rename it")
            return Column.plain(file.place, values, name)
        sheet = Sheet(self.table(file, holds_labels=True), replace(self.layout, group=None), self.account)
        if len(sheet.rest) > 1:
            sheet.take_ids(features={sheet.rest[-1]})
        if len(sheet.rest) != 1:
            raise _NoVector(
                f"{file.place} must have one column, or an ID and one, but {sheet.contents()}; "
                "if it is a view, rename it"
            )
        return replace(sheet.pop(sheet.rest[0]), place=file.place, name=name)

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
        if (named := sheet.named(layout.label_column)) is not None and sheet.headings:
            self.label_name = sheet.headings[named]
        if len(sheet.rest) > 1:  # A lone column is the labels, even if it is called `group`.
            part.split = sheet.take_split()
        part.groups = sheet.take_groups(
            features={j for j in sheet.rest if j == named or len(sheet.rest) == 1}
        )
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
        return replace(found, place=file.place)

    def view(self, view: ViewSpec, file: Member, part: Part, lists: Members) -> tuple[Block, Sheet | None]:
        is_file_name = view.name == view.source == file.path.name
        name = view.name[: len(view.name) - len(file.suffix)] if is_file_name else view.name
        samples_in, sheet = view.samples_in or self.layout.samples_in, None
        if file.is_table:
            sheet = self.view_sheet(file, part, samples_in)
            groups = tuple(sheet.take_groups(not (part.labels and part.groups), sheet.listed(view.columns)))
            sheet.leave_out_remarks()
            block = replace(sheet.table.take_columns(sheet.rest), name=name, rows=sheet.rows, groups=groups)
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
        known = _ids(anchor)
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
        splits = sheet.pop_splits(by_number=not (part.labels and part.split))
        if not (self.expected or part.split):
            part.split = stored_split.one_of(splits, layout, self.account)
        return sheet

    def complete(self, part: Part, files: Members, tables: list[Sheet], row_lists: Members) -> None:
        """Check that every role has been filled."""
        contents = names.listing(file.place for file in files.values())
        if part.labels is None and part.label_copies:
            part.labels = max(part.label_copies, key=lambda copy: len(copy.values))
            part.label_copies.remove(part.labels)
        if part.labels is None:
            raise BenchError(f"found no labels among {contents}; {hints.where_labels_may_be(part, tables)}")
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


def _ids(rows: Axis | None) -> frozenset[str]:
    return frozenset(() if rows is None or rows.names is None or rows.automatic else rows.names.tolist())


def _is_row_id(base: str) -> bool:
    return names.is_id(base) and not names.is_group(base)


def _is_like_labels(base: str, beside_carded: bool) -> bool:
    """`y.csv` may be a view, unless a card had to say that the labels are elsewhere."""
    is_short = beside_carded and names.key(base) in ("y", "gt")
    return (
        is_short or "label" in names.key(base) or names.is_label_column(base) or names.is_other_labels(base)
    )


def _is_among(base: str, file: Member, carded: Sequence[str | Literal[False] | None]) -> bool:
    return any(name and file.is_called(name, base) for name in carded)


def _pop(rest: Members, named: str | None, usual: Callable[[str], bool]) -> Member | None:
    found = (base for base, file in rest.items() if (file.is_called(named, base) if named else usual(base)))
    base = next(found, None)
    return None if base is None else rest.pop(base)
