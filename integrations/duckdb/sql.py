"""Runs SQL in DuckDB, where `lake` is a Paimon warehouse and the view `t` a Paimon table.

Without a query it opens a prompt, or if there is no terminal shows the first rows.
"""

import argparse
import contextlib
import sqlite3
import sys
from pathlib import Path

import duckdb

_COUNTED = {
    duckdb.StatementType.INSERT,
    duckdb.StatementType.UPDATE,
    duckdb.StatementType.DELETE,
    duckdb.StatementType.MERGE_INTO,
}


def quoted(text: Path | str) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def connect(extension: Path | str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"allow_unsigned_extensions": True, "autoinstall_known_extensions": False}
    )
    connection.execute(f"LOAD {quoted(Path(extension).resolve())}")
    return connection


def run(connection: duckdb.DuckDBPyConnection, script: str) -> None:
    """Prints each statement's rows, or how many it changed."""
    for statement in connection.extract_statements(script):
        if statement.type in _COUNTED:
            for (count,) in connection.execute(statement).fetchall():
                print(f"{count} {'row' if count == 1 else 'rows'}")
        elif (result := connection.sql(statement)) is not None:
            print(result)


def read_statements() -> str:
    text = input("paimon> ")
    # It knows of semicolons in strings and comments.
    while text.strip() and not sqlite3.complete_statement(text):
        text += "\n" + input("   ...> ")
    return text


def prompt(connection: duckdb.DuckDBPyConnection) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  Gives input() editing and a history.
    print("End each statement with a semicolon, and leave with Ctrl-D. Try SHOW ALL TABLES;")
    while True:
        try:
            run(connection, read_statements())
        except EOFError:
            print()
            return
        except KeyboardInterrupt:
            print()
        except (duckdb.Error, RuntimeError) as error:  # Ctrl-C in a query is a RuntimeError.
            print(error)


def warehouse_of(table: str) -> str:
    database = table.rstrip("/").rpartition("/")[0]
    return (database.rpartition("/")[0] or ".") if database.endswith(".db") else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extension")
    parser.add_argument("table", nargs="?", default="")
    parser.add_argument("query", nargs="?", default="")
    parser.add_argument("--warehouse", help="by default the one that holds the table")
    given = parser.parse_args()
    try:
        connection = connect(given.extension)
        if given.table:
            connection.execute(f"CREATE VIEW t AS FROM paimon_scan({quoted(given.table)})")
            print(f"The view t is {given.table}")
        if warehouse := given.warehouse or warehouse_of(given.table):
            connection.execute(f"ATTACH {quoted(warehouse)} AS lake (TYPE paimon)")
            print(f"The catalog lake is {warehouse}")
        if not given.query and sys.stdin.isatty() and sys.stdout.isatty():
            prompt(connection)
        else:
            query = given.query or ("FROM t LIMIT 20" if given.table else "SHOW ALL TABLES")
            print(query)
            run(connection, query)
    except duckdb.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
