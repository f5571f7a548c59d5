"""MuData files: a matrix for each modality, and `obs`, the table that describes their samples."""

import warnings
from collections.abc import Set
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from benchmark._data.limits import Budget
from benchmark._data.names import key
from benchmark._data.readers.frames import raw_table
from benchmark._data.readers.hdf5 import measure_hdf5
from benchmark._data.readers.tabular import RawTable
from benchmark._data.readers.values import NamedMatrix, Unreadable, checked_sparse, optional_library, reading
from benchmark._errors import BenchError

_NO_MATRIX = Unreadable("has no X; put its features there, or leave it out with ignore = [...] in a card")


def read_h5mu(path: Path, budget: Budget, carded: Set[str]) -> tuple[dict[str, NamedMatrix], RawTable]:
    """The modalities by name, and `obs`. `carded` holds the keys of the columns that a card names."""
    mudata = optional_library("mudata", "mudata", path.name)
    # It warns of repeated names of features, and of changes to its own interface.
    with reading("a MuData file", path.name), warnings.catch_warnings(action="ignore"):
        measure_hdf5(path, budget)
        _check_names(path)
        stored = mudata.read_h5mu(path)
        matrices = {name: _matrix(modality) for name, modality in stored.mod.items()}
        if not matrices:
            raise BenchError("it has no modality; save it with one for each view")
        return matrices, raw_table(_obs(stored, carded), "obs", budget)


def _check_names(path: Path) -> None:
    """Before mudata reads the file, as it may fail on a name that repeats and not say why."""
    with h5py.File(path, "r", locking=False) as file:
        for name, modality in file["mod"].items():
            index = modality["obs"][modality["obs"].attrs["_index"]]
            samples = pd.Index((index["values"] if isinstance(index, h5py.Group) else index).asstr()[()])
            if samples.has_duplicates:
                raise BenchError(
                    f"{name} has the sample {samples[samples.duplicated()][0]!r} twice in obs_names; "
                    "give each sample its own name, the same in every modality"
                )


def _matrix(modality: Any) -> NamedMatrix:
    values = _NO_MATRIX if modality.X is None else checked_sparse(modality.X)
    return NamedMatrix(
        values, np.array(modality.obs_names, dtype=str), np.array(modality.var_names, dtype=str)
    )


def _obs(stored: Any, carded: Set[str]) -> pd.DataFrame:
    """A column that the modalities hold is one column if they agree, and otherwise `rna:x` and `atac:x`."""
    samples = pd.Index(np.concatenate([each.obs_names for each in stored.mod.values()])).unique()
    own = {
        (name, heading): column.astype(object).reindex(samples)
        for name, modality in stored.mod.items()
        for heading, column in modality.obs.items()
    }
    pulled = [f"{name}:{heading}" for name, heading in own]  # mudata may have copied them into its own obs.
    obs = stored.obs.drop(columns=pulled, errors="ignore").reindex(samples)
    for heading in dict.fromkeys(heading for _, heading in own):
        copies = pd.DataFrame({f"{name}:{h}": column for (name, h), column in own.items() if h == heading})
        agree = (copies.nunique(axis=1) <= 1).all()
        if agree and heading not in obs:
            obs[heading] = copies.bfill(axis=1).iloc[:, 0]
        for name in copies:
            if key(name) in carded or not (agree or heading in obs):
                obs[name] = copies[name]
    return obs.reset_index(names="id", allow_duplicates=True)
