"""Which files of a folder, or sheets of a workbook, are the views, and which the labels."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Part
from benchmark._data.infer import stored_split
from benchmark._data.infer.tables import hints
from benchmark._data.infer.tables.contents import Contents, NoVector
from benchmark._data.infer.tables.raw_columns import in_order, with_own_names
from benchmark._data.infer.tables.sheet import Sheet
from benchmark._data.infer.tables.single_table import part_from_table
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
    # A number that names a file, as `2` does `2_tr.csv`, means no column.
    layout = replace(
        layout, ignore=tuple(e for e in layout.ignore if not (e.isdecimal() and e in layout.matched))
    )
    semicolons = any(has_semicolons(file.path) for file in files.values() if file.suffix in TEXT)
    label_name = layout.label_column or layout.labels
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
            "or leave it out with ignore = [...] in a card. If the other files only list samples, "
            "replace them with a column called split that holds train and test"
        )
    if described := [file.place for name, file in files.items() if names.is_description(name)]:
        account.reading.append(f"descriptions, not views: {names.listing(described)}")
    bases = {names.key(base) for members in grouping.values() for base, f in members.items() if f.is_table}
    roles = _Roles(Contents(layout, account, expected, budget, semicolons, label_name, bases))
    return [
        roles.part(name, members, unsplit, {} if name else row_lists) for name, members in grouping.items()
    ]


class _Roles:
    """Gives the members of one part their roles."""

    def __init__(self, contents: Contents) -> None:
        self.read = contents
        self.layout, self.account, self.expected = contents.layout, contents.account, contents.expected
        self.viewed = [view.source or view.name for view in self.layout.views if view.source or not view.kind]
        self.trained_files: set[str] = set()

    @property
    def may_lack_views(self) -> bool:
        """New samples may, and so may the later parts of a split."""
        return bool(self.expected or self.read.trained)

    def part(self, name: str | None, files: Members, unsplit: Members, row_lists: Members) -> Part:
        layout, part = self.layout, Part(name)
        described = {base: file for base, file in {**unsplit, **files}.items() if names.is_description(base)}
        carded = [layout.labels, *self.viewed]
        rest = {base: f for base, f in files.items() if base not in described or _is_among(base, f, carded)}
        # A folder of pictures or sound often has no other table than this.
        rest = rest or {base: file for base, file in files.items() if names.key(base) == "metadata"}
        if len(rest) == 1 and (only := next(iter(rest.values()))).is_table and not self.is_one_view(*rest):
            table, trained = self.read.table(only), self.read.trained
            part = part_from_table(table, only.path.parent, layout, self.account, self.expected, trained)
            part.name, rest, tables = name, {}, []
        else:
            views = {base: rest.pop(base) for base, file in list(rest.items()) if self.is_view(base, file)}
            label_files = self.label_files(rest)
            if label_files and not self.expected:
                part.labels = self.read.labels(label_files[0], part)
                part.label_copies = [self.read.labels(file, Part()) for file in label_files[1:]]
            elif label_files and label_files[0].is_table and self.read.lacking_raw(part):
                self.read.sheet_of_labels(label_files[0], part)
            self.read_side_files(rest, part)
            rest |= views
            tables = self.read_views(rest, part)
            part.views = [self.read.with_listed_features(view, described) for view in part.views]
            part.views = in_order(with_own_names(part.views), layout)
        if not self.expected:
            hints.check_none_lists_features(tables, part)
            self.settle_labels(part, files, tables)
            self.settle_split(part, files, described | rest, row_lists)
        for sheet in tables:
            sheet.require_features(sheet.rest)
        if name == "train":
            self.read.trained, self.trained_files = part, {names.key(base) for base in files}
        return part

    def read_views(self, rest: Members, part: Part) -> list[Sheet]:
        """Take the views out of `rest`, and return the tables among them."""
        carded = [(view, self.file_of(view, rest)) for view in self.layout.views if not view.kind]
        every = [(ViewSpec(base or "view1"), file) for base, file in rest.items()]
        chosen = carded if self.layout.views else every
        tables = []
        for view, file in chosen:
            if not file:
                continue
            splits_before = len(part.splits)
            block, sheet = self.read.view(view, file, part)
            has_use = sheet and (sheet.has_raw or block.groups or len(part.splits) > splits_before)
            if sheet and has_use and not (sheet.rest or carded):
                part.groups += block.groups  # It holds no feature: only raw views, or how to split.
                continue
            part.views.append(block)
            if sheet:
                tables.append(sheet)
        for base, file in list(rest.items()):
            if any(file is used for _, used in chosen):
                del rest[base]
            elif self.layout.is_mask(base, file.place):
                part.masks.append(self.read.view(ViewSpec(base), file, part)[0])
            elif file.is_table and self.read.lacking_raw(part):
                self.read_raw_views(base, rest, part)
        for view in () if self.may_lack_views else self.read.lacking_raw(part):
            raise BenchError(f"no table has the column {view.column!r}, the card's {view.kind}; correct it")
        if not part.views:
            raise BenchError("found no file or sheet of features; put one per view beside the labels")
        return tables

    def read_raw_views(self, base: str, rest: Members, part: Part) -> None:
        """A table that a card does not list is read if it has the column of a raw view."""
        file, count = rest[base], len(part.views)
        tried = replace(part, views=[*part.views], label_copies=[], splits=[*part.splits])
        block, _ = self.read.view(ViewSpec(base), file, tried)
        if len(tried.views) > count:
            part.views, part.splits = tried.views, tried.splits
            part.label_copies += tried.label_copies
            part.groups += block.groups
            del rest[base]

    def is_one_view(self, base: str) -> bool:
        """Whether a lone file is one view of a model or of the training part, and no table of them all."""
        known = set(map(names.key, self.expected.names)) if self.expected else self.trained_files
        return len(known) > 1 and names.key(base) in known

    def is_view(self, base: str, file: Member) -> bool:
        """Whether a card or a model makes a view of a file whose name suggests another role."""
        layout = self.layout
        usual = (names.is_label, names.is_id, names.is_group, names.is_split)
        return (
            (any(test(base) for test in usual) or "label" in names.key(base))
            and _is_among(base, file, [*self.viewed, *(self.expected.names if self.expected else ())])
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
        reserved = [*self.viewed, self.layout.group, self.layout.split]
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
        """Take the files of IDs, groups and a split out of `rest`."""
        layout = self.layout
        groups = _pop(rest, layout.group, names.is_group) if layout.group else None
        split = _pop(rest, layout.split, names.is_split)
        ids = _pop(rest, layout.id if isinstance(layout.id, str) else None, _is_row_id)
        if ids and layout.id is not False:
            part.ids = self.read.vector(ids, part)
        for base, file in list(rest.items()):
            if names.is_group(base) or names.is_id(base):
                with suppress(NoVector):  # Then it is a view, such as `speaker.npy`.
                    column = self.read.vector(file, part, by_name_alone=True)
                    del rest[base]
                    if layout.group is None:
                        part.groups.append(column)
                    is_unique = len(np.unique(column.values)) == len(column.values)
                    if names.is_id(base) and is_unique and not ids and layout.id is None:
                        part.ids = part.ids or column
        if groups and not self.expected:
            part.groups.append(self.read.vector(groups, part))
        if split and not self.expected:
            try:
                part.splits.insert(0, self.read.vector(split, part))
            except NoVector:
                if not (split.is_table and part.labels):
                    raise
                self.read.about_samples(split, part)
                self.account.unread_splits.append(split.place)

    def file_of(self, view: ViewSpec, rest: Members) -> Member | None:
        wanted = view.source or view.name
        found = next((file for base, file in rest.items() if file.is_called(wanted, base)), None)
        if found or self.may_lack_views:
            return found
        raise BenchError(f"the card's view {wanted!r} is none of {_places(rest)}")

    def settle_labels(self, part: Part, files: Members, tables: list[Sheet]) -> None:
        if part.labels is None and part.label_copies:
            part.labels = max(part.label_copies, key=lambda copy: len(copy.values))
            part.label_copies.remove(part.labels)
        if (found := part.labels) is None:
            raise BenchError(
                f"found no labels among {_places(files)}; {hints.where_labels_may_be(part, tables)}"
            )
        # pandas heads an unnamed Series with `0`, which only the views' headers tell from a label.
        length = len(found.rows) - 1
        numbered = all(view.columns.automatic and len(view.rows) == length for view in part.views)
        if numbered and found.values[0] == "0" and found.rows.names is None:
            part.labels = found.take(np.arange(1, length + 1))
            part.label_copies = [
                copy.take(np.arange(len(copy.values))[-length:]) for copy in part.label_copies
            ]
            self.account.notes.append(
                f"took the first line of {found.place}, 0, for a header like the views'"
            )

    def settle_split(self, part: Part, files: Members, unused: Members, row_lists: Members) -> None:
        """Lists of rows, and tables that are no views, may still say how to split."""
        assert part.labels is not None
        if row_lists and not part.splits:
            lists = {side: self.read.vector(file, part) for side, file in row_lists.items()}
            part.splits = [stored_split.from_row_lists(lists, part.labels.rows, self.layout, self.account)]
        for base, file in unused.items():
            if file.is_table and not names.is_metadata(base):
                self.read.about_samples(file, part)
            if names.suggests_split(base):
                self.account.unread_splits.append(file.place)
        if self.layout.split and not part.splits:
            raise BenchError(
                f"the card's split, {self.layout.split!r}, is neither a file nor a column of {_places(files)}"
            )


def _places(files: Members) -> str:
    return names.listing(file.place for file in files.values())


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
