"""NumPy's NPY and NPZ files."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from benchmark._data.limits import OBJECT_COST, Budget
from benchmark._data.readers.values import Unreadable, checked_sparse, reading

PICKLED = Unreadable(
    "holds pickled Python objects, which are never loaded; save each view as its own array of numbers, "
    "and text with .astype(str)"
)


def read_npy(path: Path, budget: Budget) -> Any:
    with reading("an NPY file"), path.open("rb") as file:
        return _array(file, path.name, budget)


def read_npz(path: Path, budget: Budget) -> dict[str, Any]:
    """The archive's arrays by name. A file from `scipy.sparse.save_npz` gives its one matrix."""
    with reading("an NPZ file"), zipfile.ZipFile(path) as archive:
        arrays = {}
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    arrays[member.removesuffix(".npy")] = _array(file, member.removesuffix(".npy"), budget)
        if {"format", "shape", "data"} <= arrays.keys():
            import scipy.sparse

            return {path.stem: checked_sparse(scipy.sparse.load_npz(path))}
        return arrays


def _array(file: IO[bytes], name: str, budget: Budget) -> Any:
    version = npy.read_magic(file)
    shape, _, dtype = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        return PICKLED
    if min(shape, default=0) < 0:
        raise ValueError("an array has an impossible shape")
    cost = math.prod(shape) * max(math.ceil(dtype.itemsize / 8), 1) + OBJECT_COST
    budget.spend(cost, f"{name} ({' x '.join(map(str, shape))})")
    file.seek(0)
    values = npy.read_array(file, allow_pickle=False)
    if file.read(1):  # Reading to the end also makes a ZIP archive test its checksum.
        raise ValueError(f"{name} has more data than its header declares")
    if values.dtype.kind == "S":
        return np.strings.decode(values, "utf-8", "replace")
    if values.dtype.kind not in "biufcU":
        return Unreadable(f"holds values of type {values.dtype}; save plain numbers or text")
    return values
