"""Rows by primary key."""

from collections.abc import Mapping, Sequence
from ctypes import c_size_t
from typing import Any

import pyarrow as pa

from .arrow import exported, produce_schema, produce_typed_batch
from .native import Handle, texts
from .table import Table


class Lookup(Handle):
    KIND = "lookup"

    def __init__(self, table: Table, columns: Sequence[str] | None = None) -> None:
        names = (None, c_size_t(0)) if columns is None else texts(columns)
        self.open_with("lookup_new", table, None, *names)
        self._schema = produce_schema("lookup_export_schema", self)
        self._columns = range(len(self._schema) - 1)

    def get(self, keys: pa.RecordBatch) -> pa.RecordBatch:
        """A row for each key, and a last column `_FOUND`."""
        return produce_typed_batch(self._schema, "lookup_get", self, *exported(keys))

    def row(self, key: Mapping[str, Any]) -> pa.RecordBatch:
        """The key's row, or no row."""
        columns = [pa.array([value]) for value in key.values()]
        answer = self.get(pa.RecordBatch.from_arrays(columns, list(key)))
        row = answer.select(self._columns)
        return row if answer.column(len(self._columns)).true_count else row.slice(0, 0)
