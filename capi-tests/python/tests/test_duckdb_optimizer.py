"""What the extension and DuckDB's optimizer tell each other saves work, and changes no answer."""

import datetime
import threading
from pathlib import Path

import duckdb
import pyarrow.parquet
import pytest

from duck import Database, emitted, rows, scan
from peers import Ours

COLUMNS = {
    "k": "BIGINT NOT NULL",
    "p": "STRING NOT NULL",
    "n": "INT",
    "few": "STRING",
    "many": "STRING",
    "bytes": "BYTES",
    "tiny": "DECIMAL(4, 1)",
    "price": "DECIMAL(15, 2)",
    "f": "DOUBLE",
    "day": "DATE",
    "l": "ARRAY<INT>",
}
# Each version of a row has other values, but stays in its partition.
ROWS = """
    SELECT range AS k, 'the partition of ' || (k // 1000 % 2) AS p,
           nullif(hash(k, {0}) % 5000, 7)::INT AS n,
           ['a', 'longer than twelve bytes', '', '湖', NULL][1 + n % 5] AS few,
           if(n % 9 > 0, repeat('x', n % 20) || k, NULL) AS many, encode(few) AS bytes,
           (n / 10 - 250)::DECIMAL(4, 1) AS tiny,
           (hash(n, k) % 9999999 / 100)::DECIMAL(15, 2) AS price,
           [0e0, '-0.0', 'NaN', 1.5, -n][1 + n % 5] AS f,
           DATE '1960-01-01' + (k // 20)::INT AS day, [n, 1] AS l
    FROM range({1})"""

SMALL_GROUPS = {"parquet.block.size": "65536", "parquet.page.size": "4096"}
KEYED = {"primary-key": "k,p", "bucket": "1", "write-only": "true"}
KINDS = {
    "append": {},
    "orc": {"file.format": "orc"},
    "deduplicate": KEYED,
    "deletion-vectors": KEYED | {"deletion-vectors.enabled": "true", "write-only": "false"},
    "partial-update": KEYED | {"merge-engine": "partial-update"},
}

JOIN = "SELECT count(*), sum(price), max(many) FROM t JOIN ({}) USING ({})"
QUERIES = [
    "SELECT count(*), sum(hash(t)) FROM t",
    "SELECT count(*) FROM t",
    "SELECT count(*), min(k), max(price), min(tiny), max(day) FROM t",
    "SELECT min(few), max(few), max(many), max(p) FROM t",
    "SELECT min(f), isnan(max(f)) FROM t",
    "SELECT count(*), max(n) FROM t WHERE p = 'the partition of 1'",
    "SELECT count(*) FROM t WHERE n IS NULL",
    "SELECT count(*) FROM t WHERE f < 'infinity'",
    "SELECT p, few, bytes, count(*), sum(tiny) FROM t GROUP BY ALL",
    "SELECT upper(few), count(DISTINCT many) FROM t GROUP BY ALL",
    *(
        f"SELECT count(*), sum(price), min(many) FROM t WHERE {test}"
        for test in (
            *("length(few) = 1", "coalesce(few, 'a') = 'a'", "many LIKE 'x_1%'", "f = 0"),
            *("year(day) = 1961", "k // 100 = 77", "n % 7 = 1 AND tiny < 0", "l[1] = 5"),
            *("k // 100 = 77 AND n + k > 9000", "len(list_filter([1, 2, 3], lambda x: x < n)) = 1"),
            *("n = 1 OR few = 'a'", "n IN (3, 70, 900)", "p LIKE '%f _' AND right(p, 1) = '1'"),
        )
    ),
    # A value, a list, a bitmap, and Bloom filters of numbers and of text.
    *(JOIN.format(f"SELECT n FROM keys WHERE i < {limit}", "n") for limit in (1, 9, 400)),
    JOIN.format("SELECT 5000 + i * 3 AS k FROM keys WHERE i < 400", "k"),
    JOIN.format("SELECT if(i = 0, 1e15::BIGINT, i * 7) AS k FROM keys WHERE i < 400", "k"),
    JOIN.format("SELECT many FROM copy WHERE n < 50", "many"),
    JOIN.format("SELECT DISTINCT p FROM copy WHERE k = 5", "p"),
    "SELECT count(*) FROM t JOIN keys ON t.n IS NOT DISTINCT FROM keys.n WHERE i > 300",
    *(
        f"SELECT * REPLACE ((f + 0)::TEXT AS f) FROM t {rest}"
        for rest in (
            *("ORDER BY price DESC, k LIMIT 20", "ORDER BY k LIMIT 7", "ORDER BY k DESC LIMIT 1"),
            *("ORDER BY n NULLS FIRST, k LIMIT 30", "ORDER BY many DESC LIMIT 5 OFFSET 3000"),
            *("ORDER BY t.f DESC, k LIMIT 9", "ORDER BY t.f, k LIMIT 200", "ORDER BY p, k LIMIT 3"),
            "WHERE few = 'a' AND n > k ORDER BY day, k LIMIT 9",
            "WHERE n < k - 1e6 ORDER BY k LIMIT 3",
            "QUALIFY row_number() OVER (PARTITION BY few ORDER BY k DESC) = 1",
        )
    ),
    "SELECT n FROM (SELECT k, many FROM t ORDER BY price, k LIMIT 9) JOIN t USING (k, many)",
]


