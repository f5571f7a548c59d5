"""MAT files of any version. The version is taken from the bytes, since a header's text can be wrong."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque

from benchmark._data.limits import Budget
from benchmark._data.readers.mat5_scan import scan
from benchmark._data.readers.values import MATLAB_OBJECT, cell, checked_sparse, flatten, reading
from benchmark._errors import BenchError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_IMPOSTORS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the data; fetch it with `git lfs pull`",
    b"<!doctype": "is a web page, not a MAT file; download the raw file",
    b"<html": "is a web page, not a MAT file; download the raw file",
    b"# created by octave": "is in Octave's text format; save it with `save -v7`",
}


def read_mat(path: Path, budget: Budget) -> dict[str, Any]:
    with reading("a MAT file"), path.open("rb") as file, warnings.catch_warnings():
        head = file.read(520)
        for start, problem in _IMPOSTORS.items():
            if head.lstrip().lower().startswith(start):
                raise BenchError(f"this {problem}")
        if _HDF5 in (head[:8], head[512:]):
            from benchmark._data.readers.hdf5 import read_hdf5

            return read_hdf5(path, budget)
        if 0 in head[:4]:  # Version 4, which has neither compression nor cells.
            for name, shape, kind in scipy.io.whosmat(file):
                budget.spend(0 if kind == "sparse" else math.prod(map(int, shape)), name)
        else:
            scan(file, budget)
        file.seek(0)
        warnings.simplefilter("ignore")
        # SciPy only warns when it drops a variable.
        warnings.filterwarnings("error", message='Unreadable variable|Duplicate variable name "(?!None)')
        stored = scipy.io.loadmat(file)
        return flatten({name: _plain(value) for name, value in stored.items() if not name.startswith("__")})


def _plain(value: Any) -> Any:
    if scipy.sparse.issparse(value):
        return checked_sparse(value)
    if not isinstance(value, np.ndarray) or isinstance(value, MatlabOpaque | MatlabObject | MatlabFunction):
        return MATLAB_OBJECT
    if value.dtype.names:
        fields = {name: [_plain(item) for item in value[name].ravel("F")] for name in value.dtype.names}
        return {
            name: items[0] if value.size == 1 else cell(items, value.shape) for name, items in fields.items()
        }
    if value.dtype == object:
        return cell([_plain(item) for item in value.ravel("F")], value.shape)
    return value
