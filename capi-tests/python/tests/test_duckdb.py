"""The extension in integrations/duckdb, built on the package and loaded into DuckDB."""

import datetime
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import duckdb
import pytest

from benchmarks.data.dataset import Dataset
from benchmarks.parts.queries import LAYOUTS, PARQUET, TPCH, answer
from bindings import split
from consumer import ROOT, run
from duck import Database, emitted, rows, scan
from libpaimon import Scan
from peers import Java, Ours
from sql import quoted
from stores import lake, mock, server


def test_tpch_has_duckdbs_answers_on_every_layout(
    extension: Path, ours: Ours, tmp_path: Path
) -> None:
    data = Dataset(tmp_path, scale=0.02)
    TPCH.build(data)
    splits = Scan(ours.table(tmp_path / "updated.db" / "lineitem")).next_plan().splits()
    assert [split.is_raw(one) for one in splits] == [False] * 4
    parquet = TPCH.open(extension, data, PARQUET)
    layouts = {layout: TPCH.open(extension, data, layout) for layout in LAYOUTS}
    assert len(TPCH.queries()) == 22
    for name, query in TPCH.queries().items():
        expected = answer(parquet, query)
        assert expected[0][0] is not None, name
        for layout, database in layouts.items():
            assert answer(database, query) == expected, (name, layout)


def test_a_copy_of_the_file_loads_in_a_new_process(
    extension: Path, ours: Ours, path: Path, tmp_path: Path
) -> None:
    ours.create(path, {"k": "INT"})
    ours.write(path, [(20,), (22,)])
    copy, program = shutil.copy(extension, tmp_path), ROOT / "integrations" / "duckdb" / "sql.py"
    assert " 42 " in run(sys.executable, program, copy, path, "SELECT sum(k) FROM t")


def test_every_type_arrives_as_java_wrote_it(database: Database, java: Java, path: Path) -> None:
    noon = datetime.datetime(1969, 7, 20, 12, 0, 1, 250000)
    columns = {
        "BOOLEAN": True,
        "TINYINT": -8,
        "BIGINT": 2**62,
        "FLOAT": 1.5,
        "DECIMAL(5, 2)": Decimal("-123.45"),
        "DECIMAL(38, 10)": Decimal("123456789012345678.0123456789"),
        "STRING": "longer than twelve bytes: 湖",
        "BYTES": b"\x00\xff",
        "DATE": noon.date(),
        "TIME(3)": noon.time(),
        "TIMESTAMP(3)": noon,
        "TIMESTAMP(9)": noon,
        "TIMESTAMP(6) WITH LOCAL TIME ZONE": noon.replace(tzinfo=datetime.UTC),
        "ARRAY<INT>": [1, None, 3],
        "ROW<x INT, y ARRAY<STRING>>": {"x": 1, "y": ["a"]},
        "MAP<STRING, INT>": [("a", 1), ("b", None)],
    }
    java.create(path, {f"c{i}": sql for i, sql in enumerate(columns)}, [], [], {"bucket": "-1"})
    # More rows than one of DuckDB's chunks holds.
    written, nulls = tuple(columns.values()), (None,) * len(columns)
    java.write(path, [written, nulls, nulls] * 700)
    counted = f"SELECT count(*), * FROM {scan(path)} GROUP BY ALL ORDER BY 1"
    expected = (*written[:-1], {"a": 1, "b": None})
    assert database.sql(counted).fetchall() == [(700, *expected), (1400, *nulls)]


FILTERS = [
    *("k = 3", "k <> 3", "k < 3", "3 < k", "k >= 2.5", "k > 2 AND k < 6", "k BETWEEN 2 AND 6"),
    *("NOT (k > 2 AND k < 6)", "k IN (1, 5, NULL)", "k NOT IN (1, 5)", "k NOT IN (1, NULL)"),
    *("k = 1 OR k % 2 = 0", "NOT (k > 2 AND k % 2 = 0)", "k = 1 OR (k > 4 AND length(s) = 2)"),
    *("s IS NULL", "s IS NOT NULL", "s LIKE 'a%'", "s LIKE '%b'", "s NOT LIKE '%b%'", "s > 'b'"),
    *("s COLLATE NOCASE = 'ab'", "s IS DISTINCT FROM 'ab'", "contains(l, 2)", "l = [2]"),
    *("f = 0", "f >= 0", "f <= -0.0::DOUBLE", "f IN (0, 1.5)", "f > 1", "f = 'NaN'", "NOT f < 1"),
    *("d = 0.5", "d < -0.505", "d > 1e-1", "day = DATE '1969-12-30'", "day < 'infinity'"),
    *("t < TIMESTAMP '1969-12-31 23:59:59.2505'", "t = '1969-12-31 23:59:59.25'", "t > day"),
    *("z = '1970-01-01 08:59:59.25'", "z >= TIMESTAMPTZ '1970-01-01 00:00:00+00'", "z < t"),
    *("s LIKE 'a_'", "s LIKE '%a%b'", "s NOT LIKE '%a%b'", "s LIKE 'a\\%'", "s ILIKE 'A%'"),
    *("r.x = 2", "r.x IS NULL", "r IS NULL", "r.x > 1 AND r.x % 2 = 0", "r.y", "NOT r.y"),
    *("coalesce(k, 3) = 3", "k // 2 = 1", "year(day) = 1969", "length(s) = 2 OR s IS NULL"),
    *("try_cast(s AS INT) IS NULL", "k = 1 OR s = 'b'", "s IN ('b', 'AB')", "t < 'infinity'"),
]


