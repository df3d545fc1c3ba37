"""Upserts into huge key indexes, and plans of a million files, each under a limit of 256 MiB."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from libpaimon import Runtime, Scan, Scope, Table

from ..bench import Bench
from ..contenders.ours import Ours
from ..data.dataset import Dataset, Expected
from ..data.digest import Digest, count
from ..data.manifests import Template
from ..data.rows import Ids, chunks
from ..measure import MIB, expect, timer
from ..report import Cell, Figures

_LIMIT = 256 * MIB
_UPSERTS = 1000
_SPLITS_AT_A_TIME = 100
_FILES_PER_MANIFEST = 10_000

# Gets the table and the number of its rows.
Step = Callable[[Table, int], None]


def run(bench: Bench) -> Iterator[Figures]:
    dynamic = bench.input("dynamic-keys", partial(_keyed_table, 30_000_000, []))
    across = bench.input("keys-across-partitions", partial(_keyed_table, 20_000_000, ["p"]))
    files = bench.input("million-files", _table_of_many_files)
    steps: dict[str, tuple[Dataset, Step]] = {
        "Upserting 1,000 rows into 30 million dynamic-bucket keys": (dynamic, _upsert),
        "Upserting 1,000 rows into 20 million keys across partitions": (across, _upsert),
        "The first 100 splits of a million files": (files, _plan_first_splits),
        "All splits of a million files, 100 at a time": (files, _plan_all_splits),
    }
    rows = [[title, *_measure(bench, *step)] for title, step in steps.items()]
    yield Figures("Large tables under a limit", ["Step", "Seconds", "Peak MiB charged"], rows)


def _measure(bench: Bench, data: Dataset, step: Step) -> list[Cell]:
    rows = data.expected()["all"].rows
    charged: list[int] = []

    def turn() -> float:
        with bench.scratch() as warehouse:
            path, scope = data.clone_table(warehouse), Scope(memory_limit=_LIMIT)
            seconds = timer(step, _open(path, scope), rows)()
            if step is _upsert and not charged:
                expect("row count", count(Ours().read(path)), rows)
        charged.append(scope.metrics()["memory.peak.bytes"])
        return seconds

    return [bench.time({step: turn})[step].seconds, max(charged) // MIB]


def _open(path: Path, scope: Scope) -> Table:
    return scope.over(Table.open(Runtime(), path))


def _rows(keys: Ids, shift: int = 0) -> pa.RecordBatch:
    return pa.record_batch({"k": keys, "p": (keys + shift) % 10})


def _upsert(table: Table, keys: int) -> None:
    table.write([_rows(np.arange(0, keys, keys // _UPSERTS), shift=1)])


def _plan_first_splits(table: Table, _: int) -> None:
    plan = Scan(table, splits_per_plan=_SPLITS_AT_A_TIME).next_plan()
    expect("the plan has rows", plan.row_count() > 0, True)


def _plan_all_splits(table: Table, rows: int) -> None:
    scan = Scan(table, splits_per_plan=_SPLITS_AT_A_TIME)
    expect("rows planned", sum(iter(lambda: scan.next_plan().row_count(), 0)), rows)


def _keyed_table(keys: int, partitions: list[str], data: Dataset) -> Expected:
    keys = data.count(keys)
    Ours().create(data.table, _rows(np.arange(1)).schema, ["k"], partitions, {"bucket": "-1"})
    table = _open(data.table, Scope(memory_limit=_LIMIT))
    table.write(map(_rows, chunks(keys, 500_000)))
    return {"all": Digest(keys)}


def _table_of_many_files(data: Dataset) -> Expected:
    """Each has one row."""
    data.fill(Ours(), [pa.table(_rows(np.arange(1)))])
    template = Template(data.table)
    names = (f"data-@@@@@-{number:036}.parquet" for number in range(_FILES_PER_MANIFEST))
    model = template.manifest([template.entry({"_FILE_NAME": name}) for name in names])
    numbers = range(data.count(100, least=2))
    template.publish([template.copy(model, b"@@@@@", b"%05d" % it) for it in numbers], {})
    return {"all": Digest(len(numbers) * _FILES_PER_MANIFEST)}
