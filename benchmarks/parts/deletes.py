"""Deleting 1% of a table's rows by deletion vectors, beside reading it whole.

The rows are spread over all pages. A delete's time includes planning, finding them and the commit.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from libpaimon import Commit, Edit, Predicate, Read, Runtime, Scan, Table
from libpaimon.edit import address_columns, prepare_delete

from ..bench import Bench
from ..contenders.ours import Ours
from ..data.dataset import Dataset, Expected
from ..data.digest import Digest, count
from ..data.rows import Ids, chunks, uniform
from ..measure import expect, timer
from ..report import Cell, Figures

_DOOMED = ["=", "percentile", 0]


def run(bench: Bench) -> Iterator[Figures]:
    data = bench.input("deletes", _build)

    def turn(work: Callable[[Table], object], result: str) -> float:
        with bench.scratch() as warehouse:
            table = Table.open(Runtime(), data.clone_table(warehouse))
            seconds = timer(work, table)()
            expect("rows left", _read(table, ["id"]), data.expected()[result].rows)
        return seconds

    timers = {
        "Deleting 1% by a filter": partial(turn, _delete_by_filter, "left"),
        "Deleting 1% by addresses": partial(turn, _delete_by_address, "left"),
        "Reading the table": partial(turn, _read, "all"),
    }
    rows: list[list[Cell]] = [[name, it.seconds * 1000] for name, it in bench.time(timers).items()]
    yield Figures("Deleting", ["Of 10 million rows", "Milliseconds"], rows)


def _read(table: Table, columns: list[str] | None = None) -> int:
    return count(Read(table, columns).plan(Scan(table).next_plan()))


def _delete_by_filter(table: Table) -> None:
    snapshot = Scan(table).next_plan().snapshot_id()
    messages, _ = prepare_delete(table, snapshot, Predicate(_DOOMED))
    Commit(table).apply(messages)


def _delete_by_address(table: Table) -> None:
    filter = Predicate(_DOOMED)
    plan = Scan(table, filter).next_plan()
    edit = Edit(table, plan.snapshot_id())
    for batch in Read(table, address_columns(table), filter).plan(plan):
        edit.delete(batch)
    Commit(table).apply(edit.prepare_commit())


def _rows(ids: Ids) -> pa.RecordBatch:
    scores = uniform(ids, 1)
    notes = pc.utf8_slice_codeunits(pa.array(scores).cast(pa.string()), 4, 12)
    percentiles = (scores * 100).astype(np.int32)
    return pa.record_batch({"id": ids, "percentile": percentiles, "score": scores, "note": notes})


def _build(data: Dataset) -> Expected:
    rows = pa.Table.from_batches(map(_rows, chunks(data.count(10_000_000), 100_000)))
    data.fill(Ours(), [rows], options={"deletion-vectors.enabled": "true"})
    left = np.count_nonzero(rows["percentile"].to_numpy())
    return {"all": Digest(len(rows)), "left": Digest(int(left))}
