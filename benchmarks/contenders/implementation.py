"""What the benchmarks ask of an implementation of Paimon."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from .filters import Filter

Batches = Iterable[pa.RecordBatch]
Options = Mapping[str, str]
# From a key to batches that hold its row, or no row.
Lookup = Callable[[int], list[pa.RecordBatch]]


class Implementation(ABC):
    """Names a table by its path, `<warehouse>/<db>.db/<table>`, and opens it for each call."""

    # Without an interface for lookups, each is a filtered scan.
    has_lookups = False

    @abstractmethod
    def create(
        self,
        table: Path,
        schema: pa.Schema,
        keys: Sequence[str] = (),
        partitions: Sequence[str] = (),
        options: Options | None = None,
    ) -> None:
        """`large_binary` stands for BLOB."""

    @abstractmethod
    def write(self, table: Path, batches: Sequence[pa.RecordBatch]) -> None:
        """Makes one commit."""

    @abstractmethod
    def read(
        self, table: Path, columns: Sequence[str] | None = None, filter: Filter = ()
    ) -> Batches:
        """Just the rows that match, in any order. The columns include those of the filter."""

    @abstractmethod
    def plan(self, table: Path, filter: Filter = ()) -> int:
        """The number of rows in the files that a scan keeps."""

    @abstractmethod
    def open_lookup(self, table: Path, key: str) -> Lookup: ...

    def compact(self, table: Path) -> None:
        """Compacts every bucket fully."""
        raise NotImplementedError
