"""Files of other writers, in every stored type, read as every type that a table may declare."""

import datetime
import decimal
import random
import struct
import uuid
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import fastavro
import polars
import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest
from pyarrow import types

from libpaimon import Predicate, Read, Scan, Table
from peers import Java, Ours, ordered, rows_of
from peers.samples import SCALARS, TYPES
from peers.stored import snapshot

ROWS = 600
NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DAY = 86_400 * 10**9
EXACT = decimal.Context(prec=80, rounding=decimal.ROUND_HALF_UP)
REFUSAL = (OSError, NotImplementedError)

STORED = [
    *(pa.null(), pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64()),
    *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64(), pa.float32(), pa.float64()),
    *(pa.decimal128(4, 0), pa.decimal128(9, 3), pa.decimal128(18, 2), pa.decimal128(30, 2)),
    *(pa.string(), pa.binary(), pa.binary(3), pa.date32(), pa.time32("ms"), pa.time64("us")),
    *(pa.timestamp("ms"), pa.timestamp("us"), pa.timestamp("ns"), pa.timestamp("us", "UTC")),
]
DECLARED = [
    *("BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(5, 1)"),
    *("DECIMAL(20, 0)", "DECIMAL(38, 4)", "STRING", "BYTES", "DATE", "TIME(3)", "TIMESTAMP(3)"),
    *("TIMESTAMP(6) WITH LOCAL TIME ZONE", "TIMESTAMP(9)", "ARRAY<INT>", "ROW<a INT>"),
]


def is_number(kind: pa.DataType) -> bool:
    tests = (types.is_boolean, types.is_integer, types.is_floating, types.is_decimal)
    return any(test(kind) for test in tests)


def is_bytes(kind: pa.DataType) -> bool:
    return bool(kind in (pa.string(), pa.binary()) or types.is_fixed_size_binary(kind))


def tick(kind: pa.DataType) -> int:
    return DAY if types.is_date(kind) else NANOS[kind.unit]


def integers(kind: pa.DataType) -> range:
    half = 2 ** (kind.bit_width - 1)
    return range(-half, half) if types.is_signed_integer(kind) else range(2 * half)


def random_column(kind: pa.DataType, chance: random.Random, is_small: bool) -> pa.Array:
    """Sorted, so that statistics decide, with scattered nulls and a stretch of them."""

    def value() -> Any:
        if types.is_boolean(kind):
            return chance.random() < 0.5
        if types.is_integer(kind):
            span = integers(kind)
            return chance.randrange(100) if is_small else chance.randrange(span.start, span.stop)
        if types.is_floating(kind):
            return float(chance.randrange(100)) if is_small else chance.randrange(-999, 999) / 4
        if types.is_decimal(kind):
            if is_small:
                return Decimal(chance.randrange(100))
            limit = 10**kind.precision
            return Decimal(chance.randrange(1 - limit, limit)).scaleb(-kind.scale, EXACT)
        if types.is_string(kind):
            return "".join(chance.choices("xé😀 ", k=chance.randrange(4 if is_small else 90)))
        if is_bytes(kind):
            return bytes(chance.choices(b"xyz" if is_small else b"\0\x7f\x80\xff", k=3))
        nanos = (
            chance.randrange(DAY) if types.is_time(kind) else chance.randrange(-(10**18), 10**18)
        )
        return nanos // tick(kind)

    if types.is_null(kind):
        return pa.nulls(ROWS)
    values = sorted(value() for _ in range(ROWS))
    gaps = [chance.random() < 0.1 or 100 <= row < 300 for row in range(ROWS)]
    return pa.array([None if gap else it for it, gap in zip(values, gaps, strict=True)], kind)


