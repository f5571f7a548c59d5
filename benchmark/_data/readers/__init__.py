"""Bytes to arrays and cells, by libraries. Each reader checks sizes before it allocates; none unpickles."""

from pathlib import Path

TEXT = tuple(f"{suffix}{gzip}" for gzip in ("", ".gz") for suffix in (".csv", ".tsv", ".tab", ".txt"))
WORKBOOKS = (".xlsx", ".xlsm")
HDF5 = (".h5", ".hdf5", ".hdf")
NUMPY = (".npy", ".npz")
PARQUET = (".parquet", ".pq")
MUDATA = ".h5mu"
SUFFIXES = (*TEXT, *WORKBOOKS, *PARQUET, *HDF5, *NUMPY, MUDATA, ".mat", ".zip")


def suffix_of(path: Path) -> str:
    """`.csv` or `.csv.gz`, in lower case."""
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else [path.suffix]).lower()


def is_folder(path: Path) -> bool:
    """Whether it is a folder of files. One called `x.parquet` is a single table, in parts."""
    return path.is_dir() and suffix_of(path) not in PARQUET


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]
