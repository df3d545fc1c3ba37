"""Queries in DuckDB, with the extension loaded."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from peers import Row, ordered
from sql import quoted

Database = duckdb.DuckDBPyConnection


def rows(database: Database, query: str) -> list[Row]:
    return ordered(database.sql(query).fetchall())


def value(database: Database, statement: str) -> Any:
    """Of a result with one row and column, such as the count of changed rows."""
    ((only,),) = database.execute(statement).fetchall()
    return only


def attach(database: Database, warehouse: Path | str, *options: str) -> None:
    listed = ", ".join(["TYPE paimon", *options])
    database.execute(f"ATTACH {quoted(warehouse)} AS lake ({listed})")
    database.execute("CREATE SCHEMA IF NOT EXISTS lake.db; USE lake.db")


def another(database: Database) -> Database:
    """A second connection to an attached database."""
    return database.cursor().execute("USE lake.db")


def scan(path: Path, *parameters: str) -> str:
    return f"paimon_scan({', '.join([quoted(path), *parameters])})"


def emitted(database: Database, query: str) -> list[int]:
    """How many rows each of the query's scans hands to DuckDB."""

    def visit(node: Any) -> Iterator[int]:
        if isinstance(node, dict) and node.get("type") == "TABLE_SCAN":
            yield node["intermediate_rows"]
        elif isinstance(node, dict | list):
            for child in node.values() if isinstance(node, dict) else node:
                yield from visit(child)

    ((_, profile),) = database.sql(f"EXPLAIN (ANALYZE, FORMAT json) {query}").fetchall()
    return sorted(visit(json.loads(profile)))
