"""Real-time writes."""

import pyarrow as pa

from .native import Context, Handle
from .read import Read
from .scan import Scan
from .table import Table
from .write import Write


class Realtime(Handle):
    KIND = "realtime_context"

    def __init__(self, table: Table) -> None:
        self.table = table
        self.open_with("realtime_context_new", table)

    def writer(self) -> Write:
        return Write.made_by("write_new", self._given_to(Context("write", self.table, None)))

    def read(self) -> pa.RecordBatchReader:
        scan = Scan.made_by("scan_new", self._given_to(Context("scan", self.table)))
        read = Read.made_by("read_new", self._given_to(Context("read", self.table)))
        return read.plan(scan.next_plan())

    def _given_to(self, context: Context) -> Context:
        context.set("realtime", self)
        return context
