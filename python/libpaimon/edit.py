"""Deleting and updating rows."""

from ctypes import byref, c_int64, c_uint64

import pyarrow as pa

from .arrow import exported
from .commit import CommitMessages
from .native import Context, Handle, call, produce, produce_strings
from .predicate import Predicate
from .table import Table


class Edit(Handle):
    KIND = "edit"

    def __init__(self, table: Table, snapshot_id: int) -> None:
        self.open_with("edit_new", Context("write", table, None), c_int64(snapshot_id))

    def delete(self, addresses: pa.RecordBatch) -> int:
        return int(produce(c_uint64, "edit_delete", self, *exported(addresses)))

    def update(self, addresses: pa.RecordBatch, values: pa.RecordBatch) -> int:
        return int(produce(c_uint64, "edit_update", self, *exported(addresses), *exported(values)))

    def insert(self, rows: pa.RecordBatch) -> None:
        call("edit_insert", self, *exported(rows))

    def prepare_commit(self) -> CommitMessages:
        return CommitMessages.made_by("edit_prepare_commit", self)


def address_columns(table: Table) -> list[str]:
    return produce_strings("table_list_address_columns", table)


def prepare_delete(
    table: Table, snapshot_id: int, filter: Predicate | None
) -> tuple[CommitMessages, int]:
    """Also gives the number of rows."""
    context, rows = Context("write", table, None), c_uint64()
    name = "write_context_prepare_delete"
    messages = CommitMessages.made_by(name, context, c_int64(snapshot_id), filter, byref(rows))
    return messages, rows.value
