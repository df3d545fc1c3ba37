"""The memory of writing one BLOB of 3 GiB by descriptor, and of reading it back by range."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from libpaimon import Blob, BlobDescriptor, Read, Runtime, Scan, Table

from ..bench import Bench
from ..contenders.implementation import Options
from ..contenders.ours import Ours
from ..data.dataset import table_in
from ..data.lineitems import EVOLUTION_OPTIONS
from ..data.rows import bits
from ..measure import MIB, PeakMemory, expect, expect_at_most, timer
from ..processes import isolated
from ..report import Cell, Figures

_MOST_MEBIBYTES = 128
_SCHEMA = pa.schema([("k", pa.int32()), ("v", pa.large_binary())])
_KINDS = {"Primary key": {"primary-key": "k", "bucket": "1"}, "Append": EVOLUTION_OPTIONS}


def run(bench: Bench) -> Iterator[Figures]:
    rows: list[list[Cell]] = []
    with bench.scratch() as folder:
        source = folder / "source"
        checksum = _write_source(source, bench.count(3072, least=2))
        for kind, options in _KINDS.items():
            with bench.scratch() as warehouse:
                figures = isolated(_round_trip, table_in(warehouse), options, source, checksum)
            rows.append([kind, *figures])
    yield Figures("A large BLOB", ["Table", "Writing, s", "Reading, s", "Peak MiB"], rows)


def _write_source(path: Path, mebibytes: int) -> int:
    """Gives the file's checksum. No two of its mebibytes are equal."""
    block, checksum = bits(np.arange(MIB // 8), 0), 0
    with path.open("wb") as file:
        for index in range(mebibytes):
            block[0] = index
            file.write(block.data)
            checksum = zlib.crc32(block.data, checksum)
    return checksum


def _round_trip(path: Path, options: Options, source: Path, checksum: int) -> list[Cell]:
    Ours().create(path, _SCHEMA, options={**options, "blob-as-descriptor": "true"})
    row = {"k": 1, "v": BlobDescriptor(str(source)).encode()}
    batch = pa.RecordBatch.from_pylist([row], _SCHEMA)
    memory = PeakMemory()
    writing = timer(Ours().write, path, [batch])()
    reading = timer(_read_back, path, checksum)()
    expect_at_most("MiB that the process grew", memory.mebibytes(), _MOST_MEBIBYTES)
    return [writing, reading, memory.mebibytes()]


def _read_back(path: Path, expected: int) -> None:
    table = Table.open(Runtime(), path)
    (row,) = Read(table).plan(Scan(table).next_plan()).read_all().to_pylist()
    blob, checksum = Blob(table, row["v"]), 0
    for offset in range(0, blob.size(), MIB):
        checksum = zlib.crc32(blob.read_at(offset, MIB), checksum)
    expect("the BLOB's checksum", checksum, expected)
