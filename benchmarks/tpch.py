"""Times TPC-H Q1 and Q6 in DuckDB over a primary-key `lineitem` with pending updates, and over one
Parquet file of the same rows, which DuckDB merged and wrote.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import duckdb

from libpaimon import Catalog, Runtime, TableDefinition, write_and_commit
from sql import connect, quoted

QUERIES = {
    "Q1": """
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
               sum(l_extendedprice * (1 - l_discount)),
               sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
               avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM {} WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY
        GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus""",
    "Q6": """
        SELECT sum(l_extendedprice * l_discount) FROM {}
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
          AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
}
KEY = ["l_orderkey", "l_linenumber"]

# The updates move rows into and out of the queries' filters.
UPDATES = """
    SELECT * REPLACE ((l_shipdate + 200) AS l_shipdate,
                      (51 - l_quantity)::DECIMAL(15, 2) AS l_quantity)
    FROM original WHERE l_partkey % 10 = 0"""
DELETES = "FROM original WHERE l_suppkey % 100 = 0"


class Sources(NamedTuple):
    """Each is what follows FROM."""

    paimon: str
    parquet: str
    before_updates: str


def sources(directory: Path) -> Sources:
    return Sources(
        f"paimon_scan({quoted(directory / 'tpch.db' / 'lineitem')})",
        f"read_parquet({quoted(directory / 'merged.parquet')})",
        f"read_parquet({quoted(directory / 'lineitem.parquet')})",
    )


def generate(directory: Path, scale: float) -> None:
    """Three commits, never compacted: all rows, updates of a tenth, and deletes of a hundredth."""
    generator = [Path(sys.executable).with_name("tpchgen-cli"), "parquet", "--quiet"]
    flags = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={directory}"]
    subprocess.run([*map(str, generator), *flags], check=True)
    database = duckdb.connect()
    database.execute(f"CREATE VIEW original AS FROM {sources(directory).before_updates}")

    catalog = Catalog(Runtime(), {"warehouse": str(directory)})
    catalog.create_database("tpch")
    schema = database.sql("FROM original LIMIT 0").to_arrow_table().schema
    options = {"bucket": "4", "write-only": "true"}
    catalog.create_table("tpch", "lineitem", TableDefinition(schema, KEY, options=options))
    table = catalog.load_table("tpch", "lineitem")
    for rows in ("FROM original", UPDATES, f"SELECT *, 3::TINYINT AS _VALUE_KIND {DELETES}"):
        write_and_commit(table, database.sql(rows).to_arrow_reader(65536))

    key = ", ".join(KEY)
    database.execute(f"""
        COPY (FROM (FROM original ANTI JOIN ({UPDATES}) USING ({key}) UNION ALL {UPDATES})
              ANTI JOIN ({DELETES}) USING ({key}) ORDER BY {key})
        TO {quoted(directory / "merged.parquet")} (COMPRESSION zstd)""")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extension", type=Path)
    parser.add_argument("directory", type=Path, help="keeps the data between runs")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    directory = arguments.directory.resolve() / f"scale-{arguments.scale:g}"
    if not (directory / "merged.parquet").exists():
        shutil.rmtree(directory, ignore_errors=True)
        generate(directory, arguments.scale)

    database, both = connect(arguments.extension), sources(directory)
    for name, query in QUERIES.items():
        answers = []
        for label, source in (("paimon_scan", both.paimon), ("read_parquet", both.parquet)):
            answers.append(database.sql(query.format(source)).fetchall())
            times = []
            for _ in range(arguments.runs):
                start = time.perf_counter()
                database.sql(query.format(source)).fetchall()
                times.append(time.perf_counter() - start)
            print(f"{name} {label:<12} {statistics.median(times):.3f} s")
        if answers[0] != answers[1]:
            sys.exit(f"{name} differs: {answers}")


if __name__ == "__main__":
    main()
