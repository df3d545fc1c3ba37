"""Tables to plan: made-up manifests, which name data files that do not exist."""

import io
import json
import struct
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import fastavro

Record = dict[str, Any]

ADD, DELETE = 0, 1


def patched(row: bytes, values: Mapping[int, int]) -> bytes:
    """Sets non-negative integers, by position, in a serialized binary row of up to 56 fields."""
    result = bytearray(row)
    for position, value in values.items():
        struct.pack_into("<q", result, 4 + 8 + 8 * position, value)
    return bytes(result)


def data_file_name(number: int) -> str:
    return f"data-{uuid.uuid5(uuid.NAMESPACE_OID, str(number))}-0.parquet"


class Template:
    """Writes variations of the only file of a table's first commit.

    A partitioned table has one partition key, which is stored as an integer.
    """

    def __init__(self, table: Path) -> None:
        self._folder = table / "manifest"
        self._snapshot_file = max(table.glob("snapshot/snapshot-*"))
        self.snapshot: Record = json.loads(self._snapshot_file.read_text())
        first = json.loads((table / "snapshot" / "snapshot-1").read_text())
        self._list_schema, self._listed = self.first_record(first["deltaManifestList"])
        self._entry_schema, self._entry = self.first_record(self._listed["_FILE_NAME"])
        self.file: Record = self._entry["_FILE"]

    def partition(self, number: int) -> bytes:
        return patched(self._entry["_PARTITION"], {0: number})

    def entry(self, changes: Record, partition: int | None = None, kind: int = ADD) -> Record:
        """Of the file with these changes."""
        entry = self._entry | {"_KIND": kind, "_FILE": self.file | changes}
        return entry if partition is None else entry | {"_PARTITION": self.partition(partition)}

    def manifest(self, entries: Sequence[Record]) -> Record:
        """Takes entries in the order of their partitions, and gives the record that lists them."""
        path = self.write(self._entry_schema, entries)
        levels = [entry["_FILE"]["_LEVEL"] for entry in entries]
        bounds = {"_MIN_VALUES": entries[0]["_PARTITION"], "_MAX_VALUES": entries[-1]["_PARTITION"]}
        return self._listed | {
            "_FILE_NAME": path.name,
            "_FILE_SIZE": path.stat().st_size,
            "_NUM_ADDED_FILES": sum(entry["_KIND"] == ADD for entry in entries),
            "_NUM_DELETED_FILES": sum(entry["_KIND"] == DELETE for entry in entries),
            "_PARTITION_STATS": self._listed["_PARTITION_STATS"] | bounds,
            "_MIN_LEVEL": min(levels),
            "_MAX_LEVEL": max(levels),
        }

    def copy(self, manifest: Record, old: bytes, new: bytes) -> Record:
        """Replaces bytes by as many others, which is far quicker than encoding entries."""
        path = self._new_path()
        source = io.BytesIO((self._folder / manifest["_FILE_NAME"]).read_bytes())
        with path.open("wb") as file:
            writer = fastavro.write.Writer(file, self._entry_schema, "zstandard")
            for block in fastavro.block_reader(source):
                block.bytes_ = io.BytesIO(block.bytes_.getvalue().replace(old, new))
                writer.write_block(block)
            writer.flush()
        return manifest | {"_FILE_NAME": path.name, "_FILE_SIZE": path.stat().st_size}

    def publish(self, manifests: Sequence[Record], changes: Record) -> None:
        """Makes these the manifests of the latest snapshot, and changes other fields of it."""
        lists: Record = {}
        for name, listed in {"base": manifests[:-1], "delta": manifests[-1:]}.items():
            path = self.write(self._list_schema, listed)
            lists[f"{name}ManifestList"] = path.name
            lists[f"{name}ManifestListSize"] = path.stat().st_size
        self._snapshot_file.write_text(json.dumps(self.snapshot | lists | changes))

    def first_record(self, name: str) -> tuple[Any, Record]:
        """Of a file among the manifests, with its schema."""
        with (self._folder / name).open("rb") as file:
            reader: Any = fastavro.reader(file)
            return json.loads(reader.metadata["avro.schema"]), next(reader)

    def write(self, schema: Any, records: Iterable[Record]) -> Path:
        path = self._new_path()
        with path.open("wb") as file:
            # Java closes an Avro block at 64000 bytes.
            fastavro.writer(file, schema, records, codec="zstandard", sync_interval=64_000)
        return path

    def _new_path(self) -> Path:
        return self._folder / f"manifest-{uuid.uuid4()}-0"