def test_pushed_filters_lose_no_row(database: Database, ours: Ours, path: Path) -> None:
    columns = {"k": "INT", "s": "STRING", "f": "DOUBLE", "d": "DECIMAL(6, 2)", "l": "ARRAY<INT>"}
    columns |= {"day": "DATE", "t": "TIMESTAMP(3)", "z": "TIMESTAMP(6) WITH LOCAL TIME ZONE"}
    ours.create(path, columns | {"r": "ROW<x INT, y BOOLEAN>"})
    texts = ["ab", "AB", "b", "a\n", "湖b", "a%", "cb"]
    floats = [0.0, -0.0, 1.5, float("nan"), float("inf"), -1.0, 0.5]
    epoch = datetime.datetime(1970, 1, 1)
    for k, (text, number) in enumerate(zip(texts, floats, strict=True)):
        time = epoch + datetime.timedelta(milliseconds=250 * (k - 4))
        day, instant = epoch.date() + datetime.timedelta(k - 4), time.replace(tzinfo=datetime.UTC)
        row = {"x": k or None, "y": k > 2}
        ours.write(path, [(k, text, number, Decimal(k - 3) / 2, [k], day, time, instant, row)])
    ours.write(path, [(None,) * (len(columns) + 1)])

    database.execute(f"CREATE TABLE copied AS FROM {scan(path)}")
    for test in FILTERS:
        query = f"SELECT k FROM {{}} WHERE {test}"
        assert rows(database, query.format(scan(path))) == rows(database, query.format("copied")), (
            test
        )


