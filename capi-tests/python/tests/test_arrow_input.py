"""Arrays as real producers hand them over, and tables that are made from their schemas."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars
import pyarrow as pa
import pytest

import adapter
from libpaimon import PaimonError, Read, Scan, Table
from peers import Ours


def stored(path: Path, rows: pa.Table, keys: str = "", **options: str) -> list[Any]:
    """Makes a table from the rows' schema, and gives what it holds after they are written."""
    settings = {key.replace("_", "-"): value for key, value in options.items()}
    adapter.create(str(path), rows.schema, keys.split(), [], settings)
    adapter.write(str(path), rows.to_batches())
    return contents(Ours().table(path))


def contents(table: Table) -> list[Any]:
    rows = Read(table).plan(Scan(table).next_plan()).read_all()
    rows.validate(full=True)
    return list(rows.to_pylist())


def littered(kind: pa.DataType, *buffers: bytes) -> pa.Array:
    """Three values, of which the second is null and has old bytes under it."""
    array = pa.Array.from_buffers(kind, 3, [pa.py_buffer(it) for it in (b"\5", *buffers)])
    array.validate(full=True)
    return array


def numbers(width: int, *values: int) -> bytes:
    return b"".join(value.to_bytes(width, "little", signed=True) for value in values)


def view(text: bytes) -> bytes:
    return numbers(4, len(text)) + text.ljust(12, b"\0")


LITTERED = [
    littered(pa.string(), numbers(4, 0, 1, 3, 4), b"a\xff\xc3b"),
    littered(pa.large_string(), numbers(8, 0, 1, 3, 4), b"a\xff\xc3b"),
    littered(pa.string_view(), view(b"a") + b"\x55" * 16 + view(b"b")),
    littered(pa.binary_view(), view(b"a") + b"\xf5" * 16 + view(b"b")),
    littered(pa.decimal128(5, 2), numbers(16, 1, -(2**127), 2)),
    littered(pa.decimal256(5, 2), numbers(32, 1, 2**200, 2)),
    littered(pa.time64("us"), numbers(8, 1000, -1, 2000)),
    littered(pa.timestamp("s"), numbers(8, 1, 2**62, 2)),
    littered(pa.uint64(), numbers(8, -1, -1, 2)),
    pa.DictionaryArray.from_arrays(littered(pa.int8(), numbers(1, 0, 99, 0)), ["a"], safe=False),
]


@pytest.mark.parametrize("array", LITTERED, ids=lambda array: str(array.type))
@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_what_lies_under_a_null_counts_for_nothing(
    array: pa.Array, format: str, path: Path
) -> None:
    if format != "parquet" and pa.types.is_time(array.type):
        array = array.cast(pa.time32("ms"))
    lists = pa.ListArray.from_arrays([0, 0, 2, 3], array)
    rows = pa.table({"k": [1, 2, 3], "v": array, "list": lists})
    rows = pa.concat_tables([rows[:1], rows[1:]])
    assert stored(path, rows, "k", bucket="1", **{"file.format": format}) == rows.to_pylist()


def test_text_that_is_seen_must_still_be_utf_8(path: Path) -> None:
    buffers = [pa.py_buffer(it) for it in (b"\5", numbers(4, 0, 1, 2, 3), b"a\xff\xff")]
    with pytest.raises(PaimonError, match="not UTF-8"):
        stored(path, pa.table({"v": pa.Array.from_buffers(pa.string(), 3, buffers)}))


def test_only_the_table_says_what_may_be_null(ours: Ours, path: Path) -> None:
    ours.create(path, {"v": "INT", "r": "ROW<a INT>"})
    field = pa.field("a", pa.int32(), nullable=False, metadata={b"pickle": b"\x80\xff"})
    nulls = pa.array([None], pa.int32())
    columns = [nulls, pa.StructArray.from_arrays([nulls], fields=[field])]
    schema = pa.schema([field.with_name("v"), ("r", columns[1].type)])
    adapter.write(str(path), [pa.record_batch(columns, schema=schema)])
    assert ours.read(path) == [(None, {"a": None})]


def test_a_time_lies_within_a_day(path: Path) -> None:
    with pytest.raises(PaimonError, match="no time of day"):
        stored(path, pa.table({"v": pa.array([86_400_000], pa.time32("ms"))}))


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
@pytest.mark.parametrize("options", [{}, {"primary-key": "k", "changelog-producer": "input"}])
def test_a_table_takes_the_batches_of_its_arrow_schema(
    format: str, options: dict[str, str], path: Path
) -> None:
    columns = {
        "k": ([1, 2], pa.uint8()),
        "u16": ([2**16 - 1, None], pa.uint16()),
        "u32": ([2**32 - 1, None], pa.uint32()),
        "u64": ([2**64 - 1, None], pa.uint64()),
        "hundreds": ([Decimal(1200), None], pa.decimal128(2, -2)),
        "large": ([b"a", None], pa.large_binary()),
        "inside": ([{"b": [b"a"]}, None], pa.struct([("b", pa.large_list(pa.large_binary()))])),
        "pixels": ([[255, 0], None], pa.list_(pa.uint8(), 2)),
        "vector": ([[0.5, 1], None], pa.list_(pa.float32(), 2)),
        "unseen": ([None, None], pa.dictionary(pa.int32(), pa.string())),
    }
    rows = pa.table({name: pa.array(*column) for name, column in columns.items()})
    assert stored(path, rows, **options, **{"file.format": format}) == rows.to_pylist()


def test_frames_of_polars_and_results_of_duckdb(path: Path) -> None:
    values = {
        "text": ["a text too long for a view", None],
        "bytes": [None, b"\xff"],
        "list": [[{"a": 1, "b": b"x"}], None],
        "day": [datetime.date(2024, 1, 2), None],
        "at": [datetime.datetime(2024, 1, 2, 3, 4, 5, 6), None],
    }
    frame = polars.DataFrame(values).with_columns(
        kind=polars.col("text").cast(polars.Categorical), count=polars.col("list").list.len()
    )
    query = """SELECT * FROM (VALUES
        (MAP {'a': [1, NULL]}, {'x': 1.5, 'y': 'é'}, 200::UTINYINT,
         TIME '01:02:03', [1, 2]::INT[2]),
        (NULL, NULL, NULL, NULL, NULL))"""
    for number, rows in enumerate([frame.to_arrow(), pa.table(frame), pa.table(duckdb.sql(query))]):
        assert stored(path.with_name(f"t{number}"), rows) == rows.to_pylist()
