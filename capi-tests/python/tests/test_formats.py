"""Every type in every file format, between libpaimon and the other implementations."""

import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from peers import Java, Ours, PaimonRust, PyPaimon, Row
from peers.samples import NESTED, TYPES, moment

FORMATS = ["parquet", "orc", "avro"]
Peer = Java | PyPaimon | PaimonRust

# Several pages and row groups or stripes, and dictionaries that overflow.
SMALL_UNITS = {
    "file.block-size": "2 kb",
    "parquet.page.row.count.limit": "40",
    "parquet.dictionary.page.size": "300",
}


def sample(sql: str) -> list[Row]:
    """Scattered nulls, and a stretch of nothing else."""
    return [(n, None if n % 11 == 5 or 90 <= n < 190 else TYPES[sql](n)) for n in range(400)]


# Gaps in the peers, which Java's own layout runs into as well.
UNREADABLE = {
    ("java", "parquet", "MULTISET<STRING>"),
    *(("pypaimon", file_format, "MULTISET<STRING>") for file_format in FORMATS),
}
UNFILTERABLE = {
    ("java", "parquet", "TINYINT"),
    ("java", "parquet", "SMALLINT"),
    ("pypaimon", "orc", "TIME(3)"),
    ("pypaimon", "parquet", "TIMESTAMP(9) WITH LOCAL TIME ZONE"),
}


def cases() -> Iterator[tuple[str, str, str]]:
    for case in product(["java", "pypaimon", "paimon_rust"], FORMATS, TYPES):
        is_storable = case[1] != "avro" or not case[2].startswith("TIMESTAMP(9)")
        if is_storable and case not in UNREADABLE:
            yield case