def test_the_scan_applies_filters_itself(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT", "s": "STRING", "v": "INT"})
    ours.write(path, [(k, f"text {k % 100}", -k) for k in range(5000)])
    tests = {"k < 7": 7, "s IN ('text 1', 'text 9')": 100, "k % 1000 = 1 AND s LIKE '%t _'": 5}
    for test, count in tests.items():
        assert emitted(database, f"SELECT v FROM {scan(path)} WHERE {test}") == [count], test


def test_names_that_differ_in_case_stay_apart(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT", "K": "INT"})
    ours.write(path, [(1, 2), (2, 1)])
    assert rows(database, f"SELECT k_1, k FROM {scan(path)} WHERE k_1 = 2") == [(2, 1)]


def test_each_use_of_a_scan_keeps_its_own_filter(
    database: Database, ours: Ours, path: Path
) -> None:
    ours.create(path, {"k": "INT"}, ["k"], options={"bucket": "2"})
    ours.write(path, [(k,) for k in range(5)])
    database.execute(f"CREATE VIEW v AS FROM {scan(path)}")
    both = "FROM {0} WHERE k = 1 UNION ALL FROM {0} WHERE k = 2 UNION ALL SELECT count(*) FROM {0}"
    assert rows(database, both.format("v")) == [(1,), (2,), (5,)]
    for hint in ("", "MATERIALIZED", "NOT MATERIALIZED"):
        query = f"WITH c AS {hint} (FROM v) {both.format('c')}"
        assert rows(database, query) == [(1,), (2,), (5,)]

    database.execute("PREPARE above AS FROM v WHERE k > $1")
    assert rows(database, "EXECUTE above(3)") == [(4,)]
    ours.write(path, [(9,)])
    assert rows(database, "EXECUTE above(2)") == [(3,), (4,), (9,)]


def test_a_query_reads_only_its_files_and_columns(
    database: Database, java: Java, path: Path
) -> None:
    far = datetime.datetime(9999, 12, 31)
    java.create(path, {"p": "INT", "far": "TIMESTAMP(9)"}, [], ["p"], {"bucket": "-1"})
    java.write(path, [(1, far), (2, far)])
    shutil.rmtree(path / "p=2")
    assert rows(database, f"SELECT p FROM {scan(path)} WHERE p < 2") == [(1,)]
    with pytest.raises(duckdb.IOException, match="p=2"):
        rows(database, f"SELECT p FROM {scan(path)}")
    with pytest.raises(duckdb.Error, match=r"read\.timestamp-unit"):
        rows(database, f"FROM {scan(path)} WHERE p < 2")
    in_micros = scan(path, "options := MAP {'read.timestamp-unit': 'micros'}")
    assert rows(database, f"FROM {in_micros} WHERE p < 2") == [(1, far)]


def test_time_travel_branches_and_estimates(database: Database, java: Java, path: Path) -> None:
    java.create(path, {"k": "INT"}, ["k"], options={"bucket": "1"})
    assert rows(database, f"SELECT count(*) FROM {scan(path)}") == [(0,)]
    java.write(path, [(1,)])
    between = datetime.datetime.now(datetime.UTC)
    java.tag(path, "first")
    java.create_branch(path, "dev", "first")
    java.write(path, [(2,)], options={"branch": "dev"})
    java.write(path, [(k,) for k in range(10, 786)])

    for parameter in ("snapshot_id := 1", "tag := 'first'", f"as_of := '{between}'"):
        assert rows(database, f"FROM {scan(path, parameter)}") == [(1,)]
    assert rows(database, f"FROM {scan(path, 'branch := ' + quoted('dev'))}") == [(1,), (2,)]
    ((_, plan),) = database.sql(f"EXPLAIN (FORMAT json) FROM {scan(path)}").fetchall()
    assert re.search(r'Cardinality": "?777\b', plan), plan


def on_mock_store(store: server.Server) -> str:
    """A scan of a new table there, with the keys 0 to 2."""
    options = {"fs.gs.endpoint": store.url, "fs.gs.auth.access-token": "t"}
    warehouse = lake.Lake(options, "gs://lake")
    warehouse.create_fragmented(3)
    return f"paimon_scan('{warehouse.location}', options := MAP {options})"


@pytest.mark.parametrize("part", ["/schema-", "/manifest-", "/data-"])
def test_an_interrupt_ends_a_wait_for_storage(database: Database, part: str) -> None:
    with ThreadPoolExecutor() as pool, server.Server(mock.MockStore("gcs")) as store:
        query = f"SELECT sum(k) FROM {on_mock_store(store)}"
        store.rule = lambda request: server.Fault.STALL if part in unquote(request.target) else None
        running = pool.submit(rows, database, query)
        assert store.stalled.wait(timeout=30)
        database.interrupt()
        # The library's own timeout is longer.
        assert isinstance(running.exception(timeout=30), duckdb.InterruptException)
        store.rule = lambda _: None
        assert rows(database, query) == [(3,)]


def test_duckdbs_memory_limit_holds_for_the_library(
    database: Database, ours: Ours, path: Path
) -> None:
    ours.create(path, {"v": "BYTES"})
    ours.write(path, [(lake.value_of(key, 1 << 20),) for key in range(24)])
    query = f"SELECT sum(octet_length(v)) FROM {scan(path)}"
    database.execute("SET memory_limit = '800 KB'")
    with pytest.raises(duckdb.OutOfMemoryException, match="MEMORY_LIMIT"):
        rows(database, query)
    database.execute("SET memory_limit = '200 MB'")
    assert rows(database, query) == [(24 << 20,)]
    charged = "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'EXTENSION'"
    assert rows(database, charged) == [(0,)]


def test_progress_rises_with_the_rows_read(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT"})
    ours.write(path, [(k,) for k in range(400_000)])
    database.execute("SET threads = 1; SET streaming_buffer_size = '1 KB'")
    database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    batches = database.sql(f"FROM {scan(path)}").to_arrow_reader(40_000)
    seen = [database.query_progress() for _ in batches]
    rising = [percent for percent in seen if 0 < percent < 100]
    assert rising == sorted(rising)
    assert len(set(rising)) >= 2, seen


def test_our_errors_become_duckdbs(database: Database, ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT"})
    ours.write(path, [(1,)])
    refusals = [
        (scan(path.with_name("it's not here")), duckdb.IOException, "NOT_FOUND.*it's not here"),
        (scan(path, "snapshot_id := 7"), duckdb.IOException, "NOT_FOUND.*7"),
        (scan(path, "options := MAP {'read.batch-size': 'x'}"), duckdb.InvalidInputException, "x"),
        (scan(path, "options := MAP {'a': NULL}"), duckdb.InvalidInputException, "a is NULL"),
        ("paimon_scan(NULL)", duckdb.InvalidInputException, "the path is NULL"),
    ]
    for source, kind, message in refusals:
        with pytest.raises(kind, match=message):
            rows(database, f"FROM {source}")
    assert rows(database, f"FROM {scan(path)}") == [(1,)]

    (file,) = path.glob("bucket-0/*")
    file.write_bytes(bytes(file.stat().st_size))
    with pytest.raises(duckdb.IOException, match=f"CORRUPT.*{file.name}"):
        rows(database, f"FROM {scan(path)}")
    database.execute("SET enable_external_access = false")
    with pytest.raises(duckdb.PermissionException, match="enable_external_access"):
        rows(database, f"FROM {scan(path)}")
