"""Paths into VARIANT, list and map columns give in the extension what DuckDB's own tables give."""

from pathlib import Path

import duckdb
import pytest

from duck import Database, emitted, rows, scan, value
from libpaimon import ColumnPath
from peers import Ours

ROWS = """
SELECT k::INT AS k,
  CASE WHEN k % 50 = 0 THEN NULL
       WHEN k = 701 THEN {'n': 7.5, 's': 12}::VARIANT
       WHEN k = 702 THEN {'n': '8', 's': NULL, 'o': 1}::VARIANT
       WHEN k = 703 THEN [1, 2]::VARIANT
       ELSE {'n': k, 's': 's' || k, 'it''s': k % 2 = 0, 'o': {'l': [k, -k], 'd': k / 4}}::VARIANT
  END AS v,
  {'inner': {'n': k}::VARIANT} AS r,
  CASE WHEN k % 7 > 0 THEN [k, NULL, k % 10] END AS l,
  CASE WHEN k % 9 > 0 THEN MAP {'a': k, 'x' || k % 5: NULL} END AS m
FROM range(1000) AS numbers(k)
"""
QUERIES = [
    "SELECT k, v::VARCHAR, v IS NULL, v.s IS NULL, r.inner.n::INT FROM {t}",
    "SELECT k, v.n::INT, v.n::VARCHAR, v.s::VARCHAR FROM {t}",
    "SELECT k, TRY_CAST(v.s AS INT), v.n::DECIMAL(9, 1) FROM {t}",
    "SELECT k, v.o.l[2]::BIGINT, v.o.d::DOUBLE, v[1]::INT, v.o.l::VARCHAR, v.none FROM {t}",
    "SELECT k FROM {t} WHERE v.n::INT = 8 OR v.n::INT IS NULL",
    "SELECT k FROM {t} WHERE NOT (v.n::BIGINT BETWEEN 9 AND 990) AND v['it''s']::BOOLEAN",
    "SELECT k FROM {t} WHERE v.s::VARCHAR IN ('12', 's5') OR v.n = 3",
    "SELECT k FROM {t} WHERE v.s IS NULL",
    "SELECT k FROM {t} WHERE k < 700 AND v.s::VARCHAR NOT LIKE '%1%'",
    "SELECT v.n::INT % 3, max(v.s::VARCHAR) FROM (SELECT * FROM {t} WHERE k > 5) GROUP BY 1",
    "SELECT a.k, b.v.s::VARCHAR FROM {t} a LEFT JOIN {t} b ON a.v.n::INT = b.v.n::INT + 990",
    "SELECT k, v.s::VARCHAR, l FROM {t} ORDER BY v.n::INT DESC NULLS LAST, k LIMIT 3",
    "SELECT k, v.s::VARCHAR, l FROM {t} ORDER BY k DESC LIMIT 3",
    "SELECT k FROM {t} a WHERE EXISTS (SELECT 1 FROM {t} b WHERE b.v.n::INT = a.v.n::INT * 99)",
    "WITH c AS MATERIALIZED (FROM {t}) SELECT v.n::INT FROM c UNION ALL SELECT v.n::INT FROM {t}",
    "SELECT DISTINCT v.n::INT // 100 AS h, sum(v.n::INT) OVER () FROM {t} ORDER BY h",
    "SELECT k FROM {t} WHERE l[3] = 4 AND m['a'] > 900",
    "SELECT k FROM {t} WHERE NOT list_contains(l, 3) AND k < 30",
    "SELECT k FROM {t} WHERE NOT map_contains(m, 'x1') AND m['x2'] IS NULL AND l[-1] = 2",
]


@pytest.fixture
def filled(attached: Database) -> Database:
    attached.execute(f"CREATE TEMP TABLE own AS {ROWS}")
    options = "'variant.inferShreddingSchema' = true, 'variant.shredding.maxInferBufferRow' = 100"
    attached.execute(f"CREATE TABLE t WITH ({options}) AS SELECT * FROM own ORDER BY k")
    return attached


def test_queries_give_what_they_give_on_a_table_of_duckdbs(filled: Database, path: Path) -> None:
    for query in QUERIES:
        expected = rows(filled, query.replace("{t}", "own"))
        assert expected, query
        for table in "t", scan(path):
            assert rows(filled, query.replace("{t}", table)) == expected, query
    with pytest.raises(duckdb.ConversionException):
        rows(filled, "SELECT v.s::INT FROM t")


def test_the_scan_gets_paths_and_tests_them(filled: Database, ours: Ours, path: Path) -> None:
    assert ours.read(path, ["=", ColumnPath("v", "$.o.l[1]", "INT"), -7], ["k"]) == [(7,)]
    plan = filled.sql("EXPLAIN SELECT v.o.d::DOUBLE FROM t").fetchall()[0][1]
    assert "v['o']['d']" in plan
    assert "variant_extract" not in plan
    # The two values of other types are for DuckDB to judge.
    assert emitted(filled, "SELECT k FROM t WHERE v.n::INT > 995") == [4 + 2]
    assert emitted(filled, "SELECT k FROM t WHERE m['a'] = 5") == [1]
    assert emitted(filled, "SELECT k FROM t WHERE list_contains(l, 500)") == [1]


def test_rows_change_by_a_test_of_a_path(filled: Database) -> None:
    for table in "own", "t":
        assert value(filled, f"DELETE FROM {table} WHERE v.n::INT = 8 OR m['a'] = 1") == 4
        assert value(filled, f"UPDATE {table} SET v = v.o WHERE v.s::VARCHAR = 's9'") == 1
        assert value(filled, f"DELETE FROM {table} WHERE list_contains(l, 999)") == 1
    query = "SELECT k, v::VARCHAR FROM {t}"
    assert rows(filled, query.format(t="t")) == rows(filled, query.format(t="own"))
