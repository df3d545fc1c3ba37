"""Writes gigabytes into 1,000 partitions, and checks the process's peak memory and open files.

    PAIMON_LIBRARY=target/release/libpaimon.so .tools/venv/bin/python \\
        scripts/measure_partitioned_write.py [--append] [--gigabytes 4]

Every batch has rows of every partition, and is made just before it is written. Linux only.
"""

import argparse
import os
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

sys.path.insert(0, str(Path(__file__).parents[1] / "capi-tests" / "python"))
sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

import libpaimon
from peers import Ours

PARTITIONS = 1000
BATCH_ROWS = 50_000
MAX_MEBIBYTES = 768
MAX_OPEN_FILES = 256
COLUMNS = {"id": "BIGINT", "part": "INT", "score": "DOUBLE", "note": "STRING"}


def batches(gigabytes: float) -> Iterator[pa.RecordBatch]:
    offsets = pa.array([row * 7919 % BATCH_ROWS for row in range(BATCH_ROWS)])
    parts = pa.array([row % PARTITIONS for row in range(BATCH_ROWS)], pa.int32())
    count = size = 0
    while size < gigabytes * 2**30:
        scores = pc.random(BATCH_ROWS, initializer=count)
        notes = pc.utf8_lpad(scores.cast(pa.string()), 100, "x")
        ids = pc.add(pc.multiply(offsets, 2**20), count)
        batch = pa.record_batch([ids, parts, scores, notes], list(COLUMNS))
        count, size = count + 1, size + batch.nbytes
        yield batch


class OpenFiles(threading.Thread):
    """Samples their number. The hard limit catches what falls between two samples."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        resource.setrlimit(resource.RLIMIT_NOFILE, (MAX_OPEN_FILES, MAX_OPEN_FILES))
        self.peak = 0

    def run(self) -> None:
        while True:
            self.peak = max(self.peak, len(os.listdir("/proc/self/fd")))
            time.sleep(0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--append", action="store_true", help="a table without a primary key")
    parser.add_argument("--gigabytes", type=float, default=4)
    arguments = parser.parse_args()
    keys, bucket = ([], "-1") if arguments.append else (["part", "id"], "1")

    with tempfile.TemporaryDirectory() as warehouse:
        ours, path = Ours(), Path(warehouse, "db.db", "t")
        ours.create(path, COLUMNS, keys, ["part"], {"bucket": bucket, "write-buffer-size": "256mb"})
        table, open_files = ours.table(path), OpenFiles()
        open_files.start()
        start, rows = time.monotonic(), 0
        writer = libpaimon.Write(table)
        for batch in batches(arguments.gigabytes):
            writer.batch(batch)
            rows += batch.num_rows
        libpaimon.Commit(table).apply(writer.prepare_commit())
        seconds = time.monotonic() - start
        mebibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        stored = libpaimon.Scan(table).next_plan().row_count()
        files = len(list(path.rglob("*.parquet")))

    print(f"{stored} rows in {files} files, {seconds:.1f} s")
    print(f"peak: {mebibytes} MiB, {open_files.peak} open files")
    if stored != rows:
        sys.exit(f"{rows} rows were written")
    if mebibytes > MAX_MEBIBYTES:
        sys.exit(f"more than {MAX_MEBIBYTES} MiB")


if __name__ == "__main__":
    main()