def plain(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Dates and times as nanoseconds."""
    kind = column.type
    if not types.is_temporal(kind):
        return list(column.to_pylist())
    counts = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
    return [None if count is None else count * tick(kind) for count in counts]


def as_number(value: Any, stored: pa.DataType, declared: pa.DataType) -> Any:
    if types.is_floating(declared):
        near = struct.unpack("f", struct.pack("f", value))[0]
        near = near if declared == pa.float32() else float(value)
        if types.is_decimal(stored):
            return pytest.approx(near, rel=1e-6 if declared == pa.float32() else 1e-15)
        fits = near == value or types.is_floating(stored)
    elif types.is_decimal(declared):
        near = Decimal(value).quantize(Decimal(1).scaleb(-declared.scale), context=EXACT)
        is_short = abs(near) < 10 ** (declared.precision - declared.scale)
        fits = is_short and (near == value or types.is_decimal(stored))
    else:
        near = int(value)
        fits = near == value and near in (
            range(2) if declared == pa.bool_() else integers(declared)
        )
    if not fits:
        raise ValueError
    return near


def as_declared(value: Any, stored: pa.DataType, declared: pa.DataType) -> Any:
    """The right value. A ValueError says that there is none."""
    if is_number(stored) and is_number(declared):
        return as_number(value, stored, declared)
    if is_bytes(stored) and is_bytes(declared):
        content = value.encode() if isinstance(value, str) else value
        return content.decode() if declared == pa.string() else content
    is_wall_clock = types.is_timestamp(declared) and not declared.tz
    if (
        (types.is_date(stored) and (types.is_date(declared) or is_wall_clock))
        or (types.is_time(stored) and types.is_time(declared))
        or (types.is_timestamp(stored) and types.is_timestamp(declared))
    ):
        return value - value % tick(declared)
    raise ValueError


def is_left_open(stored: pa.DataType, declared: pa.DataType, format: str) -> bool:
    """Java takes these stored numbers or bytes as they are, and spells values of ORC as text."""
    return bool(
        (types.is_signed_integer(stored) and types.is_temporal(declared))
        or (stored in (pa.date32(), pa.time32("ms")) and types.is_integer(declared))
        or (types.is_decimal(stored) and declared == pa.binary())
        or (format == "orc" and declared == pa.string() and not is_bytes(stored))
    )


def read(table: Table, name: str, filter: list[Any] | None = None) -> pa.ChunkedArray:
    predicate = Predicate.parse(filter)
    rows = Read(table, [name], predicate).plan(Scan(table, predicate).next_plan()).read_all()
    rows.validate(full=True)
    return rows[name]


def check_filters(table: Table, name: str, column: pa.ChunkedArray, chance: random.Random) -> None:
    values = plain(column)
    present = [row for row, value in enumerate(values) if value is not None]
    assert len(read(table, name, ["is_null", name])) == len(values) - len(present)
    assert len(read(table, name, ["is_not_null", name])) == len(present)
    if not present or types.is_nested(column.type):
        return
    tests: dict[str, Callable[[Any, Any], bool]] = {
        "=": lambda a, b: a == b,
        "<=": lambda a, b: a <= b,
        ">=": lambda a, b: a >= b,
    }
    for row, operator in zip((chance.choice(present), present[0], present[-1]), tests, strict=True):
        expected = [values[at] for at in present if tests[operator](values[at], values[row])]
        found = plain(read(table, name, [operator, name, column[row]]))
        assert sorted(found) == sorted(expected), (name, operator, column[row])


def by_pyarrow(rows: pa.Table, file: Path, chance: random.Random) -> None:
    pq.write_table(
        rows,
        file,
        row_group_size=chance.choice([100, 300, ROWS]),
        compression=chance.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        use_dictionary=chance.random() < 0.5,
        data_page_version=chance.choice(["1.0", "2.0"]),
        data_page_size=chance.choice([64, 1 << 20]),
        write_batch_size=50,
        write_statistics=chance.random() < 0.8,
        write_page_index=chance.random() < 0.7,
        write_page_checksum=chance.random() < 0.5,
        store_decimal_as_integer=chance.random() < 0.5,
        use_deprecated_int96_timestamps=chance.random() < 0.3,
    )


def by_orc_cpp(rows: pa.Table, file: Path, chance: random.Random) -> None:
    orc.write_table(
        rows,
        file,
        file_version=chance.choice(["0.11", "0.12"]),
        compression=chance.choice(["uncompressed", "snappy", "zlib", "lz4", "zstd"]),
        row_index_stride=chance.choice([50, 10_000]),
        batch_size=100,
        stripe_size=chance.choice([1024, 1 << 26]),
        dictionary_key_size_threshold=chance.choice([0.0, 1.0]),
    )


def by_polars(rows: pa.Table, file: Path, chance: random.Random) -> None:
    polars.DataFrame(rows).write_parquet(
        file,
        compression=chance.choice(["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        statistics=chance.random() < 0.8,
        row_group_size=chance.choice([100, ROWS]),
        data_page_size=chance.choice([256, 1 << 20]),
    )


def by_duckdb(rows: pa.Table, file: Path, chance: random.Random) -> None:
    codec = chance.choice(["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"])
    settings = f"FORMAT parquet, COMPRESSION {codec}, PARQUET_VERSION {chance.choice(['v1', 'v2'])}"
    with duckdb.connect() as database:
        database.register("rows", rows)
        database.execute(f"COPY rows TO '{file}' ({settings})")


def orc_has(kind: pa.DataType) -> bool:
    return not (types.is_null(kind) or types.is_unsigned_integer(kind) or types.is_time(kind))


def format_table(ours: Ours, path: Path, format: str, columns: dict[str, str]) -> Table:
    options = {
        "type": "format-table",
        "file.format": format,
        "orc.timestamp-ltz.legacy.type": "false",
    }
    ours.create(path, columns, options=options)
    return ours.table(path)


def check_column(
    table: Table, name: str, stored: pa.Array, format: str, chance: random.Random
) -> None:
    declared = table.schema().field(name).type
    if is_left_open(stored.type, declared, format):
        return
    try:
        values = plain(stored)
        expected = [it if it is None else as_declared(it, stored.type, declared) for it in values]
    except ValueError:
        with pytest.raises(REFUSAL, match=f"(CORRUPT|UNSUPPORTED).*'{name}'"):
            print(stored.type, declared, read(table, name)[:3])
        return
    column = read(table, name)
    assert plain(column) == expected, (stored.type, declared)
    check_filters(table, name, column, chance)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("write", [by_pyarrow, by_orc_cpp, by_polars, by_duckdb])
def test_each_stored_type_gives_the_right_value_or_an_error(
    write: Callable[[pa.Table, Path, random.Random], None], seed: int, ours: Ours, path: Path
) -> None:
    chance, format = random.Random(seed), "orc" if write is by_orc_cpp else "parquet"
    kinds = [kind for kind in STORED if format == "parquet" or orc_has(kind)]
    columns = {f"c{n}": random_column(kind, chance, seed % 2 == 0) for n, kind in enumerate(kinds)}
    file = path.parent.with_name("file")
    write(pa.table(columns), file, chance)
    for number, sql in enumerate(DECLARED):
        place = path.with_name(f"t{number}")
        table = format_table(ours, place, format, dict.fromkeys(columns, sql))
        (place / "file").hardlink_to(file)
        for name, stored in columns.items():
            check_column(table, name, stored, format, chance)


def java_settings() -> Iterator[dict[str, str]]:
    codecs = {"parquet": "snappy gzip zstd", "orc": "none zlib lz4 lzo", "avro": "null snappy zstd"}
    for format, names in codecs.items():
        yield from ({"file.format": format, "file.compression": name} for name in names.split())


@pytest.mark.parametrize("options", list(java_settings()), ids=lambda it: "-".join(it.values()))
def test_no_filter_loses_a_row_of_javas(
    options: dict[str, str], java: Java, ours: Ours, path: Path
) -> None:
    chance = random.Random(str(options))
    makers = {sql: make for sql, make in TYPES.items() if not sql.startswith("MULTISET")}
    if options["file.format"] == "avro":
        makers = {sql: make for sql, make in makers.items() if "TIMESTAMP(9)" not in sql}
    # Java 0.9 bounds these as signed numbers.
    makers["BYTES"] = lambda n: bytes([1 + n % 2, (0, 0x80, 0xFF)[n % 3]])
    settings = {
        "metadata.stats-mode": chance.choice(["full", "truncate(2)", "truncate(16)"]),
        "parquet.page.row.count.limit": "20",
        "write-only": "true",
    }
    java.create(path, {f"c{n}": sql for n, sql in enumerate(makers)}, options=options | settings)
    rows = []
    for count in (3, 8, 300):
        numbers = sorted(chance.choices(range(400), k=count))
        part = [
            tuple(None if chance.random() < 0.2 else make(n) for make in makers.values())
            for n in numbers
        ]
        java.write(path, part)
        rows += part
    table = ours.table(path)
    for place, sql in enumerate(makers):
        name, written = f"c{place}", [row[place] for row in rows]
        assert rows_of(pa.table([read(table, name)], [name])) == ordered(zip(written)), sql
        for value in {it for it in written[:14] if it is not None} if sql in SCALARS else ():
            assert len(read(table, name, ["=", name, value])) == written.count(value), sql
        check_filters(table, name, read(table, name), chance)


ID = uuid.UUID(int=0x1234 << 100)
MOMENT = datetime.datetime(2024, 1, 2, 3, 4, 5, 678_000)


def logical(base: str, meaning: str, **more: Any) -> dict[str, Any]:
    return {"type": base, "logicalType": meaning, **more}


AVRO_CELLS: list[tuple[Any, Any, str, Any]] = [
    ("null", None, "ARRAY<STRING>", None),
    ("int", 7, "DECIMAL(5, 2)", Decimal(7)),
    ("int", 300, "TINYINT", "CORRUPT"),
    (["long", "null"], 2**40, "DOUBLE", 2.0**40),
    ("float", 1.5, "DOUBLE", 1.5),
    ("double", 1e300, "FLOAT", "CORRUPT"),
    ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "b", "STRING", "b"),
    (logical("fixed", "uuid", name="u", size=16), ID.bytes, "STRING", str(ID)),
    (logical("bytes", "decimal", precision=9, scale=2), Decimal("12.00"), "INT", 12),
    (logical("bytes", "decimal", precision=9, scale=2), Decimal("0.65"), "STRING", "CORRUPT"),
    (logical("bytes", "decimal", precision=9, scale=2), Decimal(100), "DECIMAL(3, 1)", "CORRUPT"),
    (logical("long", "time-micros"), 1_002_000, "TIME(3)", datetime.time(0, 0, 1, 2000)),
    (logical("long", "timestamp-nanos"), 1704164645678000000, "TIMESTAMP(3)", MOMENT),
    (logical("long", "timestamp-millis"), 1, "BIGINT", "CORRUPT"),
    (logical("int", "date"), 1, "TIME(3)", "CORRUPT"),
    (["int", "string"], 1, "INT", "UNSUPPORTED"),
    (
        {"type": "record", "name": "r", "fields": [{"name": "userid", "type": "int"}]},
        {"userid": 5},
        "ROW<userId BIGINT>",
        {"userId": 5},
    ),
]


@pytest.mark.parametrize(("stored", "value", "sql", "expected"), AVRO_CELLS)
def test_avro_types_that_paimon_does_not_write(
    stored: Any, value: Any, sql: str, expected: Any, ours: Ours, path: Path
) -> None:
    """The file takes the place of one of ours, as in a table that was migrated."""
    ours.create(path, {"k": "INT", "v": sql}, options={"file.format": "avro"})
    ours.write(path, [(1, None)])
    fields = [{"name": "k", "type": "int"}, {"name": "v", "type": stored}]
    (file,) = path.glob("bucket-0/*")
    with file.open("wb") as output:
        schema = {"type": "record", "name": "row", "fields": fields}
        fastavro.writer(output, schema, [{"k": 1, "v": value}], metadata={"pad": " " * 999})
    if expected in ("CORRUPT", "UNSUPPORTED"):
        with pytest.raises(REFUSAL, match=f"{expected}.*'v'"):
            ours.read(path)
    else:
        assert ours.read(path) == [(1, expected)]


def test_orc_converts_to_and_from_text_as_java_does(ours: Ours, path: Path) -> None:
    columns = {"a": "STRING", "b": "STRING", "c": "INT", "d": "DATE", "e": "INT"}
    format_table(ours, path, "orc", columns)
    row = {"a": [12], "b": [Decimal("1.50")], "c": ["-7"], "d": ["2024-02-29"], "e": ["1.5"]}
    orc.write_table(pa.table(row), path / "f")
    expected = ("12", "1.50", -7, datetime.date(2024, 2, 29))
    assert ours.read(path, ["=", "a", "12"], list("abcd")) == [expected]
    with pytest.raises(OSError, match=r"CORRUPT.*'e'"):
        ours.read(path)


def test_parquet_uuids_half_floats_and_nested_nulls(ours: Ours, path: Path) -> None:
    columns = {"u": "STRING", "h": "DOUBLE", "r": "ROW<a ARRAY<DATE>, b MAP<INT, INT>>"}
    format_table(ours, path, "parquet", columns)
    duckdb.sql(f"COPY (SELECT '{ID}'::UUID u) TO '{path}/f' (FORMAT parquet)")
    half = pa.Array.from_buffers(pa.float16(), 1, [None, pa.py_buffer(struct.pack("e", -1.5))])
    pq.write_table(pa.table({"h": half, "r": [{"a": [None], "b": None}]}), path / "g")
    assert ours.read(path, ["=", "u", str(ID)]) == [(str(ID), None, None)]
    assert ours.read(path, ["<", "h", 0.0]) == [(None, -1.5, {"a": [None], "b": None})]


@pytest.mark.parametrize("module", [pq, orc])
def test_nested_names_in_another_case(module: Any, ours: Ours, path: Path) -> None:
    format = "parquet" if module is pq else "orc"
    columns = {"v": "ARRAY<ROW<userId INT, Name STRING>>"}
    format_table(ours, path, format, columns)
    module.write_table(pa.table({"v": [[{"userid": 5, "NAME": "a"}]]}), path / "f")
    assert ours.read(path) == [([{"userId": 5, "Name": None}],)]
    loosely = {"case-sensitive": "false"}
    assert ours.read(path, options=loosely) == [([{"userId": 5, "Name": "a"}],)]


@pytest.mark.parametrize(
    ("typed", "kind", "content"),
    [
        (pa.array([-123456789], pa.timestamp("ns")), 19, struct.pack("<q", -123456789)),
        (pa.array([1], pa.timestamp("ns", "UTC")), 18, struct.pack("<q", 1)),
        (pa.array([1], pa.timestamp("ms", "UTC")), 12, struct.pack("<q", 1000)),
        (pa.array([1001], pa.time64("us")), 17, struct.pack("<q", 1001)),
    ],
)
def test_shredded_times_come_back_whole(
    typed: pa.Array, kind: int, content: bytes, ours: Ours, path: Path
) -> None:
    format_table(ours, path, "parquet", {"v": "VARIANT"})
    column = pa.StructArray.from_arrays([[b"\1\0\0"], typed], ["metadata", "typed_value"])
    pq.write_table(pa.table({"v": column}), path / "f")
    assert ours.read(path) == [({"metadata": b"\1\0\0", "value": bytes([kind << 2]) + content},)]


def test_inverted_bounds_lose_no_row(ours: Ours, path: Path) -> None:
    table = format_table(ours, path, "parquet", {"v": "BIGINT"})
    values = range(1 << 40, (1 << 40) + 300)
    # The codec hides the values themselves from the change.
    pq.write_table(pa.table({"v": values}), path / "f", compression="gzip", write_page_index=True)
    low, high = (struct.pack("<q", bound) for bound in (values[0], values[-1]))
    pieces = (path / "f").read_bytes().split(low)
    (path / "f").write_bytes(high.join(piece.replace(high, low) for piece in pieces))
    assert pq.read_metadata(path / "f").row_group(0).column(0).statistics.min == values[-1]
    assert read(table, "v", ["=", "v", values[9]]).to_pylist() == [values[9]]


def test_the_padded_bounds_of_a_char_lose_no_string(java: Java, ours: Ours, path: Path) -> None:
    source = path.with_name("source")
    java.create(source, {"v": "CHAR(4)"}, options={"file.format": "orc"})
    java.write(source, [("a",), ("b",)])
    format_table(ours, path, "orc", {"v": "STRING"})
    next(source.glob("bucket-0/*.orc")).rename(path / "f")
    assert ours.read(path, ["=", "v", "a"]) == [("a",)]


def test_orc_without_a_row_index_loses_no_row(java: Java, ours: Ours, path: Path) -> None:
    options = {"file.format": "orc", "orc.row.index.stride": "0", "metadata.stats-mode": "none"}
    java.create(path, {"v": "INT"}, options=options)
    java.write(path, [(0,), (1,)])
    assert orc.ORCFile(next(path.glob("bucket-0/*.orc"))).row_index_stride == 0
    assert ours.read(path, ["=", "v", 1]) == [(1,)]


@pytest.mark.parametrize("format", ["orc", "parquet"])
def test_manifests_in_a_columnar_format(format: str, java: Java, ours: Ours, path: Path) -> None:
    if not java.is_0_9:
        pytest.skip("current Java writes manifests only in Avro")
    options = {"manifest.format": format, "bucket": "2", "deletion-vectors.enabled": "true"}
    java.create(path, {"p": "INT", "k": "INT", "v": "STRING"}, ["p", "k"], ["p"], options)
    java.write(path, [(k % 3, k, "old") for k in range(30)])
    java.write(path, [(1, 4, "new"), (2, 5, "gone")], kinds=["+I", "-D"])
    magic = (path / "manifest" / snapshot(path)["indexManifest"]).read_bytes()[:3]
    assert magic == format[:3].upper().encode()
    rows = sorted((k % 3, k, "new" if k == 4 else "old") for k in range(30) if k != 5)
    assert ours.read(path) == rows
    assert ours.read(path, ["and", ["=", "p", 1], ["=", "v", "new"]]) == [(1, 4, "new")]
