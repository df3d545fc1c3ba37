"""A checksum of rows that ignores their order, their batching and their Arrow encoding."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa


class Digest(NamedTuple):
    """The checksum is 0 where only the rows are counted."""

    rows: int
    checksum: int = 0


def digest(chunks: Iterable[pa.RecordBatch | pa.Table]) -> Digest:
    """Sums a hash of each whole row. The hash is stable within one version of polars."""
    import polars as pl  # Timed processes load it only after their timings.

    rows = checksum = 0
    for chunk in chunks:
        if chunk.num_rows:
            frame = pl.DataFrame(_without_dictionaries(chunk))
            hashes = frame.select(pl.all().to_physical()).hash_rows(seed=1).to_numpy()
            rows += chunk.num_rows
            checksum += int(hashes.sum(dtype=np.uint64))
    return Digest(rows, checksum % 2**64)


def count(chunks: Iterable[pa.RecordBatch | pa.Table]) -> int:
    return sum(chunk.num_rows for chunk in chunks)


def _without_dictionaries(chunk: pa.RecordBatch | pa.Table) -> pa.Table:
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in chunk.columns
    ]
    return pa.table(columns, names=chunk.schema.names)
