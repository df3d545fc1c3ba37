"""Upserts into huge key indexes and plans a million files, each under a limit of 256 MiB.

    PAIMON_LIBRARY=target/release/libpaimon.so .tools/venv/bin/python \\
        scripts/measure_large_tables.py [--scale 1] [dynamic] [across] [plan]

Each step runs in a process of its own, whose growth is reported. Linux only.
"""

import argparse
import io
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastavro
import numpy
import pyarrow as pa

sys.path.insert(0, str(Path(__file__).parents[1] / "capi-tests" / "python"))
sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

import libpaimon
from peers import Ours

LIMIT = 256 << 20
BATCH_ROWS = 500_000
FILES_PER_MANIFEST = 10_000
COLUMNS = {"k": "BIGINT", "p": "BIGINT"}


def step(name: str, path: Path, work: Callable[[libpaimon.Table], None]) -> None:
    def measured() -> None:
        scope = libpaimon.Scope(memory_limit=LIMIT)
        table = scope.over(libpaimon.Table.open(libpaimon.Runtime(), str(path)))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        start, cpu = time.monotonic(), time.process_time()
        work(table)
        growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        print(
            f"{name}: {time.monotonic() - start:.2f} s, {time.process_time() - cpu:.2f} s of CPU, "
            f"{scope.metrics()['memory.peak.bytes'] >> 20} MiB charged, {growth >> 10} MiB grown",
            flush=True,
        )

    child = multiprocessing.get_context("fork").Process(target=measured)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(f"{name} failed")


def upsert(table: libpaimon.Table, keys: range, shift: int) -> None:
    writer = libpaimon.Write(table)
    for first in range(0, len(keys), BATCH_ROWS):
        some = keys[first : first + BATCH_ROWS]
        column = numpy.arange(some.start, some.stop, some.step)
        writer.batch(pa.record_batch([column, (column + shift) % 10], list(COLUMNS)))
    libpaimon.Commit(table).apply(writer.prepare_commit())


def measure_keys(path: Path, partitions: list[str], keys: int) -> None:
    def count(table: libpaimon.Table) -> None:
        batches = libpaimon.Read(table).plan(libpaimon.Scan(table).next_plan())
        assert sum(batch.num_rows for batch in batches) == keys

    Ours().create(path, COLUMNS, ["k"], partitions, {"bucket": "-1"})
    step(f"load {keys} keys", path, lambda table: upsert(table, range(keys), 0))
    step("upsert 1000", path, lambda table: upsert(table, range(0, keys, keys // 1000), 1))
    step("count", path, count)


def multiply_files(path: Path, manifests: int) -> None:
    """Replaces the one file of the first snapshot by entries of files that do not exist."""

    def only_record(name: str) -> tuple[Any, Any]:
        reader = fastavro.reader(io.BytesIO((path / "manifest" / name).read_bytes()))
        return reader.writer_schema, next(reader)

    snapshot_path = path / "snapshot" / "snapshot-1"
    snapshot = json.loads(snapshot_path.read_text())
    list_schema, listed = only_record(snapshot["deltaManifestList"])
    schema, entry = only_record(listed["_FILE_NAME"])
    names = (f"data-@@@@@-{number:036}.parquet" for number in range(FILES_PER_MANIFEST))
    model = io.BytesIO()
    entries = (entry | {"_FILE": entry["_FILE"] | {"_FILE_NAME": name}} for name in names)
    fastavro.writer(model, schema, entries, sync_interval=64_000)
    records = []
    for number in range(manifests):
        target = path / "manifest" / f"manifest-{number}"
        with target.open("wb") as output:
            writer = fastavro.write.Writer(output, schema, "zstandard")
            for block in fastavro.block_reader(io.BytesIO(model.getvalue())):
                content = block.bytes_.getvalue().replace(b"@@@@@", b"%05d" % number)
                block.bytes_ = io.BytesIO(content)
                writer.write_block(block)
            writer.flush()
        sizes = {"_FILE_SIZE": target.stat().st_size, "_NUM_ADDED_FILES": FILES_PER_MANIFEST}
        records.append(listed | sizes | {"_FILE_NAME": target.name})
    with (path / "manifest" / "manifest-list-large").open("wb") as output:
        fastavro.writer(output, list_schema, records)
    changed = {"deltaManifestList": "manifest-list-large", "deltaManifestListSize": None}
    snapshot_path.write_text(json.dumps(snapshot | changed))


def measure_plan(path: Path, manifests: int) -> None:
    def first(table: libpaimon.Table) -> None:
        assert libpaimon.Scan(table, splits_per_plan=100).next_plan().row_count() > 0

    def whole(table: libpaimon.Table) -> None:
        scan, rows = libpaimon.Scan(table, splits_per_plan=100), 0
        while count := scan.next_plan().row_count():
            rows += count
        assert rows == manifests * FILES_PER_MANIFEST

    Ours().create(path, COLUMNS, [], [], {})
    step("write a file", path, lambda table: upsert(table, range(1), 0))
    multiply_files(path, manifests)
    step("first splits", path, first)
    step(f"all splits of {manifests * FILES_PER_MANIFEST} files", path, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("cases", nargs="*", default=["dynamic", "across", "plan"])
    arguments = parser.parse_args()
    cases: dict[str, Callable[[Path], None]] = {
        "dynamic": lambda path: measure_keys(path, [], round(30e6 * arguments.scale)),
        "across": lambda path: measure_keys(path, ["p"], round(20e6 * arguments.scale)),
        "plan": lambda path: measure_plan(path, round(100 * arguments.scale)),
    }
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as warehouse:
            cases[case](Path(warehouse, "db.db", "t"))


if __name__ == "__main__":
    main()
