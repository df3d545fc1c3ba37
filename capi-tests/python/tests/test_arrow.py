"""Arrow's types on the way in and out, and the adapter."""

import datetime
import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

import adapter
from libpaimon import PaimonError
from peers import Java, Ours, rows_of


def test_an_arrow_schema_becomes_the_schema_that_java_would_make(java: Java, path: Path) -> None:
    inner = pa.struct([("b", pa.list_(pa.struct([("c", pa.int16())]))), ("d", pa.date32())])
    columns = {
        "a": (inner, "ROW<b ARRAY<ROW<c SMALLINT>>, d DATE>"),
        "k": (pa.int64(), "BIGINT"),
        "s": (pa.dictionary(pa.int8(), pa.large_string()), "STRING"),
        "m": (pa.map_(pa.string(), pa.decimal128(20, 2)), "MAP<STRING, DECIMAL(20, 2)>"),
        "z": (pa.binary(4), "BINARY(4)"),
        "t": (pa.timestamp("ns"), "TIMESTAMP(9)"),
        "i": (pa.timestamp("ms", "Asia/Tokyo"), "TIMESTAMP(3) WITH LOCAL TIME ZONE"),
    }
    theirs = path.with_name("theirs")
    schema = pa.schema((name, arrow) for name, (arrow, _) in columns.items())
    adapter.create(str(path), schema, ["k"], [], {})
    java.create(theirs, {name: sql for name, (_, sql) in columns.items()}, ["k"])
    a, b = (json.loads((table / "schema" / "schema-0").read_text()) for table in (path, theirs))
    for key in ("fields", "highestFieldId", "primaryKeys", "partitionKeys"):
        assert a[key] == b[key]


def test_any_slice_of_nested_rows_is_written(path: Path) -> None:
    point = pa.struct([("x", pa.int32()), ("at", pa.struct([("name", pa.string_view())]))])
    kinds = [("k", pa.int32()), ("s", pa.string()), ("p", point), ("l", pa.list_(point))]
    points = [{"x": k, "at": {"name": "n" * 5 * k}} if k % 3 else None for k in range(12)]
    rows = [{"k": k, "s": f"s{k}", "p": points[k], "l": points[k : k + 2]} for k in range(12)]
    whole = pa.array(rows, pa.struct(kinds))
    adapter.create(str(path), pa.schema(kinds), [], [], {})
    batch = pa.RecordBatch.from_struct_array(whole)
    # Unlike a batch's slice, an array's has its offset on the outermost struct.
    adapter.write(str(path), [whole[:1], whole[1:9], whole[9:9], batch[9:9], batch[9:]])
    assert adapter.read(str(path), {}, None, None, None).read_all().to_pylist() == rows


def test_no_exported_array_has_an_offset(path: Path) -> None:
    flags = [None if k % 5 == 0 else k % 3 == 0 for k in range(20)]
    batch = pa.record_batch({"b": flags, "r": [{"b": flag} for flag in flags]})
    adapter.create(str(path), batch.schema, [], [], {})
    adapter.write(str(path), [batch])
    read = list(adapter.read(str(path), {"read.batch-size": "3"}, None, None, None))
    assert {(part["b"].offset, part["r"].field("b").offset) for part in read} == {(0, 0)}
    assert len(read) > 1 and pa.Table.from_batches(read).to_pylist() == batch.to_pylist()


def test_the_time_zone_of_the_process_changes_no_value(ours: Ours, path: Path) -> None:
    wall = datetime.datetime(2024, 3, 10, 2, 30)
    ours.create(path, {"wall": "TIMESTAMP(3)", "instant": "TIMESTAMP(3) WITH LOCAL TIME ZONE"})
    ours.write(path, [(wall, wall.replace(tzinfo=datetime.UTC))])
    script = """import adapter, sys
table = adapter.read(sys.argv[1], {}, None, None, None).read_all()
adapter.write(sys.argv[1], table.to_batches())
print(*table.schema.types, *(column[0].value for column in table.columns))"""
    environment = os.environ | {"TZ": "EST5EDT"}
    types = subprocess.check_output([sys.executable, "-c", script, path], env=environment)
    assert types == b"timestamp[ms] timestamp[ms, tz=UTC] 1710037800000 1710037800000\n"
    assert ours.read(path) == [(wall, wall.replace(tzinfo=datetime.UTC))] * 2


def test_a_timestamp_beyond_nanoseconds_names_the_way_out(java: Java, path: Path) -> None:
    far = datetime.datetime(9999, 12, 31, 23, 59, 59, 999999)
    java.create(path, {"at": "TIMESTAMP(9)"})
    java.write(path, [(far,)])
    with pytest.raises((OSError, pa.ArrowException), match=r"read\.timestamp-unit"):
        adapter.read(str(path), {}, None, None, None).read_all()
    in_micros = adapter.read(str(path), {"read.timestamp-unit": "micros"}, None, None, None)
    assert rows_of(in_micros) == [(far,)]


def test_the_adapter_plans_looks_up_and_reports(path: Path) -> None:
    batch = pa.record_batch({"k": [1, 2, 3, 4], "v": ["a", "b", "é", "d"]})
    adapter.create(str(path), batch.schema, ["k"], [], {"bucket": "1"})
    adapter.write(str(path), [batch.slice(0, 2)])
    adapter.write(str(path), [batch.slice(2)])
    assert (adapter.plan(str(path), None), adapter.plan(str(path), [">", "k", 2])) == (4, 2)
    lookup = adapter.open_lookup(str(path))
    assert (rows_of(lookup({"k": 3})), rows_of(lookup({"k": 5}))) == ([(3, "é")], [])

    with pytest.raises(NotImplementedError, match="Duration"):
        adapter.create(f"{path}2", pa.schema([("k", pa.duration("s"))]), [], [], {})
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        adapter.plan(f"{path}2", None)
