"""Parquet tables: one file, or a folder of parts."""

from pathlib import Path
from typing import Any

from benchmark._data.limits import Budget, check_expansion
from benchmark._data.readers.frames import raw_table
from benchmark._data.readers.tabular import CELL_COST, LINE_COST, RawTable
from benchmark._data.readers.values import optional_library, reading


def read_parquet(path: Path, place: str, budget: Budget) -> RawTable:
    parquet = optional_library("pyarrow.parquet", "parquet", place)
    with reading("a Parquet table", place):
        texts: set[str] = set()
        for part in parquet.ParquetDataset(path).fragments:
            _charge(part.metadata, Path(part.path).stat().st_size, place, budget)
            texts.update(leaf.path for leaf in part.metadata.schema if leaf.physical_type == "BYTE_ARRAY")
        # As dictionaries, texts that repeat take no more room than in the file.
        table = parquet.read_table(path, read_dictionary=list(texts), page_checksum_verification=True)
        frame = table.flatten().to_pandas(integer_object_nulls=True)
        if (table.schema.pandas_metadata or {}).get("index_columns"):
            names = ["" if name is None else name for name in frame.index.names]
            frame = frame.reset_index(names=names, allow_duplicates=True)
        return raw_table(frame, place, budget)


def _charge(metadata: Any, packed: int, place: str, budget: Budget) -> None:
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(j) for group in groups for j in range(group.num_columns)]
    unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_expansion(unpacked, packed, place)
    cells = sum(chunk.num_values for chunk in chunks)
    budget.spend(unpacked // 8 + CELL_COST * cells + LINE_COST * metadata.num_rows, place)