def write(database: Database, ours: Ours, path: Path, query: str) -> None:
    ours.table(path).write(database.sql(query).to_arrow_reader())


def fill(database: Database, ours: Ours, path: Path, count: int) -> None:
    """Makes the view `t` of an append table with one file."""
    ours.create(path, COLUMNS, options=SMALL_GROUPS)
    write(database, ours, path, ROWS.format(0, count))
    database.execute(f"CREATE VIEW t AS FROM {scan(path)}")


@pytest.mark.parametrize("kind", KINDS)
def test_answers_equal_those_of_duckdbs_own_table(
    database: Database, ours: Ours, path: Path, kind: str
) -> None:
    ours.create(path, COLUMNS, partition_keys=["p"], options=SMALL_GROUPS | KINDS[kind])
    keyed = "primary-key" in KINDS[kind]
    first = ROWS.format(0, 40_000)
    second = f"FROM ({ROWS.format(1, 41_000)}) WHERE k % 11 = 0 AND ({keyed} OR k >= 40000)"
    for commit in (first, second):
        write(database, ours, path, commit)
    if not keyed:
        merged = f"{first} UNION ALL {second}"
    elif kind == "partial-update":
        values = ", ".join(f"coalesce(new.{name}, old.{name}) AS {name}" for name in COLUMNS)
        merged = f"SELECT {values} FROM ({first}) old FULL JOIN ({second}) new USING (k)"
    else:
        merged = f"FROM ({first}) WHERE k % 11 > 0 UNION ALL {second}"
    database.execute(f"CREATE TABLE copy AS {merged}")
    keys = "SELECT range AS i, nullif(i * 11, 4400)::INT AS n FROM range(450)"
    database.execute(f"CREATE TABLE keys AS {keys}; CREATE VIEW t AS FROM copy")
    expected = [rows(database, query) for query in QUERIES]
    database.execute(f"CREATE OR REPLACE VIEW t AS FROM {scan(path)}")
    for query, answer in zip(QUERIES, expected, strict=True):
        assert rows(database, query) == answer, query


def test_a_join_hands_its_keys_to_the_scan(database: Database, ours: Ours, path: Path) -> None:
    fill(database, ours, path, 30_000)
    database.execute("CREATE TABLE keys AS SELECT range AS i, range * 70 AS k FROM range(400)")
    for count in (1, 10, 300):
        query = f"SELECT max(many) FROM t JOIN keys USING (k) WHERE i < {count}"
        assert emitted(database, query) == [count, count]
    # DuckDB copies this filter to both sides, and hands it to neither.
    both = "SELECT max(a.many), max(b.few) FROM t a JOIN t b USING (k) WHERE b.k // 100 = 77"
    assert emitted(database, both) == [100, 100]


def test_a_top_n_skips_rows_and_fetches_the_winners(
    database: Database, ours: Ours, path: Path
) -> None:
    fill(database, ours, path, 100_000)
    database.execute("SET threads = 1")
    fetched, searched = emitted(database, "FROM t ORDER BY price DESC LIMIT 5")
    assert fetched == 5
    assert searched < 30_000
    assert emitted(database, "FROM t ORDER BY k LIMIT 5")[0] == 5
    assert len(emitted(database, "FROM t LIMIT 1000 OFFSET 5")) == 1


