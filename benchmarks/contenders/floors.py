"""Plain Parquet engines, which do a workload's I/O with no table logic and no merge."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.orc
import pyarrow.parquet as pq

from ..data.rows import BATCH_ROWS
from .filters import Filter, expression

# Paimon's default for data files.
_COMPRESSION: dict[str, Any] = {"compression": "zstd", "compression_level": 1}


class Floor(ABC):
    @abstractmethod
    def scan(self, file: Path) -> None:
        """Decodes the table's columns."""

    @abstractmethod
    def count(self, files: list[Path], columns: list[str], filter: Filter) -> int:
        """Decodes these columns of the rows that match."""

    @abstractmethod
    def write(self, batches: Sequence[pa.RecordBatch], file: Path) -> None: ...

    @abstractmethod
    def rewrite(self, file: Path, share: float, target: Path) -> None:
        """Decodes the whole file, and writes the given share of its rows."""


class PyArrow(Floor):
    def scan(self, file: Path) -> None:
        source = pq.ParquetFile(file, memory_map=True)
        for _ in source.iter_batches(BATCH_ROWS, columns=_table_columns(file), use_threads=False):
            pass

    def count(self, files: list[Path], columns: list[str], filter: Filter) -> int:
        return len(ds.dataset(files, format="parquet").to_table(columns, expression(filter)))

    def write(self, batches: Sequence[pa.RecordBatch], file: Path) -> None:
        self._write(pa.Table.from_batches(batches), file)

    def rewrite(self, file: Path, share: float, target: Path) -> None:
        table = pq.ParquetFile(file, memory_map=True).read(_table_columns(file), use_threads=False)
        self._write(table.slice(0, round(table.num_rows * share)), target)

    def _write(self, table: pa.Table, file: Path) -> None:
        pq.write_table(table, file, store_decimal_as_integer=True, **_COMPRESSION)


class Polars(Floor):
    def __init__(self) -> None:
        import polars  # The other contenders' processes do without it.

        self._polars: Any = polars

    def scan(self, file: Path) -> None:
        self._read(file)

    def count(self, files: list[Path], columns: list[str], filter: Filter) -> int:
        source = self._polars.scan_parquet(files).filter(expression(filter, self._polars.col))
        return len(source.select(columns).collect(engine="streaming"))

    def write(self, batches: Sequence[pa.RecordBatch], file: Path) -> None:
        frame = self._polars.from_arrow(pa.Table.from_batches(batches), rechunk=False)
        frame.write_parquet(file, **_COMPRESSION)

    def rewrite(self, file: Path, share: float, target: Path) -> None:
        frame = self._read(file)
        frame.head(round(frame.height * share)).write_parquet(target, **_COMPRESSION)

    def _read(self, file: Path) -> Any:
        return self._polars.read_parquet(file, columns=_table_columns(file))


def read_bytes(file: Path) -> None:
    """Copies a file into fresh buffers of 1 MiB."""
    with file.open("rb", buffering=0) as source:
        while os.read(source.fileno(), 1 << 20):
            pass


def decode_every_column(file: Path) -> None:
    """With pyarrow, of a Parquet or an ORC file."""
    if file.suffix == ".orc":
        pyarrow.orc.ORCFile(file).read()
    else:
        for _ in pq.ParquetFile(file).iter_batches(use_threads=False):
            pass


def _table_columns(file: Path) -> list[str]:
    """Leaves out _KEY_*, _SEQUENCE_NUMBER and _VALUE_KIND, which only a merge needs."""
    return [name for name in pq.read_schema(file).names if not name.startswith("_")]
