"""Reading a file or folder of any supported kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark._data.dataset import DataOptions, Dataset, Unlabelled
from benchmark._data.draft import Account, Part
from benchmark._data.infer.assemble import assemble
from benchmark._data.infer.prediction import assemble_unlabelled
from benchmark._data.infer.variables import parts_from_variables
from benchmark._data.layout import Expected, Layout
from benchmark._data.limits import Budget
from benchmark._data.readers import TABLE_SUFFIXES
from benchmark._data.readers.npy import read_npy, read_npz
from benchmark._errors import BenchError

SUFFIXES = (".mat", ".npz", ".npy", *TABLE_SUFFIXES)


def read_dataset(path: Path, layout: Layout, options: DataOptions) -> Dataset:
    account = Account(reading=[f"read from {path}"])
    with _naming(path):
        return assemble(_parts(path, layout, account, None), layout, options, account)


def read_unlabelled(path: Path, layout: Layout, options: DataOptions, expected: Expected) -> Unlabelled:
    account = Account()
    with _naming(path):
        return assemble_unlabelled(_parts(path, layout, account, expected), expected, options, account)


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
    budget = Budget()
    suffix = path.suffix.lower()
    if path.is_dir():
        from benchmark._data.infer.folders import parts_from_folder

        return parts_from_folder(path, layout, account, expected, budget)
    if not path.is_file():
        raise BenchError("not a regular file; save the data to a file first")
    if suffix in TABLE_SUFFIXES:
        from benchmark._data.infer.columns import part_from_table
        from benchmark._data.infer.tables import read_table

        table = read_table(path, path.name, layout.text_format(path.name), budget)
        return [part_from_table(table, layout, account, expected)]
    if suffix == ".mat":
        from benchmark._data.readers.mat import read_mat

        variables = read_mat(path, budget)
    elif suffix == ".npz":
        variables = read_npz(path, budget)
    elif suffix == ".npy":
        variables = {"X": read_npy(path, budget)}
    else:
        raise BenchError(
            f"cannot read {suffix or 'such'} files; save the data as MAT, NPZ, CSV or TSV, "
            "or give a folder or a TOML card"
        )
    return parts_from_variables(variables, layout, account, expected)
