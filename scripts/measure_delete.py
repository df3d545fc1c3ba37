"""Deletes 1% of a table's rows by deletion vectors, and fails unless that beats reading it whole.

    PAIMON_LIBRARY=target/release/libpaimon.so .tools/venv/bin/python \\
        scripts/measure_delete.py [--rows 10000000]

The rows to delete are spread over all pages. A delete's time includes planning, finding its rows
and the commit. Each figure is the median of five runs.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

sys.path.insert(0, str(Path(__file__).parents[1] / "capi-tests" / "python"))
sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from libpaimon import Commit, Edit, Predicate, Read, Scan, Table
from libpaimon.edit import address_columns, prepare_delete
from peers import Ours

RUNS = 5
BATCH_ROWS = 100_000
COLUMNS = {"id": "BIGINT", "percentile": "INT", "score": "DOUBLE", "note": "STRING"}


def batches(rows: int) -> Iterator[pa.RecordBatch]:
    offsets = pa.array(range(BATCH_ROWS))
    for start in range(0, rows, BATCH_ROWS):
        scores = pc.random(BATCH_ROWS, initializer=start)
        percentiles = pc.floor(pc.multiply(scores, 100)).cast(pa.int32())
        notes = pc.utf8_slice_codeunits(scores.cast(pa.string()), 4, 12)
        columns = [pc.add(offsets, start), percentiles, scores, notes]
        yield pa.record_batch(columns, list(COLUMNS)).slice(0, rows - start)


def read_whole(table: Table, _: Predicate) -> int:
    return sum(len(batch) for batch in Read(table).plan(Scan(table).next_plan()))


def delete_by_filter(table: Table, filter: Predicate) -> int:
    snapshot = Scan(table).next_plan().snapshot_id()
    messages, rows = prepare_delete(table, snapshot, filter)
    Commit(table).apply(messages)
    return rows


def delete_by_address(table: Table, filter: Predicate) -> int:
    plan = Scan(table, filter).next_plan()
    edit = Edit(table, plan.snapshot_id())
    rows = sum(map(edit.delete, Read(table, address_columns(table), filter).plan(plan)))
    Commit(table).apply(edit.prepare_commit())
    return rows


def measure(work: Callable[[Table, Predicate], int], table: Table, first: int) -> tuple[float, int]:
    """Each run takes another percentile. Gives the median time, and the rows of all runs."""
    seconds, rows = [], 0
    for percentile in range(first, first + RUNS):
        start = time.perf_counter()
        rows += work(table, Predicate(["=", "percentile", percentile]))
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds)
    print(f"{work.__name__.replace('_', ' ')}: {rows // RUNS} rows in {median * 1000:.0f} ms")
    return median, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    total = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as warehouse:
        ours, path = Ours(), Path(warehouse, "db.db", "t")
        ours.create(path, COLUMNS, options={"deletion-vectors.enabled": "true"})
        table = ours.table(path)
        table.write(batches(total))
        read, _ = measure(read_whole, table, 0)
        by_filter, first = measure(delete_by_filter, table, 0)
        by_address, second = measure(delete_by_address, table, RUNS)
        left = read_whole(table, Predicate(["is_null", "id"]))
    if not first or not second or left != total - first - second:
        sys.exit(f"{first + second} of {total} rows were deleted, and {left} are left")
    if max(by_filter, by_address) >= read:
        sys.exit("a delete took longer than the read")


if __name__ == "__main__":
    main()
