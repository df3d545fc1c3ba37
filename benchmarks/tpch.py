"""Times TPC-H in DuckDB over Paimon tables in three layouts, as shares of its time over plain
Parquet files that it wrote itself. Fails unless all answers are equal.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import duckdb

from libpaimon import Catalog, Compaction, Runtime, TableDefinition
from sql import connect, quoted

Database = duckdb.DuckDBPyConnection

TEXTS = Path(__file__).with_name("tpch_queries.sql").read_text().split(";")[:-1]
QUERIES = {f"Q{number}": text for number, text in enumerate(TEXTS, start=1)}
LAYOUTS = ("append", "compacted", "updated")
KEYS = {
    "customer": ["c_custkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
    "nation": ["n_nationkey"],
    "orders": ["o_orderkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "region": ["r_regionkey"],
    "supplier": ["s_suppkey"],
}

# Commits that leave just the rows of `final`. The first has other values in a tenth of them, which
# would change the answers, and in `lineitem` a hundredth more rows, which the last deletes.
EXTRA = "SELECT * REPLACE (l_linenumber + 10 AS l_linenumber) FROM final WHERE l_suppkey % 100 = 0"
HISTORIES = {
    "lineitem": [
        f"""SELECT * REPLACE (if(l_partkey % 10 = 0, l_shipdate + 200, l_shipdate) AS l_shipdate)
            FROM final UNION ALL {EXTRA}""",
        "FROM final WHERE l_partkey % 10 = 0",
        f"SELECT *, 3::TINYINT AS _VALUE_KIND FROM ({EXTRA})",
    ],
    "orders": [
        """SELECT * REPLACE (if(o_custkey % 10 = 0, o_orderdate - 200, o_orderdate) AS o_orderdate)
           FROM final""",
        "FROM final WHERE o_custkey % 10 = 0",
    ],
}


def generate(directory: Path, scale: float) -> None:
    generator = [str(Path(sys.executable).with_name("tpchgen-cli")), "parquet", "--quiet"]
    subprocess.run([*generator, f"--scale-factor={scale}", f"--output-dir={directory}"], check=True)
    database, catalog = duckdb.connect(), Catalog(Runtime(), {"warehouse": str(directory)})
    for layout in LAYOUTS:
        catalog.create_database(layout)
    for name, key in KEYS.items():
        generated = directory / f"{name}.parquet"
        final = database.read_parquet(str(generated))
        final.create_view("final")
        final.write_parquet(str(directory / f"{name}.zstd.parquet"), compression="zstd")
        schema = final.limit(0).to_arrow_table().schema
        keyed = TableDefinition(schema, key, options={"bucket": "4", "write-only": "true"})
        for layout in LAYOUTS:
            catalog.create_table(
                layout, name, TableDefinition(schema) if layout == "append" else keyed
            )
            table = catalog.load_table(layout, name)
            history = None if layout == "append" else HISTORIES.get(name)
            for rows in history or ["FROM final"]:
                table.write(database.sql(rows).to_arrow_reader(65536))
            if layout == "compacted":
                Compaction(table, True).apply()
        generated.unlink()
    (directory / "complete").touch()


def open_layout(extension: Path, directory: Path, layout: str) -> Database:
    """Has a view for each table. The layout may also be `parquet`."""
    database = connect(extension)
    for name in KEYS:
        source = f"paimon_scan({quoted(directory / f'{layout}.db' / name)})"
        if layout == "parquet":
            source = f"read_parquet({quoted(directory / f'{name}.zstd.parquet')})"
        database.execute(f"CREATE VIEW {name} AS FROM {source}")
    return database


def answer(database: Database, query: str) -> list[tuple[Any, ...]]:
    """Sorted, since some queries leave the order of ties open."""
    return sorted(database.sql(query).fetchall())


def seconds(database: Database, query: str) -> float:
    start = time.perf_counter()
    database.sql(query).fetchall()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extension", type=Path)
    parser.add_argument("directory", type=Path, help="keeps the data between runs")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    directory = arguments.directory.resolve() / f"scale-{arguments.scale:g}"
    if not (directory / "complete").exists():
        shutil.rmtree(directory, ignore_errors=True)
        generate(directory, arguments.scale)

    databases = [open_layout(arguments.extension, directory, one) for one in ("parquet", *LAYOUTS)]
    print(f"{'':<6}{'Parquet s':>10}" + "".join(f"{layout:>11}" for layout in LAYOUTS))
    shares = []
    for name, query in QUERIES.items():
        expected, *answers = (answer(database, query) for database in databases)
        for layout, found in zip(LAYOUTS, answers, strict=True):
            if found != expected:
                sys.exit(f"{name} has another answer on {layout}")
        # They take turns, so that a busy moment slows all alike.
        rounds = [[seconds(one, query) for one in databases] for _ in range(arguments.runs)]
        parquet, *others = map(statistics.median, zip(*rounds, strict=True))
        shares.append([other / parquet for other in others])
        print(f"{name:<6}{parquet:>10.3f}" + "".join(f"{share:>11.2f}" for share in shares[-1]))
    means = map(statistics.geometric_mean, zip(*shares, strict=True))
    print(f"{'Geometric mean':<16}" + "".join(f"{mean:>11.2f}" for mean in means))


if __name__ == "__main__":
    main()
