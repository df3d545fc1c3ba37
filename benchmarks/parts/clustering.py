"""Clustering 4 GB by two columns under a limit of 256 MiB, and the files that filters then read."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from libpaimon import Compaction, Predicate, Read, Runtime, Scan, Scope, Table

from ..bench import Bench
from ..contenders.ours import Ours
from ..data.dataset import Dataset, Expected
from ..data.digest import Digest
from ..data.rows import Ids, bits, chunks, uniform
from ..measure import MIB, PeakMemory, expect, expect_at_most, seconds_of
from ..processes import isolated
from ..report import Cell, Figures

_LIMIT_MEBIBYTES = 256
_PAYLOAD_WORDS = 11
_CUSTOMERS = 1_000_000
_FILTERS = 40
# Each filter takes this share of the rows.
_WIDTH = 0.001

# A column's value above a share of the rows. Most prices are low.
_VALUE_AT: dict[str, Callable[[float], float]] = {
    "customer": lambda share: int(share * _CUSTOMERS),
    "price": lambda share: 1000 * share**4,
}


def run(bench: Bench) -> Iterator[Figures]:
    data = bench.input("unclustered", _build)
    with bench.scratch() as warehouse:
        path = data.clone_table(warehouse)
        seconds, grown, metrics = isolated(_cluster, path)
        expect_at_most("MiB that the process grew", grown, _LIMIT_MEBIBYTES)
        table, files = Table.open(Runtime(), path), metrics["write.created.files"]
        expect("rows and the sum of their ids", _read(table, "id")[0], data.expected()["all"])
        rows: list[list[Cell]] = [
            ["GB of data files", sum(it.stat().st_size for it in data.files("*.parquet")) / 1e9],
            ["Seconds", seconds],
            ["Peak MiB charged", metrics["memory.peak.bytes"] // MIB],
            ["Peak MiB", grown],
            ["GB spilled", metrics["spill.written.bytes"] / 1e9],
            ["Files written", files],
        ]
        for column in _VALUE_AT:
            counts = sorted(_read(table, column, it)[1] for it in _narrow_filters(column))
            expect_at_most(f"files that a filter on {column} reads", counts[-1], files / 4)
            title = f"Files that a narrow filter on `{column}` reads: median, and most"
            rows.append([title, f"{counts[_FILTERS // 2]}, {counts[-1]}"])
    yield Figures("Clustering", ["Clustering by two columns", "Figure"], rows)


def _cluster(path: Path) -> tuple[float, int, dict[str, int]]:
    scope = Scope(memory_limit=_LIMIT_MEBIBYTES * MIB)
    job = Compaction(scope.over(Table.open(Runtime(), path))).clustering(list(_VALUE_AT))
    memory = PeakMemory()
    return seconds_of(job.apply), memory.mebibytes(), scope.metrics()


def _narrow_filters(column: str) -> Iterator[Predicate]:
    # Half adjoin each other around the middle, so that one lies across a border between files.
    steps = np.arange(_FILTERS // 2)
    starts = [0.5 + (steps - _FILTERS // 4) * _WIDTH, uniform(steps, 4) * (1 - _WIDTH)]
    for start in np.concatenate(starts).tolist():
        low, high = map(_VALUE_AT[column], (start, start + _WIDTH))
        yield Predicate(["and", [">=", column, low], ["<", column, high]])


def _read(table: Table, column: str, filter: Predicate | None = None) -> tuple[Digest, int]:
    """The rows that match with the sum of their ids, and the files that were opened."""
    scope = Scope()
    scoped = scope.over(table)
    stream = Read(scoped, sorted({"id", column}), filter).plan(Scan(scoped, filter).next_plan())
    sums = [(batch.num_rows, pc.sum(batch["id"]).as_py() or 0) for batch in stream]
    found = Digest(sum(rows for rows, _ in sums), sum(ids for _, ids in sums))
    return found, scope.metrics()["read.opened.files"]


def _rows(ids: Ids) -> pa.RecordBatch:
    """A row takes about 100 bytes in a file."""
    words = bits(np.arange(ids[0] * _PAYLOAD_WORDS, (ids[-1] + 1) * _PAYLOAD_WORDS), 3)
    buffers = [None, pa.py_buffer(words)]
    payloads = pa.Array.from_buffers(pa.binary(8 * _PAYLOAD_WORDS), len(ids), buffers)
    columns = {
        "id": ids,
        "customer": (uniform(ids, 1) * _CUSTOMERS).astype(np.int32),
        "price": 1000 * uniform(ids, 2) ** 4,
        "payload": payloads.cast(pa.binary()),
    }
    return pa.record_batch(columns)


def _build(data: Dataset) -> Expected:
    full = 40_000_000
    rows = data.count(full, least=40_000)
    # The default size, which shrinks with the table so that there are as many files.
    options = {"target-file-size": str(256 * MIB * rows // full)}
    Ours().create(data.table, _rows(np.arange(1)).schema, options=options)
    Table.open(Runtime(), data.table).write(map(_rows, chunks(rows, 20_000)))
    return {"all": Digest(rows, rows * (rows - 1) // 2)}
