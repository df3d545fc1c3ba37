"""Writing."""

from collections.abc import Iterable
from ctypes import c_bool, c_int32, c_int64

import pyarrow as pa

from .arrow import exported, produce_batch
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
        overwrite: bool = False,
        slot: tuple[int, int] = (0, 1),
    ) -> None:
        context = Context("write", table, user).configure(options, branch)
        call("write_context_set_overwrite", context, c_bool(overwrite))
        call("write_context_set_slot", context, *map(c_int32, slot))
        self.open_with("write_new", context)

    def batch(self, batch: pa.RecordBatch) -> None:
        call("write_batch", self, *exported(batch))

    def prepare_commit(self, identifier: int = BATCH_COMMIT) -> CommitMessages:
        return CommitMessages.made_by("write_prepare_commit", self, c_int64(identifier))


def route(table: Table, batch: pa.RecordBatch, writers: int = 1) -> pa.RecordBatch:
    """The `partition`, `bucket` and `writer` of each row."""
    return produce_batch("table_route", table, *exported(batch), c_int32(writers))


def write_and_commit(table: Table, batches: Iterable[pa.RecordBatch]) -> int:
    writer = Write(table)
    for batch in batches:
        writer.batch(batch)
    return Commit(table).apply(writer.prepare_commit())
