"""Searching, and keeping indexes, in SQL."""

from pathlib import Path
from typing import Any

import duckdb
import pytest

from duck import Database, another, value
from sql import quoted


@pytest.fixture
def points(attached: Database) -> Database:
    """Row k lies at (k, 0)."""
    attached.execute(
        """CREATE TABLE t (k INT, Spot FLOAT[], body VARCHAR) WITH (
             'row-tracking.enabled' = 'true', 'data-evolution.enabled' = 'true',
             'deletion-vectors.enabled' = 'true', 'fields.Spot.distance.metric' = 'l2');
           INSERT INTO t SELECT k, [k, 0], repeat('lake ', (k < 4)::INT * k) || 'house'
           FROM range(3000) AS r(k)"""
    )
    return attached


def column(database: Database, call: str, *parameters: Any) -> list[Any]:
    return [row[0] for row in database.execute(f"SELECT k FROM {call}", parameters).fetchall()]


def test_searches_follow_the_table_and_its_indexes(points: Database, path: Path) -> None:
    nearest = "paimon_vector_search('t', 'spot', [2.25, 0], 3)"
    matching = "paimon_text_search('lake.db.t', 'body', 'Lakes', 2)"
    indexes = 'SELECT count(*) FROM "t$table_indexes" WHERE index_field_name IS NOT NULL'
    assert (column(points, nearest), column(points, matching)) == ([2, 3, 1], [3, 2])
    for arguments in "'SPOT', 'ivf-sq', options := {'ivf-sq.nlist': 4}", "'body', 'full-text'":
        assert value(points, f"CALL paimon_build_index('t', {arguments})")
        assert value(points, f"CALL paimon_build_index('t', {arguments})") is None
    points.execute("DELETE FROM t WHERE k = 3; INSERT INTO t VALUES (-1, [2.25, 0], 'lake lake')")
    assert (column(points, nearest), column(points, matching)) == ([-1, 2, 1], [-1, 2])
    assert value(points, "CALL paimon_build_index('t', 'spot', 'ivf-sq')")
    assert value(points, indexes) == 3
    assert value(points, "CALL paimon_drop_index('t', 'spot', 'ivf-sq')")
    assert value(points, indexes) == 1

    by_path = f"paimon_vector_search({quoted(path)}, 'Spot', ?, ?)"
    assert column(points, by_path, [9.0, 0.0], 1) == [9]
    assert column(points, by_path, [9000, 0], 2500) == list(range(2999, 499, -1))
    assert value(points, f"SELECT count(*) FROM {nearest}") == 3
    many = "FROM paimon_vector_search('t', 'spot', [[7, 0], [7, 1]]::FLOAT[2][], 1)"
    expected = [(7, [7, 0], "house", 1, 0), (7, [7, 0], "house", 0.5, 1)]
    assert points.sql(many).fetchall() == expected
    other_metric = "options := {'fields.Spot.distance.metric': 'inner_product'}"
    assert column(points, f"paimon_vector_search('t', 'spot', [1, 0], 1, {other_metric})") == [2999]


def test_a_filter_applies_before_the_search_and_a_where_after(points: Database) -> None:
    search = "paimon_vector_search('t', 'spot', [0, 0], 2, filter := ?)"
    assert column(points, search, "K >= 5 + 5") == [10, 11]
    assert column(points, search, "k > 0 AND k % 7 = 0 AND len(body) < 6") == [7, 14]
    assert column(points, search, "k % 2 = 5") == []
    assert column(points, f"{search} WHERE k > 10", "k >= 10") == [11]


def test_a_transaction_searches_its_own_snapshot(points: Database) -> None:
    search = "paimon_vector_search('t', 'spot', [0, 0], 1)"
    points.execute("BEGIN; SELECT count(*) FROM t")
    another(points).execute("DELETE FROM t WHERE k = 0")
    assert column(points, search) == [0]
    assert column(points.execute("COMMIT"), search) == [1]


def test_mistakes_are_named(points: Database) -> None:
    for call, words in [
        ("vector_search('t', 'spot', [1, 2, 3], 1)", "dimension 2 instead of 3"),
        ("vector_search('t', 'spot', [1, 'nan'::FLOAT], 1)", "is NaN"),
        ("vector_search('t', 'spot', [1, NULL], 1)", "is NULL"),
        ("vector_search('t', 'spot', [[1, 2], [1]], 1)", "one dimension"),
        ("vector_search('t', 'spot', [1, 2], 0)", "k must be positive"),
        ("vector_search('t', 'body', [1, 2], 1)", "ARRAY or VECTOR of FLOAT"),
        ("vector_search('t', 'spot', [1, 2], 1, filter := 'nope = 1')", "nope"),
        ("text_search('t', 'body', '{\"match\":', 1)", "query is not valid"),
        ("build_index('t', 'spot', 'hnsw')", "there are btree"),
    ]:
        with pytest.raises(duckdb.Error, match=words):
            points.execute(f"FROM paimon_{call}").fetchall()
