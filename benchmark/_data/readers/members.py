"""The files of a folder, the sheets of a workbook and the parts of a MuData file: tables and arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark._data import names
from benchmark._data.draft import Account
from benchmark._data.layout import Layout, TextFormat
from benchmark._data.limits import Budget
from benchmark._data.readers import (
    MUDATA,
    NUMPY,
    PARQUET,
    SUFFIXES,
    TEXT,
    WORKBOOKS,
    is_folder,
    stem_of,
    suffix_of,
)
from benchmark._data.readers.delimited import read_delimited
from benchmark._data.readers.npy import read_npy, read_npz
from benchmark._data.readers.parquet import read_parquet
from benchmark._data.readers.tabular import RawTable
from benchmark._data.readers.values import NamedMatrix
from benchmark._encode.items import kind_of
from benchmark._errors import BenchError

# Of two files with one name, the earlier kind is read.
_KINDS = (TEXT[:4] + NUMPY, TEXT[4:], WORKBOOKS, PARQUET, (MUDATA,))
_MAY_LIST_ROWS = ("", ".json", ".yaml", ".yml", ".pkl", ".pickle", ".pt", ".mat", ".h5", ".lst", ".list")
_KIND_NAMES = "CSV, TSV, XLSX, Parquet, NPY or MuData"


@dataclass(frozen=True, eq=False)
class Member:
    place: str  # As a message or a card calls it: `train/audio.csv`, or a sheet's name.
    path: Path
    sheet: RawTable | None = None
    matrix: NamedMatrix | None = None

    @property
    def suffix(self) -> str:
        return "" if self.sheet or self.matrix else suffix_of(self.path)

    @property
    def is_table(self) -> bool:
        return not self.matrix and self.suffix not in NUMPY

    def is_called(self, name: str, base: str) -> bool:
        """A card may call `audio_tr.csv` by that name, or `audio`, or `audio.csv`."""
        own = (base, base + self.suffix, self.path.name, stem_of(self.path)) if self.suffix else (base,)
        return names.key(Path(name).name) in map(names.key, (*own, Path(self.place).name))

    def grid(
        self, form: TextFormat, budget: Budget, account: Account, beside_semicolons: bool = False
    ) -> RawTable:
        if self.suffix in WORKBOOKS:
            sheets = list(sheets_of(self.path, Layout(), budget, account).values())
            if len(sheets) > 1:
                raise BenchError(f"{self.place} has {len(sheets)} sheets, not one view; give its own path")
            return sheets[0].grid(form, budget, account)
        if self.suffix in PARQUET:
            return read_parquet(self.path, self.place, budget)
        if self.sheet:
            skipped = form.skip_lines or -1  # The header of a frame is line 0.
            records = [record for record in self.sheet.records if record.line > skipped]
            return RawTable(records, [line for line in self.sheet.gaps if line > skipped])
        grid = read_delimited(self.path, self.place, form, budget, beside_semicolons)
        if grid.guessed_encoding:
            account.notes.append(
                f"{self.place} is not UTF-8, so its code page was guessed: {grid.guessed_encoding}. "
                'If names look wrong, encoding = "..." in a card overrides it'
            )
        return grid

    def array(self, budget: Budget) -> Any:
        if self.matrix:
            return self.matrix.values
        try:
            if self.suffix == ".npy":
                return read_npy(self.path, budget)
            arrays = read_npz(self.path, budget)
        except BenchError as error:
            raise BenchError(f"{self.place}: {error}") from None
        if len(arrays) != 1:
            raise BenchError(f"{self.place} holds {len(arrays)} arrays, not one view; give its own path")
        return next(iter(arrays.values()))


def sheets_of(path: Path, layout: Layout, budget: Budget, account: Account) -> dict[str, Member]:
    from benchmark._data.readers.workbook import read_workbook

    grids = {name: grid for name, grid in read_workbook(path, budget).items() if not layout.ignores(name)}
    if hidden := [name for name, grid in grids.items() if grid is None]:
        account.notes.append(
            f"{path.name}: left out the hidden sheet {names.listing(hidden)}; unhide it to use it"
        )
    if not any(grids.values()):
        raise BenchError(f"{path.name} has no sheet with data; save the data in it")
    return {name.strip(): Member(name, path, grid) for name, grid in grids.items() if grid}


def is_about_samples(workbook: Path, samples: int) -> bool:
    """Whether just one sheet has about as many rows or columns as there are samples."""
    from benchmark._data.readers.workbook import read_workbook

    def fits(sheet: RawTable) -> bool:
        sides = len(sheet.records), max(record.filled for record in sheet.records)
        return any(samples / 2 <= length <= 2 * samples for length in sides)

    return sum(fits(sheet) for sheet in read_workbook(workbook, Budget()).values() if sheet) == 1


def files_of(folder: Path, layout: Layout, account: Account) -> dict[str, Member]:
    """The files by name without suffix, with those in `train/` and `test/` as `train/audio`."""
    inner = [path for path in folder.iterdir() if path.is_dir() and names.part_named(path.name)]
    listed = [path for parent in (folder, *inner) for path in parent.iterdir() if not is_folder(path)]
    carded = [view.source for view in layout.views] + [layout.labels, layout.group, layout.split]
    listed += [folder / name for name in carded if name and (folder / name).is_file()]
    files: dict[str, Member] = {}
    unread = [
        path
        for path in sorted(folder.iterdir())
        if is_folder(path)
        and path not in inner
        and names.suggests_split(path.name)
        and not layout.ignores(path.name)
    ]
    for path in sorted(set(listed), key=lambda path: (names.natural(stem_of(path)), _kind(path), str(path))):
        parent = f"{path.parent.name}/" if path.parent != folder else ""
        name = parent + stem_of(path).strip()
        spellings = (name, names.split_part(name)[0], path.name)
        if path.name.startswith((".", "~$")) or any(map(layout.ignores, spellings)):
            continue
        if path.parent in inner:
            name = f"{names.part_named(path.parent.name)}/{stem_of(path).strip()}"
        twin = next(
            (file.path for known, file in files.items() if names.fold(known) == names.fold(name)), None
        )
        if _kind(path) == len(_KINDS) or (twin and _kind(twin) < _kind(path)):
            if suffix_of(path) not in (".toml", ".md", ".py", "") and not kind_of(path.name):
                unread.append(path)
        elif not (path.is_file() or path.is_dir()):
            raise BenchError(f"{path.name} is not a regular file, or links to none; replace or remove it")
        elif twin:
            raise BenchError(
                f"{twin.name} and {path.name} are the same view; remove one, "
                f'or say ignore = ["{path.name}"] in a card'
            )
        else:
            files[name] = Member(parent + path.name, path)
    if not files:
        whole = names.listing(path.name for path in unread if suffix_of(path) in SUFFIXES)
        hint = f"to use one of {whole}, give its own path" if whole else "put one per view in it"
        if not whole and any(kind_of(path.name) for path in (*folder.iterdir(), *folder.glob("*/*"))):
            hint = "list its pictures or sound files in a table, with a column of paths and a column label"
        raise BenchError(f"the folder has no {_KIND_NAMES} files; {hint}")
    account.unread_splits += [
        path.name
        for path in unread
        if suffix_of(path) in _MAY_LIST_ROWS and names.suggests_split(stem_of(path))
    ]
    if unread:
        shown = names.listing(path.name for path in unread)
        account.notes.append(f"not read, being a second copy or no {_KIND_NAMES} file: {shown}")
    return files


def _kind(path: Path) -> int:
    return next((i for i, suffixes in enumerate(_KINDS) if suffix_of(path) in suffixes), len(_KINDS))
