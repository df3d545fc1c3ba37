"""What the C++ programs of benchmarks/native measure."""

from collections.abc import Iterator

from ..bench import Bench, medians
from ..report import Cell, Figures
from .shapes import input_of

_LOOKUP_CALLS = (
    "One key",
    "One key, on two threads",
    "10,000 keys",
    "One key, ten times the cache",
)


def lookups(bench: Bench) -> Iterator[Figures]:
    tables = [input_of(bench, name).table for name in ("rows-x1", "rows-x10")]
    keys = bench.count(1_000_000)
    our_runs, their_runs = [], []
    for _ in range(bench.runs):
        our_runs.append(bench.program("lookups", keys, *tables))
        with bench.scratch() as folder:
            their_runs.append(bench.program("rocksdb/lookups", keys, folder))
    ours, rocksdb = medians(our_runs), medians(their_runs)

    header = ["Calls", "Keys per second", "p50, µs", "p99, µs"]
    header += ["RocksDB: keys per second", "p50, µs"]
    rows: list[list[Cell]] = [[calls, *ours[calls], *rocksdb[calls][:2]] for calls in _LOOKUP_CALLS]
    yield Figures("Lookups", header, rows)
    rows = [[name, *ours[name]] for name in ("Without a view", "With a view")]
    yield Figures("Plans of the lookups' small table", ["Plans", "Per second"], rows)


def streaming(bench: Bench) -> Iterator[Figures]:
    with bench.scratch() as folder:
        lines = bench.program("streaming", folder, bench.count(1000, least=10))
    rows: list[list[Cell]] = [[name, *numbers] for name, numbers in lines.items()]
    yield Figures("Streaming writes", ["Milliseconds", "p50", "p99", "Worst"], rows)


def slow_storage(bench: Bench) -> Iterator[Figures]:
    with bench.scratch() as folder:
        lines = bench.program("slow_storage", folder)
    rows: list[list[Cell]] = [[name, *numbers] for name, numbers in lines.items()]
    yield Figures("Slow storage", ["100 splits", "Seconds"], rows)
