"""Times planning 100,000 files, and serializing their splits, for each kind of table."""

import argparse
import json
import struct
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import fastavro
import numpy as np
import pyarrow as pa

import adapter
import libpaimon
import tables
from libpaimon.edit import prepare_delete

Record = dict[str, Any]

_PARTITIONS, _FILES_PER_PARTITION, _PARTITIONS_PER_MANIFEST = 1000, 100, 5
_ROWS_PER_FILE, _FILE_BYTES = 100_000, 2 << 20
# Of a keyed table, these are at level 0 and overlap all others.
_NEW_FILES = 4
_VECTORS = {"deletion-vectors.enabled": "true"}

KINDS: dict[str, tuple[list[str], dict[str, str]]] = {
    "append": ([], {}),
    "append-vectors": ([], _VECTORS),
    "keyed": (["day", "id"], {"bucket": "1"}),
    "keyed-vectors": (["day", "id"], {"bucket": "1"} | _VECTORS),
}


def _with_number(row: bytes, number: int) -> bytes:
    """A serialized binary row of one integer, with another."""
    return row[:12] + struct.pack("<q", number)


class _Template:
    """Writes variations of a real snapshot's only file, whose data files do not exist."""

    def __init__(self, path: Path, keys: list[str], options: dict[str, str]) -> None:
        rows = tables.orders(np.arange(10)).append_column("day", pa.array([0] * 10))
        adapter.create(str(path), rows.schema, keys, ["day"], options)
        adapter.write(str(path), rows.to_batches())
        if options.items() >= _VECTORS.items():
            table = libpaimon.Table.open(libpaimon.Runtime(), str(path))
            latest = libpaimon.Scan(table).next_plan().snapshot_id()
            one_row = libpaimon.Predicate.parse(["=", "id", 1])
            libpaimon.Commit(table).apply(prepare_delete(table, latest, one_row)[0])
        self.folder, self.is_keyed = path / "manifest", bool(keys)
        self.file = max(path.glob("snapshot/snapshot-*"))
        self.snapshot = json.loads(self.file.read_text())
        first = json.loads((path / "snapshot/snapshot-1").read_text())
        self.list_schema, self.listed = self.first(first["deltaManifestList"])
        self.entry_schema, self.entry = self.first(self.listed["_FILE_NAME"])

    def first(self, name: str) -> tuple[Any, Record]:
        with (self.folder / name).open("rb") as file:
            reader: Any = fastavro.reader(file)
            return json.loads(reader.metadata["avro.schema"]), next(reader)

    def write(self, schema: Any, records: Iterable[Record]) -> Path:
        path = self.folder / f"manifest-{uuid.uuid4()}"
        with path.open("wb") as file:
            fastavro.writer(file, schema, records, codec="zstandard", sync_interval=64_000)
        return path

    def name(self, day: int, number: int) -> str:
        return f"data-{uuid.uuid5(uuid.NAMESPACE_OID, f'{day}/{number}')}-0.parquet"

    def entries(self, day: int) -> Iterator[Record]:
        file, partition = self.entry["_FILE"], _with_number(self.entry["_PARTITION"], day)
        for number in range(_FILES_PER_PARTITION):
            first, last = number * _ROWS_PER_FILE, (number + 1) * _ROWS_PER_FILE - 1
            changes = {
                "_FILE_NAME": self.name(day, number),
                "_FILE_SIZE": _FILE_BYTES,
                "_ROW_COUNT": _ROWS_PER_FILE,
                "_MIN_SEQUENCE_NUMBER": first,
                "_MAX_SEQUENCE_NUMBER": last,
            }
            if self.is_keyed:
                has_vectors = bool(self.snapshot.get("indexManifest"))
                is_new = number >= _FILES_PER_PARTITION - _NEW_FILES and not has_vectors
                changes["_LEVEL"] = 0 if is_new else 5
                changes["_MIN_KEY"] = _with_number(file["_MIN_KEY"], 0 if is_new else first)
                changes["_MAX_KEY"] = _with_number(file["_MAX_KEY"], last)
            yield self.entry | {"_PARTITION": partition, "_FILE": file | changes}

    def manifest(self, days: range) -> Record:
        path = self.write(self.entry_schema, (it for day in days for it in self.entries(day)))
        bounds = [_with_number(self.entry["_PARTITION"], day) for day in (days[0], days[-1])]
        return self.listed | {
            "_FILE_NAME": path.name,
            "_FILE_SIZE": path.stat().st_size,
            "_NUM_ADDED_FILES": len(days) * _FILES_PER_PARTITION,
            "_PARTITION_STATS": dict(zip(["_MIN_VALUES", "_MAX_VALUES"], bounds, strict=True))
            | {"_NULL_COUNTS": [0]},
            "_MIN_LEVEL": None,
            "_MAX_LEVEL": None,
        }

    def vectors(self) -> Path:
        """Every fourth file has one."""
        schema, entry = self.first(self.snapshot["indexManifest"])
        vector = entry["_DELETIONS_VECTORS_RANGES"][0]

        def of_partition(day: int) -> Record:
            names = [self.name(day, number) for number in range(0, _FILES_PER_PARTITION, 4)]
            return entry | {
                "_PARTITION": _with_number(entry["_PARTITION"], day),
                "_DELETIONS_VECTORS_RANGES": [vector | {"f0": name} for name in names],
            }

        return self.write(schema, map(of_partition, range(_PARTITIONS)))

    def multiply(self) -> None:
        step = _PARTITIONS_PER_MANIFEST
        listed = [self.manifest(range(day, day + step)) for day in range(0, _PARTITIONS, step)]
        changes: Record = {"baseManifestListSize": None, "deltaManifestListSize": None}
        changes["baseManifestList"] = self.write(self.list_schema, listed[:-1]).name
        changes["deltaManifestList"] = self.write(self.list_schema, listed[-1:]).name
        if self.snapshot.get("indexManifest"):
            changes["indexManifest"] = self.vectors().name
        self.file.write_text(json.dumps(self.snapshot | changes))


def _once(path: Path) -> tuple[float, float]:
    """From a runtime that has cached nothing."""
    table = libpaimon.Table.open(libpaimon.Runtime(), str(path))
    start = time.perf_counter()
    plan = libpaimon.Scan(table).next_plan()
    planned = time.perf_counter()
    if plan.row_count() != _PARTITIONS * _FILES_PER_PARTITION * _ROWS_PER_FILE:
        raise RuntimeError(f"{path.name} was planned with {plan.row_count()} rows")
    splits = plan.splits()
    listed = time.perf_counter()
    for split in splits:
        split.serialize()
    return planned - start, time.perf_counter() - listed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path, help="where tables are built on first use")
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    arguments = parser.parse_args()
    print(f"{'100,000 files':<18}{'plan ms':>9}{'serialize ms':>14}")
    for kind in arguments.kinds:
        path = arguments.warehouse.resolve() / "plans.db" / kind
        built = path.with_suffix(".built")
        if not built.exists():
            _Template(path, *KINDS[kind]).multiply()
            built.touch()
        plans, serializations = zip(*(_once(path) for _ in range(7)), strict=True)
        print(f"{kind:<18}{min(plans) * 1e3:>9.1f}{min(serializations) * 1e3:>14.1f}", flush=True)


if __name__ == "__main__":
    main()
