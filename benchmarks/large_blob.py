"""Writes one BLOB of 3 GB by descriptor, reads it back by range, and reports the peak memory.

It needs twice the BLOB's size in the temporary directory, and fails above the memory limit.
"""

import argparse
import random
import resource
import shutil
import sys
import tempfile
import time
import zlib
from pathlib import Path

import pyarrow as pa

from libpaimon import Blob, BlobDescriptor, Catalog, Read, Runtime, Scan, Table, TableDefinition

MIB = 1 << 20
SCHEMA = pa.schema([("k", pa.int32()), ("v", pa.large_binary())])
KINDS = {
    "primary key": {"primary-key": "k", "bucket": "1"},
    "append": {"row-tracking.enabled": "true", "data-evolution.enabled": "true"},
}


def write_source(path: Path, mebibytes: int) -> int:
    """Returns the file's checksum. No two of its mebibytes are equal."""
    noise, checksum = random.Random(0).randbytes(MIB - 8), 0
    with path.open("wb") as file:
        for index in range(mebibytes):
            for part in (index.to_bytes(8), noise):
                file.write(part)
                checksum = zlib.crc32(part, checksum)
    return checksum


def create(warehouse: Path, options: dict[str, str]) -> Table:
    catalog = Catalog(Runtime(), {"warehouse": str(warehouse)})
    catalog.create_database("db")
    catalog.create_table("db", "t", TableDefinition(SCHEMA, options=options))
    return catalog.load_table("db", "t", options={"blob-as-descriptor": "true"})


def stored_checksum(table: Table) -> int:
    (row,) = Read(table).plan(Scan(table).next_plan()).read_all().to_pylist()
    blob, checksum = Blob(table, row["v"]), 0
    for offset in range(0, blob.size(), MIB):
        checksum = zlib.crc32(blob.read_at(offset, MIB), checksum)
    return checksum


def peak_mebibytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=3072, help="of the BLOB, in MiB")
    parser.add_argument("--limit", type=int, default=256, help="of the whole process, in MiB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        source, warehouse = Path(directory, "source"), Path(directory, "warehouse")
        expected = write_source(source, arguments.size)
        row = {"k": 1, "v": BlobDescriptor(str(source)).encode()}
        batch = pa.RecordBatch.from_pylist([row], SCHEMA)
        print(f"before: peak {peak_mebibytes()} MiB")
        for kind, options in KINDS.items():
            table, start = create(warehouse, options), time.perf_counter()
            table.write([batch])
            written = time.perf_counter()
            if stored_checksum(table) != expected:
                sys.exit(f"{kind}: the BLOB came back changed")
            times = f"write {written - start:.1f} s, read {time.perf_counter() - written:.1f} s"
            print(f"{kind}: {times}, peak {peak_mebibytes()} MiB")
            shutil.rmtree(warehouse)
    if peak_mebibytes() > arguments.limit:
        sys.exit(f"the peak is above {arguments.limit} MiB")


if __name__ == "__main__":
    main()
