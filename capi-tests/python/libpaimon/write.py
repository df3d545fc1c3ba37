"""Writing."""

from collections.abc import Iterable
from ctypes import c_int64

import pyarrow as pa

from .arrow import exported
from .commit import BATCH_COMMIT, Commit, CommitMessages
from .native import Context, Handle, Options, call
from .table import Table


class Write(Handle):
    KIND = "write"

    def __init__(
        self,
        table: Table,
        user: str | None = None,
        options: Options = None,
        branch: str | None = None,
    ) -> None:
        self.open_with("write_new", Context("write", table, user).configure(options, branch))

    def batch(self, batch: pa.RecordBatch) -> None:
        call("write_batch", self, *exported(batch))

    def prepare_commit(self, identifier: int = BATCH_COMMIT) -> CommitMessages:
        return CommitMessages.made_by("write_prepare_commit", self, c_int64(identifier))


def write_and_commit(table: Table, batches: Iterable[pa.RecordBatch]) -> int:
    writer = Write(table)
    for batch in batches:
        writer.batch(batch)
    return Commit(table).apply(writer.prepare_commit())
