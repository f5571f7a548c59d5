"""A folder with one file per view, and one of labels."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Block, Column, Part
from benchmark._data.infer.columns import Sheet, part_from_table, upright
from benchmark._data.infer.stored_split import group_by_part
from benchmark._data.infer.tables import read_list, read_table
from benchmark._data.infer.variables import array_block, array_labels
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.limits import Budget
from benchmark._data.readers import TABLE_SUFFIXES
from benchmark._data.readers.npy import read_npy, read_npz
from benchmark._errors import BenchError

_SUFFIXES = (*TABLE_SUFFIXES, ".npy", ".npz")


def parts_from_folder(
    folder: Path, layout: Layout, account: Account, expected: Expected | None, budget: Budget
) -> list[Part]:
    files = _data_files(folder, layout, account)
    grouping = {
        part: {base: files[name] for base, name in members.items()}
        for part, members in group_by_part(files).items()
    }
    unsplit = grouping.pop(None) if len(grouping) > 1 else {}
    if not layout.views and (whole := [p.name for base, p in unsplit.items() if not _is_metadata(base)]):
        raise BenchError(
            f"{names.listing(whole)} has no train and test parts, unlike the other files; split it likewise, "
            "or leave it out with ignore = [...] in a card"
        )
    if described := [path.name for name, path in files.items() if _is_metadata(name)]:
        account.reading.append(f"descriptions, not views: {names.listing(described)}")
    reader = _Reader(folder, files, layout, account, expected, budget)
    return [reader.part(name, members, unsplit) for name, members in grouping.items()]


def _data_files(folder: Path, layout: Layout, account: Account) -> dict[str, Path]:
    """The files by name without suffix, with those in `train/` and `test/` as `train/audio`."""
    inner = [path for path in folder.iterdir() if path.is_dir() and names.part_named(path.name)]
    listed = [path for parent in (folder, *inner) for path in parent.iterdir() if not path.is_dir()]
    carded = [view.source for view in layout.views] + [layout.labels, layout.group, layout.split]
    listed += [folder / name for name in carded if name and (folder / name).is_file()]
    files: dict[str, Path] = {}
    unread = []
    for path in sorted(set(listed), key=lambda path: (names.natural(path.stem), str(path))):
        name = (f"{path.parent.name}/" if path.parent != folder else "") + path.stem.strip()
        base = names.split_part(name)[0]
        if path.name.startswith((".", "~$")) or any(map(layout.ignores, (name, base, path.name))):
            continue
        if path.suffix.lower() not in _SUFFIXES:
            unread += [path.name] if path.suffix.lower() not in (".toml", ".md", ".py", "") else []
        elif not path.is_file():
            raise BenchError(f"{path.name} is not a regular file, or links to none; replace or remove it")
        elif twin := next(
            (other for known, other in files.items() if names.fold(known) == names.fold(name)), None
        ):
            raise BenchError(
                f"{twin.name} and {path.name} are the same view; remove one, "
                f'or say ignore = ["{path.name}"] in a card'
            )
        else:
            files[name] = path
    if not files:
        hint = (
            f"; to use one of {names.listing(unread)}, give its own path"
            if unread
            else "; put one per view in it"
        )
        raise BenchError(f"the folder has no CSV, TSV or NPY files{hint}")
    if unread:
        account.notes.append(f"not read, being neither CSV, TSV nor NPY: {names.listing(unread)}")
    return files


def _is_metadata(name: str) -> bool:
    return names.is_metadata(name) or names.key(name) in ("classes", "metadata", "notes", "description")


class _Reader:
    def __init__(
        self,
        folder: Path,
        files: dict[str, Path],
        layout: Layout,
        account: Account,
        expected: Expected | None,
        budget: Budget,
    ) -> None:
        self.folder, self.layout, self.account, self.expected, self.budget = (
            folder,
            layout,
            account,
            expected,
            budget,
        )
        self.semicolons = any(_has_semicolon(path) for path in files.values() if _is_table(path))

    def part(self, name: str | None, files: dict[str, Path], unsplit: dict[str, Path]) -> Part:
        layout = self.layout
        lists = {base: path for base, path in {**unsplit, **files}.items() if _is_metadata(base)}
        rest = {
            base: path for base, path in files.items() if base not in lists or self.is_on_card(base, path)
        }
        if len(rest) == 1 and _is_table(only := next(iter(rest.values()))):
            return replace(part_from_table(self.table(only), layout, self.account, self.expected), name=name)
        part = Part(name)
        label_file = self.label_file(rest)
        side_files = {
            "ids": _pop(rest, layout.id if isinstance(layout.id, str) else None, names.is_id),
            "groups": _pop(rest, layout.group, names.is_group),
            "split": _pop(rest, layout.split, names.is_split),
        }
        if label_file and not self.expected:
            self.read_labels(label_file, part)
        if side_files["groups"] and not layout.group:
            unused = side_files.pop("groups")
            self.account.notes.append(
                f'{unused and unused.name} is not used; say group = "..." in a card to use it'
            )
        for role, path in side_files.items():
            if path and (layout.id is not False if role == "ids" else not self.expected):
                setattr(part, role, self.vector(path))
        chosen = [(view, self.file_of(view, rest)) for view in layout.views]
        for view, path in chosen or [(ViewSpec(base or "view1"), path) for base, path in rest.items()]:
            part.views.append(self.view(view, path, part, lists))
        if not part.views:
            raise BenchError("the folder has no file of features; put one per view beside the labels")
        if not self.expected:
            self.complete(part, files)
        return part

    def is_on_card(self, base: str, path: Path) -> bool:
        carded = [self.layout.labels, *(view.source or view.name for view in self.layout.views)]
        return any(name and _is_called(name, base, path) for name in carded)

    def label_file(self, rest: dict[str, Path]) -> Path | None:
        if self.layout.labels:
            return _pop(rest, self.layout.labels, names.is_label)
        found = [base for base in rest if names.key(base) in ("label", "labels")]
        found = found or [base for base in rest if names.is_label(base)]
        found = found or [base for base in rest if "label" in names.key(base)]
        if len(found) > 1:
            raise BenchError(
                f"{names.listing(rest[base].name for base in found)} could each be the labels; "
                "choose in a card: "
                'labels = "...", and ignore = [...] the others'
            )
        label_file = rest.pop(found[0]) if found else None
        if others := [base for base in rest if names.is_label_column(base) or "label" in names.key(base)]:
            shown = names.listing(rest.pop(base).name for base in others)
            self.account.notes.append(f"left out {shown}: it is named like the labels")
        return label_file

    def file_of(self, view: ViewSpec, rest: dict[str, Path]) -> Path:
        wanted = view.source or view.name
        for base, path in rest.items():
            if _is_called(wanted, base, path):
                return path
        raise BenchError(
            f"the card's view {wanted!r} is none of {names.listing(path.name for path in rest.values())}"
        )

    def place(self, path: Path) -> str:
        return path.name if path.parent == self.folder else f"{path.parent.name}/{path.name}"

    def table(self, path: Path, **hints: Any) -> Block:
        place = self.place(path)
        return read_table(path, place, self.layout.text_format(place), self.budget, **hints)

    def array(self, path: Path) -> Any:
        try:
            if path.suffix.lower() == ".npy":
                return read_npy(path, self.budget)
            arrays = read_npz(path, self.budget)
        except BenchError as error:
            raise BenchError(f"{self.place(path)}: {error}") from None
        if len(arrays) != 1:
            raise BenchError(
                f"{self.place(path)} holds {len(arrays)} arrays, not one view; give its own path"
            )
        return next(iter(arrays.values()))

    def vector(self, path: Path) -> Column:
        """A file of IDs, groups or sides of a split."""
        if not _is_table(path):
            return array_labels(self.place(path), self.array(path))
        sheet = Sheet(self.table(path, holds_labels=True), replace(self.layout, group=None), self.account)
        if len(sheet.rest) > 1:
            sheet.take_ids(features={sheet.rest[-1]})
        if len(sheet.rest) != 1:
            raise BenchError(f"{self.place(path)} must have one column, or an ID and one; {sheet.contents()}")
        return replace(sheet.pop(sheet.rest[0]), place=self.place(path))

    def read_labels(self, path: Path, part: Part) -> None:
        if not _is_table(path):
            part.labels = array_labels(self.place(path), self.array(path))
            return
        layout = self.layout
        sheet = Sheet(self.table(path, holds_labels=True), layout, self.account)
        sheet.take_ids()
        if len(sheet.rest) == 2 and sheet.rows.names is None and sheet.is_unique(sheet.rest[0]):
            first = sheet.rest[0]
            if not (
                sheet.has_fractions(first)
                or first in (sheet.named(layout.group), sheet.named(layout.label_column))
            ):
                ids = np.array(sheet.cells(sheet.rest.pop(0)), dtype=str)
                sheet.rows = sheet.rows if layout.id is False else replace(sheet.rows, names=ids)
        part.groups = sheet.take(sheet.named(layout.group))
        part.split = sheet.take_split()
        part.labels = sheet.take_labels(layout.label_column)
        if part.labels is None and len(sheet.rest) == 1:
            part.labels = sheet.take(sheet.rest[0])
        elif part.labels is None and sheet.rest and not any(map(sheet.is_text, sheet.rest)):
            part.labels = sheet.take_one_hot(sheet.rest)
        if part.labels is None:
            raise BenchError(
                f"{self.place(path)} has no column called label ({sheet.contents()}); rename the column, "
                "or name "
                'it in a card: label_column = "..."'
            )
        part.labels = replace(part.labels, place=self.place(path))
        sheet.leave_out(sheet.find(names.is_group), 'to keep its groups whole, say group = "..." in a card')

    def view(self, view: ViewSpec, path: Path, part: Part, lists: dict[str, Path]) -> Block:
        name = Path(view.name).stem if view.name == view.source and view.name == path.name else view.name
        samples_in = view.samples_in or self.layout.samples_in
        if _is_table(path):
            block = self.table_view(name, path, part, samples_in)
        else:
            block = replace(array_block(name, self.place(path), self.array(path)), samples_in=samples_in)
        for base, listed in lists.items():
            owner = re.sub(r"feat(ure)?s?names?|col(umn)?s?names?", "", names.key(base))
            if owner == names.key(name) != names.key(base) and _is_table(listed):
                features = read_list(
                    listed, self.place(listed), self.layout.text_format(listed.name), self.budget
                )
                block = replace(block, listed_features=tuple(features))
        return replace(block, pick=view.columns)

    def table_view(self, name: str, path: Path, part: Part, samples_in: str | None) -> Block:
        layout = self.layout
        anchor = part.labels.rows if part.labels else part.views[0].rows if part.views else None
        known = frozenset(
            () if anchor is None or anchor.names is None or anchor.automatic else anchor.names.tolist()
        )
        table = upright(self.table(path, ids=known, beside_semicolons=self.semicolons), layout)
        sheet = Sheet(table, layout, self.account)
        sheet.take_ids(known)
        named = sheet.named(layout.label_column or layout.labels)
        for j in [named] if named is not None else sheet.find(names.is_label_column):
            part.label_copies.append(sheet.pop(j))
        groups, split = sheet.take(sheet.named(layout.group)), sheet.take_split()
        part.groups, part.split = part.groups or groups, part.split or split
        sheet.leave_out(sheet.find(names.is_group), 'to keep its groups whole, say group = "..." in a card')
        sheet.leave_out_remarks()
        return replace(sheet.block(name, sheet.rest), samples_in=table.samples_in or samples_in)

    def complete(self, part: Part, files: dict[str, Path]) -> None:
        """Check that every role has been filled."""
        contents = names.listing(self.place(path) for path in files.values())
        if part.labels is None and part.label_copies:
            part.labels = part.label_copies.pop(0)
        if part.labels is None:
            raise BenchError(
                f"found no labels among {contents}; call their file labels.csv, or name it in a card: "
                'labels = "..."'
            )
        for key, name, found in (
            ("group", self.layout.group, part.groups),
            ("split", self.layout.split, part.split),
        ):
            if name and found is None:
                raise BenchError(f"the card's {key}, {name!r}, is neither a file nor a column of {contents}")
        labels = part.labels
        # pandas heads an unnamed Series with `0`, which only the views' headers tell from a label.
        numbered = [
            view for view in part.views if view.columns.automatic and len(view.rows) == len(labels.rows) - 1
        ]
        if len(numbered) == len(part.views) and labels.values[0] == "0" and labels.rows.names is None:
            part.labels = replace(labels, values=labels.values[1:], rows=labels.rows.take(slice(1, None)))
            self.account.notes.append(
                f"took the first line of {labels.place}, 0, for a header like the views'"
            )


def _pop(rest: dict[str, Path], named: str | None, usual: Callable[[str], bool]) -> Path | None:
    found = (base for base, path in rest.items() if (_is_called(named, base, path) if named else usual(base)))
    base = next(found, None)
    return None if base is None else rest.pop(base)


def _is_called(name: str, base: str, path: Path) -> bool:
    """A card may call `audio_tr.csv` by that name, or `audio`, or `audio.csv`."""
    return names.key(Path(name).name) in map(names.key, (base, base + path.suffix, path.name, path.stem))


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def _has_semicolon(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(1 << 14).count(b";") > 3
