"""The result of `Table.read`."""

from collections.abc import Iterator
from ctypes import c_int32

import pyarrow as pa

from .native import Code, error_of, get
from .read import Read
from .scan import Plan


class Rows:
    """Some rows of one snapshot, which pyarrow, polars and DuckDB take as they are.

    It holds a plan and no data. Each use reads the same rows afresh, in no particular order.
    """

    def __init__(self, read: Read, plan: Plan) -> None:
        self._read = read
        self._plan = plan

    def schema(self) -> pa.Schema:
        return self._read.schema()

    def to_arrow(self) -> pa.Table:
        """All rows in memory. An interrupt takes effect between two batches."""
        return pa.Table.from_batches(list(self), self.schema())

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        with self._read.plan(self._plan) as reader:
            try:
                yield from reader
            except (OSError, pa.ArrowException) as error:
                code = Code(get(c_int32, "error_code_from_text", str(error)))
                raise error_of(code, str(error).split(f"{code.name}: ", 1)[-1]) from None

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """A new stream. pyarrow casts its batches if other types are requested."""
        return self._read.plan(self._plan).__arrow_c_stream__(requested_schema)
