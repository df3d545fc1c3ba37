"""sql.py EXTENSION TABLE [QUERY]: runs a query in DuckDB, where the view `t` is a Paimon table."""

import sys
from pathlib import Path

import duckdb


def quoted(text: Path | str) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def connect(extension: Path | str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"allow_unsigned_extensions": True, "autoinstall_known_extensions": False}
    )
    connection.execute(f"LOAD {quoted(Path(extension).resolve())}")
    return connection


def main(extension: str, table: str, query: str = "") -> None:
    query = query or "SELECT * FROM t LIMIT 20"
    try:
        connection = connect(extension)
        connection.execute(f"CREATE VIEW t AS FROM paimon_scan({quoted(table)})")
        print(query, connection.sql(query), sep="\n")
    except duckdb.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
