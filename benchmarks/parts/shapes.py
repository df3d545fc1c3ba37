"""Scans of differently shaped tables, beside pyarrow reading the same files unmerged."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..bench import Bench
from ..contenders.filters import Comparison, Filter
from ..contenders.floors import Floor, decode_every_column
from ..contenders.implementation import Implementation
from ..data import shapes
from ..data.dataset import Builder, Dataset
from ..data.digest import count
from ..data.shapes import overlapping
from ..measure import expect
from ..race import OURS, Result, race
from ..report import Cell, Figures, figure
from ..tasks import Task
from ..threads import on_all_cores


class WarmScan(Task):
    """Every run reads the same path, so the runtime's caches of metadata are warm."""

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.files = data.files("data-*")
        self.filter: Filter = ()
        self.rows = self.expected["all"].rows

    def prepare(self, paimon: Implementation, warehouse: Path) -> Path:
        return self.data.table

    def run(self, paimon: Implementation, table: Path) -> None:
        expect("row count", count(paimon.read(table, filter=self.filter)), self.rows)

    def verify(self, paimon: Implementation, table: Path) -> None:
        """Each run has counted the rows."""

    def run_floor(self, floor: Floor, folder: Path) -> None:
        on_all_cores(decode_every_column, self.files)


class ScanOfListedIds(WarmScan):
    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        ids = list(range(0, self.rows, 40))
        self.filter = [Comparison("in", "id", ids)]
        self.rows = len(ids)


class Shape(NamedTuple):
    title: str
    input: Builder
    task: type[Task] = WarmScan


_SUM = {"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"}
_VECTORS = {"deletion-vectors.enabled": "true", "write-only": "false"}
_PARTIAL = {"merge-engine": "partial-update"}

SHAPES = {
    "500-columns": Shape("500 columns", shapes.wide),
    "nested": Shape("Nested columns", shapes.nested),
    "orc": Shape("ORC", partial(shapes.append, file_format="orc")),
    "in-100000": Shape("An IN list of 100,000 values", shapes.append, ScanOfListedIds),
    "no-overlap": Shape("Runs that do not overlap", shapes.disjoint),
    "composite-key": Shape(
        "A composite key", partial(overlapping, make=shapes.with_region, key=("region", "id"))
    ),
    "scattered-keys": Shape(
        "Keys scattered over 64 bits", partial(overlapping, make=shapes.scattered_keys)
    ),
    "long-keys": Shape("URLs as keys", partial(overlapping, make=shapes.long_keys)),
    "skewed-updates": Shape("Updates skewed to few keys", shapes.skewed),
    "sparse-partial": Shape(
        "Partial updates, four values in five null",
        partial(overlapping, make=shapes.mostly_null, options=_PARTIAL),
    ),
    "aggregation": Shape("Aggregation", partial(overlapping, options=_SUM)),
    "deletion-vectors": Shape("Deletion vectors", partial(overlapping, runs=4, options=_VECTORS)),
    "one-bucket": Shape("One large bucket", partial(overlapping, options={"bucket": "1"})),
    "30-runs": Shape("30 runs", partial(overlapping, keys=350_000, runs=30)),
    "500-runs": Shape("500 runs", shapes.many_runs),
    "rows-x1": Shape("1 million keys in 5 runs", partial(overlapping, keys=1_000_000)),
    "rows-x10": Shape("10 million keys in 5 runs", partial(overlapping, keys=10_000_000)),
    "files-1000": Shape("1,000 files", partial(shapes.small_files, files=1000)),
    "files-10000": Shape("10,000 files", partial(shapes.small_files, files=10_000)),
    "snapshots-100": Shape("100 snapshots", partial(shapes.snapshots, commits=100)),
    "snapshots-1000": Shape("1,000 snapshots", partial(shapes.snapshots, commits=1000)),
}

# Pairs of shapes that show how a scan grows.
_TENFOLD = {
    "Rows (1 to 10 million keys, 5 runs)": ("rows-x1", "rows-x10"),
    "Files (1,000 to 10,000)": ("files-1000", "files-10000"),
    "Snapshots (100 to 1,000)": ("snapshots-100", "snapshots-1000"),
}


def input_of(bench: Bench, name: str) -> Dataset:
    return bench.input(name, SHAPES[name].input)


def run(bench: Bench, names: Sequence[str]) -> Iterator[Figures]:
    def results(name: str, *contenders: str) -> list[Result]:
        return race(bench, SHAPES[name].task, input_of(bench, name), [[it] for it in contenders])

    pairs = {title: pair for title, pair in _TENFOLD.items() if set(pair) <= set(names)}
    rows: list[list[Cell]] = []
    for name in names:
        if not any(name in pair for pair in pairs.values()):
            ours, plain = results(name, OURS, "pyarrow")
            share = ours.timings.over(plain.timings)
            rows.append([SHAPES[name].title, ours.timings.seconds, share, ours.peak_mebibytes])
    if rows:
        header = ["Shape", "Seconds", "Share of pyarrow's time", "Peak MiB"]
        yield Figures("Other shapes", header, rows)

    growth = []
    for title, pair in pairs.items():
        both = [results(name, OURS)[0] for name in pair]
        seconds = " to ".join(figure(it.timings.seconds) for it in both)
        growth.append([title, seconds, " to ".join(figure(it.peak_mebibytes) for it in both)])
    if growth:
        yield Figures("Other shapes: growth", ["Ten times the", "Seconds", "Peak MiB"], growth)
