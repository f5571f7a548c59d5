"""Reading a file or folder of any supported kind."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from glob import escape
from pathlib import Path
from typing import TypeVar

from benchmark._data import names
from benchmark._data.dataset import DataOptions, Dataset, Unlabelled
from benchmark._data.draft import Account, Part
from benchmark._data.infer.arrays.parts import parts_from_variables
from benchmark._data.infer.assemble import assemble
from benchmark._data.infer.prediction import assemble_unlabelled
from benchmark._data.layout import Expected, Layout, ViewSpec, raw_views
from benchmark._data.limits import Budget
from benchmark._data.readers import HDF5, MUDATA, PARQUET, TEXT, WORKBOOKS, is_folder, stem_of, suffix_of
from benchmark._data.readers.frames import FRAME_FORMAT
from benchmark._data.readers.members import Member, files_of, is_about_samples, sheets_of
from benchmark._data.readers.npy import read_npy, read_npz
from benchmark._errors import BenchError

Loaded = TypeVar("Loaded", Dataset, Unlabelled)


def read_dataset(path: Path, layout: Layout, options: DataOptions) -> Dataset:
    def read(path: Path, layout: Layout) -> Dataset:
        account = Account(reading=[f"read from {path}"])
        return assemble(_parts(path, layout, account, None), layout, options, account)

    return unzipping(path, lambda inner: _read(inner, layout, read))


def read_unlabelled(path: Path, layout: Layout, options: DataOptions, expected: Expected) -> Unlabelled:
    def read(path: Path, layout: Layout) -> Unlabelled:
        account = Account()
        parts = _parts(path, layout, account, expected)
        return assemble_unlabelled(parts, expected, layout, options, account)

    return unzipping(path, lambda inner: _read(inner, layout, read))


def unzipping(path: Path, read: Callable[[Path], Loaded]) -> Loaded:
    """Call `read` with the path, or with what it holds if it is an archive. No temporary path is told."""
    if suffix_of(path) != ".zip" or not path.is_file():
        return read(path)
    from benchmark._data.readers.archive import content_of, left_in, unpack

    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        with _naming(path):
            unpack(path, Path(folder))
            inner = content_of(Path(folder))
        try:
            loaded = read(inner)
        except BenchError as error:
            raise BenchError(str(error).replace(folder, str(path))) from None
    if isinstance(loaded, Dataset) and loaded.raw:
        loaded = replace(loaded, raw=left_in(path, Path(folder), loaded.raw))  # type: ignore[call-arg]
    return replace(loaded, reading=tuple(line.replace(folder, str(path)) for line in loaded.reading))


def _read(path: Path, layout: Layout, read: Callable[[Path, Layout], Loaded]) -> Loaded:
    """People keep workbooks of all sorts beside their tables. One that is no view must not stop them."""
    with _naming(path):
        try:
            return read(path, layout)
        except BenchError as error:
            if is_folder(path) and (loaded := _without_workbooks(path, layout, read, str(error))):
                return loaded
            raise


def _without_workbooks(
    folder: Path, layout: Layout, read: Callable[[Path, Layout], Loaded], problem: str
) -> Loaded | None:
    """The folder without the workbooks that the `problem` names, if none could be a view or hold groups."""
    workbooks = [file for file in sorted(folder.iterdir()) if suffix_of(file) in WORKBOOKS]
    named: list[Path] = [file for file in workbooks if file.name in problem and not layout.ignores(file.name)]
    if not named:
        return None
    without = replace(layout, ignore=(*layout.ignore, *(escape(file.name) for file in named)))
    try:
        loaded: Loaded = _read(folder, without, read)
    except BenchError:
        return None
    if any(is_about_samples(file, len(loaded.views[0])) for file in named):
        return None
    note = f"left out {names.listing(file.name for file in named)}, which is no view: {problem}"
    return replace(loaded, notes=(*loaded.notes, note))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        message = str(error)
        if message.startswith((f"{path.name},", f"{path.name}:", f"{path.name} ")) and path.is_file():
            raise BenchError(f"{path}{message.removeprefix(path.name)}") from None
        raise BenchError(f"{path}: {message}") from None
    except OSError as error:
        raise BenchError(f"{error.filename or path}: {error.strerror or error}") from None
    except MemoryError:
        raise BenchError(
            f"{path}: too large for this machine's memory; use fewer features or samples"
        ) from None


def _parts(path: Path, layout: Layout, account: Account, expected: Expected | None) -> list[Part]:
    budget, suffix = Budget(), suffix_of(path)
    if not (path.is_dir() or path.is_file()):
        raise BenchError("not a regular file; save the data to a file first")
    if path.is_dir() or suffix in (*TEXT, *WORKBOOKS, *PARQUET, MUDATA):
        return _tables(path, layout, account, expected, budget)
    if any(view.kind for view in layout.views):
        raise BenchError(
            "the card's image, audio and text name columns, so its path must be a table or a folder"
        )
    if suffix == ".mat":
        from benchmark._data.readers.mat import read_mat

        variables = read_mat(path, budget)
    elif suffix in HDF5:
        from benchmark._data.readers.hdf5 import read_hdf5

        variables = read_hdf5(path, budget)
    elif suffix == ".npz":
        variables = read_npz(path, budget)
    elif suffix == ".npy":
        variables = {"X": read_npy(path, budget)}
    else:
        packed = suffix.endswith((".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z", ".rar"))
        fix = "unpack it first" if packed else "save the data as CSV, XLSX, Parquet, MAT, NPZ, HDF5 or MuData"
        raise BenchError(f"cannot read {suffix or 'such'} files; {fix}")
    return parts_from_variables(variables, layout, account, expected)


def _tables(
    path: Path, layout: Layout, account: Account, expected: Expected | None, budget: Budget
) -> list[Part]:
    from benchmark._data.infer.tables.cells import table_from
    from benchmark._data.infer.tables.folders import parts_from_members
    from benchmark._data.infer.tables.single_table import part_from_table

    if is_folder(path):
        members = files_of(path, layout, account)
    elif suffix_of(path) in WORKBOOKS:
        members = sheets_of(path, layout, budget, account)
    else:
        members = {stem_of(path): Member(path.name, path)}
        if beside := _files_beside(path, layout):
            members |= {file.name: Member(name, file) for name, file in beside.items()}
            layout = replace(layout, views=tuple(_placed(view, path, beside) for view in layout.views))
    typed = {member.place: FRAME_FORMAT for member in members.values() if member.suffix in PARQUET}
    layout = replace(layout, files={**layout.files, **typed})
    if any(member.suffix == MUDATA for member in members.values()):
        from benchmark._data.infer.tables.modalities import parts_with_mudata

        return parts_with_mudata(members, layout, account, expected, budget)
    if is_folder(path) or len(members) > 1:
        return parts_from_members(members, layout, account, expected, budget)
    (only,) = members.values()
    form = layout.text_format(only.place)
    table = table_from(
        only.grid(form, budget, account), only.place, form, raw=raw_views(layout, expected) or ()
    )
    return [part_from_table(table, path.parent, layout, account, expected)]


def _files_beside(table: Path, layout: Layout) -> dict[str, Path]:
    """The files that a card's views come from, although its path is one table."""
    named = {view.source: table.parent / view.source for view in layout.views if view.source}
    return {
        name: file for name, file in named.items() if suffix_of(file) and file.is_file() and file != table
    }


def _placed(view: ViewSpec, table: Path, beside: dict[str, Path]) -> ViewSpec:
    if view.source in beside or view.source == table.name:
        return view
    prefix = () if view.kind else (f"{view.source or view.name}*",)
    return replace(view, source=table.name, columns=view.columns or prefix)