def test_a_top_n_needs_no_addresses(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT", "v": "INT"}, ["k"], options={"bucket": "1"})
    ours.write(path, [(1, 10), (2, 20), (3, 30)])
    ours.write(path, [(2, 21), (0, 0)])
    diff = {"incremental-between": "1,2", "incremental-between-scan-mode": "diff"}
    changes = scan(path, f"options := MAP {diff}")
    assert rows(database, f"FROM {changes} ORDER BY k DESC LIMIT 1") == [(2, 21)]

    hiding = path.with_name("hiding")
    ours.create(hiding, {"k": "INT", "__paimon_row_index": "BIGINT"})
    ours.write(hiding, [(1, 7), (2, 7)])
    assert rows(database, f"FROM {scan(hiding)} ORDER BY k DESC LIMIT 1") == [(2, 7)]


def test_a_function_of_a_column_skips_files(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"day": "DATE"})
    ours.write(path, [(datetime.date(2020, 5, 1),)])
    (older,) = path.glob("bucket-0/*")
    ours.write(path, [(datetime.date(2030, 5, 1),), (datetime.date(2031, 5, 1),)])
    older.unlink()
    query = f"SELECT month(day) FROM {scan(path)} WHERE year(day) // 2 = 1015"
    assert rows(database, query) == [(5,), (5,)]
    # Beside another test, DuckDB keeps one that can fail to itself.
    assert rows(database, f"{query} AND random() >= 0") == [(5,), (5,)]


def test_count_min_and_max_open_no_file(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"p": "INT", "k": "INT"}, partition_keys=["p"])
    ours.write(path, [(k % 3, k) for k in range(10)])
    for file in path.glob("p=*/bucket-0/*"):
        file.unlink()
    query = f"SELECT count(*), min(k), max(k) FROM {scan(path)}"
    assert rows(database, query) == [(10, 0, 9)]
    assert rows(database, f"{query} WHERE p = 1") == [(3, 1, 7)]
    with pytest.raises(duckdb.IOException):
        rows(database, f"{query} WHERE k > 4")


def test_a_filter_fails_only_on_rows_of_the_table(
    database: Database, ours: Ours, path: Path
) -> None:
    ours.create(path, {"k": "INT", "s": "STRING"}, ["k"], options={"bucket": "1"})
    ours.write(path, [(k, "no number" if k == 3 else str(k % 2)) for k in range(1000)])
    query = f"SELECT count(*) FROM {scan(path)} WHERE s::INT = 1"
    with pytest.raises(duckdb.ConversionException, match="no number"):
        rows(database, query)
    ours.write(path, [(3, "1")])
    assert rows(database, query) == [(500,)]


def test_address_columns_lead_to_the_rows(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT"})
    for start in (0, 10):
        ours.write(path, [(k,) for k in range(start, start + 10)])
    columns = "k, __paimon_file_path, __paimon_row_index"
    found = rows(database, f"SELECT {columns} FROM {scan(path)} WHERE __paimon_row_index > 7")
    assert sorted(k for k, _, _ in found) == [8, 9, 18, 19]
    for k, file, index in found:
        assert pyarrow.parquet.read_table(file)["k"][index].as_py() == k


def test_one_file_is_spread_over_duckdbs_threads(
    database: Database, ours: Ours, path: Path
) -> None:
    ours.create(path, {"k": "BIGINT"}, options=SMALL_GROUPS)
    write(database, ours, path, "SELECT range AS k FROM range(400000)")
    assert len(list(path.glob("bucket-0/*"))) == 1
    threads: set[int] = set()
    both_have_rows = threading.Event()

    def wait_for_another_thread(key: int) -> int:
        threads.add(threading.get_native_id())
        if len(threads) == 2:
            both_have_rows.set()
        assert both_have_rows.wait(timeout=60)
        return key

    database.create_function("meet", wait_for_another_thread)
    query = f"SELECT sum(meet(k)) FROM {scan(path)} WHERE k % 100000 = 1"
    assert rows(database, query) == [(600_004,)]
