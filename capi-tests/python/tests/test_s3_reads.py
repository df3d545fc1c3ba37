"""The requests and the memory that reading from S3 takes."""

import threading

import pytest

from libpaimon import Code, Predicate, Read, Scan, Scope
from stores.lake import Lake, batch, code_of, keys, read
from stores.server import Request, Server


class Gate:
    """Holds matching requests back until `width` of them wait together."""

    def __init__(self, fragment: str, width: int) -> None:
        self.fragment, self.arrivals = fragment, iter(range(1, 1 << 30))
        self.width, self.opened, self.was_full = width, threading.Event(), False

    def __call__(self, request: Request) -> None:
        if self.fragment in request.target and "manifest-list" not in request.target:
            if next(self.arrivals) == self.width and not self.opened.is_set():
                self.was_full = True
                self.opened.set()
            self.opened.wait(10)
            self.opened.set()


def test_small_files_cost_one_request_each_and_go_together(proxy: Server, lake: Lake) -> None:
    table = lake.create_fragmented(40)
    proxy.take()
    table.write([batch([40])])
    assert len(proxy.take()) <= 22

    cold = lake.cold()
    proxy.take()
    proxy.rule = gate = Gate("/manifest/", 30)
    plan = Scan(cold).next_plan()
    # The hint, a look beyond it, the snapshot, its schema and its two lists.
    assert (len(proxy.take()), gate.was_full) == (6 + 41, True)
    proxy.rule = gate = Gate(".parquet", 30)
    assert Read(cold).plan(plan).read_all().num_rows == 41
    assert (len(proxy.take()), gate.was_full) == (41, True)


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_a_large_file_is_read_in_few_parallel_ranges(
    proxy: Server, lake: Lake, format: str
) -> None:
    table = lake.create({"file.format": format, "parquet.page.size": "65536"})
    table.write([batch(range(20_000), value_size=1000)])

    def fetched(columns: list[str], filter: Predicate | None = None) -> tuple[int, int]:
        scope, plan = Scope(), Scan(table).next_plan()
        rows = Read(scope.over(table), columns, filter).plan(plan).read_all()
        assert rows.num_rows == (20_000 if filter is None else 1)
        assert scope.metrics()["memory.reserved.bytes"] == 0
        return scope.metrics()["io.http.requests"], scope.metrics()["io.read.bytes"]

    gate = Gate(f".{format}", 3)

    def hold_long_ranges(request: Request) -> None:
        first, _, last = request.headers.get("range", "=0-0").split("=")[1].partition("-")
        if int(last) - int(first) > 1 << 20:
            gate(request)

    proxy.rule = hold_long_ranges
    requests, size = fetched(["k", "p", "v"])
    assert requests <= 8 and size < 22_000_000 and gate.was_full
    if format != "avro":
        assert fetched(["k"])[1] < 1_000_000
    if format == "parquet":
        # The matching page of `k` spans a third of the rows.
        requests, size = fetched(["k", "v"], Predicate.parse(["=", "k", 10_000]))
        assert requests <= 5 and size < 8_000_000
    assert keys(table) == list(range(20_000))


def test_readers_slow_down_under_a_memory_limit(lake: Lake) -> None:
    table = lake.create({"read.batch-size": "4096"})
    for start in range(0, 120_000, 30_000):
        table.write([batch(range(start, start + 30_000), value_size=200)])
    free, tight = Scope(), Scope(memory_limit=2 << 20)
    for scope in (free, tight):
        assert read(scope.over(table))["k"].to_pylist() == list(range(120_000))
        assert scope.metrics()["memory.reserved.bytes"] == 0
    assert (
        tight.metrics()["memory.peak.bytes"] <= 2 << 20 < free.metrics()["memory.peak.bytes"] // 2
    )
    assert code_of(lambda: read(Scope(memory_limit=1000).over(table))) == Code.MEMORY_LIMIT
