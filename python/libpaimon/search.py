"""Vector and full-text search."""

from ctypes import c_float, c_size_t, c_uint64
from dataclasses import dataclass
from typing import Any

from .native import Context

SCORE = "__paimon_search_score"
QUERY = "__paimon_search_query"


@dataclass(frozen=True)
class Search:
    """`query` is a text, or a list or matrix of vectors."""

    column: str
    query: Any
    rows: int
    deferred: bool = False

    def configure(self, scan: Context) -> None:
        if self.deferred:
            scan.set("deferred_search", True)
        if isinstance(self.query, str):
            scan.set("text_search", self.column, self.query, c_uint64(self.rows))
            return
        count, dimension = len(self.query), len(self.query[0])
        floats = c_float * (count * dimension)
        if hasattr(self.query, "astype"):
            values = floats.from_buffer_copy(self.query.astype("float32").tobytes())
        elif any(len(vector) != dimension for vector in self.query):
            raise ValueError("the vectors differ in length")
        else:
            values = floats(*(value for vector in self.query for value in vector))
        sizes = c_size_t(count), c_size_t(dimension), c_uint64(self.rows)
        scan.set("vector_search", self.column, values, *sizes)
