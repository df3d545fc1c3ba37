"""Clusters gigabytes by two columns under a memory limit, and counts the files that filters read.

    PAIMON_LIBRARY=target/release/libpaimon.so .tools/venv/bin/python \\
        scripts/measure_clustering.py [--gigabytes 4] [--limit-mebibytes 256]

The size is that of the table's files. Its options are the defaults, so a table below 1 GB has too
few files for the goal, unless --target-file-size shrinks with it. The temporary directory needs
room for about 3.5 times the size. Linux only.
"""

import argparse
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

sys.path.insert(0, str(Path(__file__).parents[1] / "capi-tests" / "python"))
sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

from libpaimon import Compaction, Predicate, Read, Scan, Scope, Table
from peers import Ours

COLUMNS = {"id": "BIGINT", "customer": "INT", "price": "DOUBLE", "payload": "BYTES"}
BATCH_ROWS = 20_000
PAYLOAD_BYTES = 88
STORED_ROW_BYTES = 100
CUSTOMERS = 1_000_000
FILTERS = 40
# Each filter takes this share of the rows.
WIDTH = 0.001


def price_at(share: float) -> float:
    """Most prices are low."""
    return 1000 * share**4


def batches(count: int) -> Iterator[pa.RecordBatch]:
    draw = random.Random(0)
    for number in range(count):
        shares = [pc.random(BATCH_ROWS, initializer=2 * number + side) for side in (0, 1)]
        noise = pa.py_buffer(draw.randbytes(BATCH_ROWS * PAYLOAD_BYTES))
        payloads = pa.Array.from_buffers(pa.binary(PAYLOAD_BYTES), BATCH_ROWS, [None, noise])
        ids = pa.array(range(number * BATCH_ROWS, (number + 1) * BATCH_ROWS))
        customers = pc.floor(pc.multiply(shares[0], CUSTOMERS)).cast(pa.int32())
        prices = pc.multiply(pc.power(shares[1], 4), 1000)
        yield pa.record_batch([ids, customers, prices, payloads], list(COLUMNS))


def fill(path: Path, count: int) -> None:
    Ours().table(path).write(batches(count))


def read(table: Table, column: str, where: Predicate | None = None) -> tuple[int, int, int]:
    """The rows that match, the sum of their ids, and the files that were opened."""
    scope = Scope()
    scoped = scope.over(table)
    stream = Read(scoped, sorted({"id", column}), where).plan(Scan(scoped, where).next_plan())
    sums = [(batch.num_rows, pc.sum(batch["id"]).as_py() or 0) for batch in stream]
    files = scope.metrics()["read.opened.files"]
    return sum(rows for rows, _ in sums), sum(ids for _, ids in sums), files


def resident_mebibytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4)
    parser.add_argument("--limit-mebibytes", type=int, default=256)
    parser.add_argument("--strategy", choices=["order", "zorder", "hilbert"])
    parser.add_argument("--target-file-size")
    arguments = parser.parse_args()
    count = max(1, round(arguments.gigabytes * 1e9 / STORED_ROW_BYTES / BATCH_ROWS))
    options = {"target-file-size": arguments.target_file_size} if arguments.target_file_size else {}
    rows, faults = count * BATCH_ROWS, []

    with tempfile.TemporaryDirectory() as warehouse:
        ours, path = Ours(), Path(warehouse, "db.db", "t")
        ours.create(path, COLUMNS, options=options)
        # In a process of its own, so that this one's peak is that of the clustering.
        writer = multiprocessing.get_context("spawn").Process(target=fill, args=(path, count))
        writer.start()
        writer.join()
        sizes = [file.stat().st_size for file in path.rglob("*.parquet")]
        print(f"{rows} rows, {sum(sizes) / 1e9:.2f} GB in {len(sizes)} files")

        table, scope = ours.table(path), Scope(memory_limit=arguments.limit_mebibytes << 20)
        start, before = time.monotonic(), resident_mebibytes()
        Compaction(scope.over(table)).clustering(["customer", "price"], arguments.strategy).apply()
        seconds, grown = time.monotonic() - start, resident_mebibytes() - before
        metrics = scope.metrics()
        print(
            f"clustered in {seconds:.1f} s, spilling {metrics['spill.written.bytes'] / 1e9:.2f} GB"
        )
        print(f"peak: {metrics['memory.peak.bytes'] >> 20} MiB charged, {grown} MiB more resident")
        if grown > arguments.limit_mebibytes:
            faults.append("the process grew by more than the limit")

        files = metrics["write.created.files"]
        if read(table, "id")[:2] != (rows, rows * (rows - 1) // 2):
            faults.append("the rows have changed")
        # Half adjoin each other around the middle, so that one lies across a border between files.
        draw = random.Random(1)
        starts = [0.5 + (step - FILTERS // 4) * WIDTH for step in range(FILTERS // 2)]
        starts += [draw.uniform(0, 1 - WIDTH) for _ in range(FILTERS // 2)]
        scales = {"customer": lambda share: int(share * CUSTOMERS), "price": price_at}
        for column, value_at in scales.items():
            ranges = (
                ["and", [">=", column, value_at(low)], ["<", column, value_at(low + WIDTH)]]
                for low in starts
            )
            counts = sorted(read(table, column, Predicate.parse(test))[2] for test in ranges)
            median, most = counts[FILTERS // 2], counts[-1]
            print(f"a filter on {column} reads {median} of {files} files, and at most {most}")
            if not 0 < most <= files / 4:
                faults.append(f"a filter on {column} reads more than a quarter of the files")
    sys.exit("; ".join(faults) or None)


if __name__ == "__main__":
    main()
