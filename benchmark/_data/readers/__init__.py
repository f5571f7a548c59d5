"""Bytes to arrays and cells, by libraries. Each reader checks sizes before it allocates; none unpickles."""

from pathlib import Path

TEXT = tuple(f"{suffix}{gzip}" for gzip in ("", ".gz") for suffix in (".csv", ".tsv", ".tab", ".txt"))
WORKBOOKS = (".xlsx", ".xlsm")
HDF5 = (".h5", ".hdf5", ".hdf")
NUMPY = (".npy", ".npz")
SUFFIXES = (*TEXT, *WORKBOOKS, *HDF5, *NUMPY, ".mat", ".zip")


def suffix_of(path: Path) -> str:
    """`.csv` or `.csv.gz`, in lower case."""
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else [path.suffix]).lower()


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]