@pytest.mark.parametrize(("peer_name", "file_format", "sql"), list(cases()))
def test_peers_read_each_type(
    request: pytest.FixtureRequest,
    peer_name: str,
    file_format: str,
    sql: str,
    ours: Ours,
    path: Path,
) -> None:
    peer: Peer = request.getfixturevalue(peer_name)
    options = SMALL_UNITS | {"file.format": file_format}
    ours.create(path, {"id": "INT NOT NULL", "v": sql}, options=options)
    rows = sample(sql)
    ours.write(path, rows)
    assert peer.read(path) == rows
    if sql in NESTED or (peer_name, file_format, sql) in UNFILTERABLE:
        return
    values = sorted(value for _, value in rows if value is not None)
    for value in (values[0], values[len(values) // 2], values[-1]):
        found = peer.read(path, ["=", "v", value])
        assert [row for row in found if row[1] == value] == [r for r in rows if r[1] == value]
    found = peer.read(path, ["is_null", "v"])
    assert [row for row in found if row[1] is None] == [row for row in rows if row[1] is None]


def test_java_finds_a_value_through_a_bloom_filter(java: Java, ours: Ours, path: Path) -> None:
    options = {"parquet.bloom.filter.enabled": "true"}
    ours.create(path, {"id": "INT NOT NULL", "v": "STRING"}, options=options)
    rows = sample("STRING")
    ours.write(path, rows)
    assert java.read(path, ["=", "v", rows[7][1]]) == [rows[7]]


@pytest.mark.parametrize("compression", ["zstd", "none"])
@pytest.mark.parametrize("java_writes", [True, False])
def test_orc_row_groups_are_found_through_the_index(
    java_writes: bool, compression: str, java: Java, ours: Ours, path: Path
) -> None:
    noise = random.Random(1)
    columns = {
        "id": "INT NOT NULL",
        "outliers": "BIGINT",
        "flag": "BOOLEAN",
        "few": "STRING",
        "many": "STRING",
        "price": "DECIMAL(12, 2)",
        "at": "TIMESTAMP(6)",
        "list": "ARRAY<TINYINT>",
    }

    def make_row(n: int) -> Row:
        values = (
            noise.randrange(-50, 2**40 if n % 70 == 0 else 50),
            noise.random() < 0.5,
            f"few {noise.randrange(9)}",
            noise.randbytes(12).hex(),
            Decimal(noise.randrange(10**6)).scaleb(-2),
            moment(n % 900),
            [n % 100, None][: n % 3],
        )
        return (n, *(None if noise.random() < 0.1 else value for value in values))

    rows = [make_row(n) for n in range(42_000)]
    writer, reader = (java, ours) if java_writes else (ours, java)
    writer.create(path, columns, options={"file.format": "orc", "file.compression": compression})
    writer.write(path, rows)
    either = ["or", ["or", ["=", "id", 10_000], ["=", "id", 19_999]], [">", "id", 35_122]]
    assert reader.read(path, either) == [rows[10_000], rows[19_999], *rows[35_123:]]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York", "GMT+05:30", "PST"])
def test_orc_timestamps_agree_with_java_outside_utc(
    zone: str, java: Java, ours: Ours, path: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    months = [(1850, 7), (1950, 7), (1988, 7), (2024, 1), (2024, 7), (2200, 7), (9999, 7)]
    moments = [datetime(year, month, 9, 1, 2, 3, 4000) for year, month in months]
    rows = [(n, at, at.replace(tzinfo=UTC)) for n, at in enumerate(moments)]
    columns = {"id": "INT", "wall": "TIMESTAMP(6)", "instant": "TIMESTAMP(6) WITH LOCAL TIME ZONE"}
    # POSIX counts offsets westwards. A thread notices the change only if it is new.
    monkeypatch.setenv("TZ", zone.replace("GMT+", "XXX-").replace("PST", "America/Los_Angeles"))
    local_java = Java(java.class_path, tmp_path, zone)
    try:
        local_java.create(path, columns, options={"file.format": "orc"})
        local_java.write(path, rows)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(ours.write, path, rows).result()
            assert thread.submit(ours.read, path).result() == sorted(rows * 2)
        assert local_java.read(path) == sorted(rows * 2)
    finally:
        local_java.close()


@pytest.mark.parametrize("codec", ["none", "lz4", "zstd"])
@pytest.mark.parametrize("keys", [{}, {"primary-key": "id", "bucket": "1"}], ids=["append", "pk"])
def test_shredded_maps_are_put_back_together(
    ours: Ours, pypaimon: PyPaimon, path: Path, codec: str, keys: dict[str, str]
) -> None:
    columns = {"id": "INT", "m": "MAP<STRING NOT NULL, ARRAY<INT>>"}
    shredding = {
        "fields.m.map.storage-layout": "shared-shredding",
        "fields.m.map.shared-shredding.max-columns": "2",
    }
    ours.create(path, columns, options=shredding | keys | {"file.compression": codec})

    def entries(id: int) -> dict[str, list[int] | None]:
        return {f"é{(id + n) % 11}": [id, n] if (id + n) % 4 else None for n in range(id % 5)}

    rows = [(id, list(entries(id).items()) if id % 7 else None) for id in range(60)]
    pypaimon.write(path, rows[::2])
    pypaimon.write(path, rows[1::2])
    stored = pq.read_schema(next(path.glob("bucket-0/*.parquet")))
    assert stored.field("m").type.field(0).name == "__field_mapping"

    def unordered(rows: list[Row]) -> list[Row]:
        return [(id, None if pairs is None else dict(pairs)) for id, pairs in rows]

    assert unordered(ours.read(path)) == unordered(rows)
    assert unordered(ours.read(path, filter=[">", "id", 40])) == unordered(rows[41:])
    assert ours.read(path, filter=["is_null", "m"]) == rows[::7]


def test_padded_bounds_of_orc_lose_no_rows(ours: Ours, java: Java, path: Path) -> None:
    java.create(path, {"c": "CHAR(4)"}, options={"file.format": "orc"})
    java.write(path, [("a",), ("a\t",), ("b",)])
    assert java.read(path)[0] == ("a",)
    for filter in ["=", "c", "a"], ["<=", "c", "a"]:
        assert ours.read(path, filter=filter) == [("a",)]
