"""The deepest input that is allowed, on a thread of 256 KiB. An overflow ends only a child."""

import functools
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from libpaimon import PaimonError, Read, Runtime, Scan
from peers import Ours

Wrap = Callable[[Any], Any]
SHAPES: dict[str, Wrap] = {
    "ARRAY<": lambda inner: [inner],
    "ROW<f ": lambda inner: {"f": inner},
    "MAP<INT, ": lambda inner: [(1, inner)],
}


def nest(wrap: Wrap, depth: int, innermost: Any) -> Any:
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), innermost)


def deep_column(start: str, file_format: str, ours: Ours, path: Path) -> None:
    # pyarrow imports 64 levels, and a map takes two.
    depth = 24 if file_format == "avro" else 30 if "MAP" in start else 32
    columns = {"k": "INT", "v": start * depth + "INT" + ">" * depth}
    ours.create(path, columns, ["k"], options={"bucket": "1", "file.format": file_format})
    table = ours.table(path)
    rows = pa.Table.from_pylist([{"k": 1, "v": nest(SHAPES[start], depth, 7)}], table.schema())
    for _ in range(2):
        table.write(rows.to_batches())
    ours.compact(path)
    assert Read(table).plan(Scan(table).next_plan()).read_all().num_rows == 1


def shredded_variant(wrap: Wrap, ours: Ours, path: Path) -> None:
    ours.create(path, {"v": "VARIANT"}, options={"type": "format-table", "file.format": "parquet"})
    shredded = nest(lambda inner: {"typed_value": wrap(inner)}, 50, {"typed_value": 7})
    column = pa.array([{"metadata": b"\x01\x00\x00"} | shredded])
    pq.write_table(pa.table({"v": column}), path / "a.parquet", store_schema=False)
    table = ours.table(path)
    (row,) = Read(table).plan(Scan(table).next_plan()).read_all().to_pylist()
    assert row["v"]["value"].endswith(b"\x0c\x07")


def endless_json(ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT"})
    ours.write(path, [(1,)])
    for name in ["snapshot/snapshot-1", "schema/schema-0"]:
        (path / name).write_text('{"fields": [' + '{"x": ' * 100_000)
        with pytest.raises(PaimonError, match="recursion limit"):
            ours.read(path)


CASES: dict[str, Callable[[Ours, Path], None]] = {
    f"{file_format} {start}": functools.partial(deep_column, start, file_format)
    for file_format in ["parquet", "orc", "avro"]
    for start in SHAPES
} | {
    "shredded arrays": functools.partial(shredded_variant, SHAPES["ARRAY<"]),
    "shredded objects": functools.partial(shredded_variant, SHAPES["ROW<f "]),
    "endless JSON": endless_json,
}


@pytest.mark.skipif(os.environ.get("PAIMON_PROFILE") == "dev", reason="frames are unoptimized")
def test_the_deepest_input_fits_a_small_stack(tmp_path: Path) -> None:
    subprocess.run([sys.executable, __file__, tmp_path], check=True)


def run_cases(warehouse: Path) -> None:
    ours = Ours()
    ours.runtime = Runtime({"threads": "0"})
    for number, (name, case) in enumerate(CASES.items()):
        print(name, flush=True)
        case(ours, warehouse / "db.db" / f"t{number}")


if __name__ == "__main__":
    threading.stack_size(256 << 10)
    ThreadPoolExecutor(1).submit(run_cases, Path(sys.argv[1])).result()
