"""Scans, plans and splits."""

from collections.abc import Sequence
from ctypes import c_int64, c_size_t, c_uint64, c_void_p

from .native import Context, Handle, Options, get
from .predicate import Predicate
from .table import Table


class Split(Handle):
    KIND = "split"

    def row_count(self) -> int:
        return int(get(c_uint64, "split_row_count", self))


class Plan(Handle):
    KIND = "plan"

    def snapshot_id(self) -> int:
        return int(get(c_int64, "plan_snapshot_id", self))

    def row_count(self) -> int:
        return int(get(c_uint64, "plan_row_count", self))

    def splits(self) -> list[Split]:
        count = get(c_size_t, "plan_split_count", self)
        borrowed = (get(c_void_p, "plan_split", self, c_size_t(index)) for index in range(count))
        return [Split.made_by("split_clone", c_void_p(split)) for split in borrowed]


class Scan(Handle):
    KIND = "scan"

    def __init__(
        self,
        table: Table,
        filter: Predicate | None = None,
        limit: int | None = None,
        options: Options = None,
        branch: str | None = None,
        row_ranges: Sequence[tuple[int, int]] | None = None,
    ) -> None:
        context = Context("scan", table).configure(options, branch)
        if filter is not None:
            context.set("filter", filter)
        if limit is not None:
            context.set("limit", c_uint64(limit))
        if row_ranges is not None:
            bounds = [bound for pair in row_ranges for bound in pair]
            context.set("row_ranges", (c_int64 * len(bounds))(*bounds), c_size_t(len(row_ranges)))
        self.open_with("scan_new", context)

    def next_plan(self) -> Plan:
        return Plan.made_by("scan_next_plan", self)
