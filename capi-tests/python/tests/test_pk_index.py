"""Java and pypaimon use the primary-key indexes that we keep, and we use and keep up Java's."""

import datetime
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from consumer import run
from libpaimon import Predicate, Read, Scan, Split
from peers import Java, Ours, PyPaimon, Row, ordered
from peers.values import rows_of

COLUMNS = {
    "k": "INT",
    "n": "BIGINT",
    "s": "STRING",
    "day": "DATE",
    "price": "DECIMAL(20, 2)",
    "tags": "ARRAY<INT>",
}
OPTIONS = {
    "bucket": "2",
    "deletion-vectors.enabled": "true",
    "target-file-size": "4 kb",
    # Java and pypaimon do without a level's index once statistics have ruled one of its files out.
    "metadata.stats-mode": "none",
    "pk-btree.index.columns": "n, price",
    "pk-bitmap.index.columns": "s,day",
    "pk-multivalue.index.columns": "tags",
    "fields.n.pk-btree.index.options": '{"block-size": "256 b", "compression": "zstd"}',
    "fields.day.pk-bitmap.index.options": '{"dictionary-block-size": "64 b"}',
}
DAY = datetime.date(1969, 12, 1)
FILTERS: list[tuple[list[Any], Callable[[Any], bool]]] = [
    (["=", "n", -7], lambda row: row[1] == -7),
    (["<", "n", -45], lambda row: row[1] is not None and row[1] < -45),
    (["is_null", "n"], lambda row: row[1] is None),
    (["in", "s", ["é3", "é40", "none"]], lambda row: row[2] in ("é3", "é40")),
    (["=", "day", DAY.replace(day=30)], lambda row: row[3] == DAY.replace(day=30)),
    (["=", "price", Decimal("-2.50")], lambda row: row[4] == Decimal("-2.50")),
    (["or", ["=", "n", 3], ["=", "s", "é5"]], lambda row: row[1] == 3 or row[2] == "é5"),
]


def row(k: int, version: int) -> Row:
    x = k + 13 * version
    n = None if x % 19 == 0 else x * 37 % 101 - 50
    tags = None if x % 7 == 0 else [x % 23, None, -x % 29, x % 23][: x % 5]
    day, price = DAY + datetime.timedelta(x % 60), Decimal(x % 30 - 15) * Decimal("1.25")
    return k, n, f"é{x % 70}", day, price, tags


def change(writer: Java | Ours, path: Path, rows: dict[int, Row], version: int) -> None:
    """Replaces and deletes some rows, and adds others."""
    new = {k: row(k, version) for k in range(version, 1500 + 40 * version, 17)}
    gone = [row(k, 0) for k in range(version + 5, 1500, 170)]
    writer.write(path, [*new.values(), *gone], ["+I"] * len(new) + ["-D"] * len(gone))
    rows.update(new)
    for deleted in gone:
        rows.pop(deleted[0], None)


def load(writer: Java | Ours, path: Path, options: dict[str, str]) -> dict[int, Row]:
    writer.create(path, COLUMNS, ["k"], options=OPTIONS | options)
    rows = {k: row(k, 0) for k in range(1500)}
    writer.write(path, list(rows.values()))
    change(writer, path, rows, 1)
    writer.compact(path)
    return rows


def assert_we_use_them(ours: Ours, path: Path, rows: dict[int, Row]) -> None:
    table = ours.table(path)
    for filter, matches in FILTERS:
        expected = ordered(filter_rows(rows, matches))
        assert ours.read(path, filter) == expected, filter
        # A read without the filter gives all that the plan has.
        planned = rows_of(Read(table).plan(Scan(table, Predicate.parse(filter)).next_plan()))
        assert len(expected) <= len(planned) < len(rows) / 4, filter


def filter_rows(rows: dict[int, Row], matches: Callable[[Any], bool]) -> list[Row]:
    found = [row for row in rows.values() if matches(row)]
    assert found
    return found


@pytest.fixture
def mended_pypaimon(pypaimon: PyPaimon, monkeypatch: pytest.MonkeyPatch) -> Iterator[PyPaimon]:
    """Release 2.1 gives the readers of these indexes no executor, so that each of them fails."""
    from pypaimon.table.source import primary_key_sorted_index_scan as scan

    with ThreadPoolExecutor(1) as executor:
        create = partial(scan._create_inner_readers, executor=executor)
        monkeypatch.setattr(scan, "_create_inner_readers", create)
        yield pypaimon


def test_pypaimon_uses_our_indexes(ours: Ours, mended_pypaimon: PyPaimon, path: Path) -> None:
    from pypaimon.globalindex.indexed_split import IndexedSplit

    rows = load(ours, path, {})
    change(ours, path, rows, 2)
    assert_we_use_them(ours, path, rows)
    for filter, matches in FILTERS:
        assert mended_pypaimon.read(path, filter) == ordered(filter_rows(rows, matches)), filter
        splits = mended_pypaimon.reader(path, filter).new_scan().plan().splits()
        assert {type(split) for split in splits} == {IndexedSplit}, filter


@pytest.mark.parametrize(("first", "beside_data"), [("ours", "true"), ("java", "false")])
def test_java_and_we_take_turns(
    newer_java: Java, ours: Ours, path: Path, first: str, beside_data: str
) -> None:
    writers: list[Java | Ours] = [ours, newer_java] if first == "ours" else [newer_java, ours]
    rows = load(writers[0], path, {"index-file-in-data-file-dir": beside_data})
    for version, writer in enumerate(writers * 2, 2):
        assert_we_use_them(ours, path, rows)
        for filter, matches in FILTERS:
            assert newer_java.read(path, filter) == ordered(filter_rows(rows, matches)), filter
            assert newer_java.plan(path, filter) < len(rows) / 4, filter
        change(writer, path, rows, version)


def test_java_finds_elements_in_our_index_and_we_read_its_splits(
    newer_java: Java, ours: Ours, path: Path
) -> None:
    rows = load(ours, path, {})
    change(ours, path, rows, 2)
    program = Path(__file__).parents[1] / "peers" / "newer" / "IndexedSplits.java"
    flags = ["-XX:TieredStopAtLevel=1", "-cp", newer_java.class_path]
    lines = run("java", *flags, program, path, "tags", "11").splitlines()
    splits = [
        Split.deserialize(bytes.fromhex(line[6:])) for line in lines if line.startswith("split ")
    ]
    expected = filter_rows(rows, lambda row: 11 in (row[5] or []))
    assert rows_of(Read(ours.table(path)).splits(splits)) == ordered(expected)
