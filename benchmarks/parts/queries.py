"""Queries in DuckDB over Paimon tables in three layouts, beside its own reader on plain Parquet."""

import re
import statistics
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..bench import Bench
from ..contenders.ours import Ours
from ..data.dataset import Dataset, Expected
from ..data.lineitems import PK_OPTIONS
from ..data.rows import BATCH_ROWS
from ..measure import expect, timer
from ..report import Cell, Figures

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Database

PARQUET = "parquet"
LAYOUTS = ("append", "compacted", "updated")

_KEYS = {
    "customer": ["c_custkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
    "nation": ["n_nationkey"],
    "orders": ["o_orderkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "region": ["r_regionkey"],
    "supplier": ["s_suppkey"],
}


class Suite(NamedTuple):
    """A table's history is queries of the view `final` that, committed in turn, leave its rows."""

    name: str
    title: str
    tables: Sequence[str]
    histories: Mapping[str, Sequence[str]]

    def queries(self) -> dict[str, str]:
        text = Path(__file__).with_name(f"{self.name}_queries.sql").read_text()
        return dict(re.findall(r"^-- (\S+)\n([^;]+);", text, re.MULTILINE))

    def build(self, data: Dataset) -> Expected:
        import duckdb  # The processes of other parts do without it.

        generator = [str(Path(sys.executable).with_name("tpchgen-cli")), "parquet", "--quiet"]
        choices = [f"--scale-factor={data.scale}", f"--tables={','.join(self.tables)}"]
        subprocess.run([*generator, *choices, f"--output-dir={data.folder}"], check=True)
        database, ours = duckdb.connect(), Ours()
        database.execute("SET enable_progress_bar = false")
        for name in self.tables:
            generated = data.folder / f"{name}.parquet"
            final = database.read_parquet(str(generated))
            final.create_view("final")
            final.write_parquet(str(location(data, PARQUET, name)), compression="zstd")
            schema = final.limit(0).to_arrow_table().schema
            for layout in LAYOUTS:
                table = location(data, layout, name)
                history = None if layout == "append" else self.histories.get(name)
                if layout == "append":
                    ours.create(table, schema)
                else:
                    ours.create(table, schema, _KEYS[name], options=PK_OPTIONS)
                for rows in history or ["FROM final"]:
                    ours.write(table, list(database.sql(rows).to_arrow_reader(BATCH_ROWS)))
                if layout == "compacted":
                    ours.compact(table)
            generated.unlink()
        # The answers on plain Parquet are the expected ones.
        return {}

    def open(self, extension: Path, data: Dataset, layout: str) -> "Database":
        """Has a view for each table."""
        from sql import connect, quoted

        database = connect(extension)
        function = "read_parquet" if layout == PARQUET else "paimon_scan"
        for name in self.tables:
            source = f"{function}({quoted(location(data, layout, name))})"
            database.execute(f"CREATE VIEW {name} AS FROM {source}")
        return database

    def run(self, bench: Bench) -> Iterator[Figures]:
        if bench.extension is None:
            raise FileNotFoundError("DuckDB needs the extension: use `make bench`, or --extension")
        data = bench.input(f"{self.name}-queries", self.build)
        databases = {it: self.open(bench.extension, data, it) for it in (PARQUET, *LAYOUTS)}
        rows: list[list[Cell]] = []
        shares: dict[str, list[float]] = {layout: [] for layout in LAYOUTS}
        for name, query in self.queries().items():
            expected = answer(databases[PARQUET], query)
            for layout in LAYOUTS:
                expect(f"{name} on {layout}", answer(databases[layout], query), expected)
            timers = {it: timer(_fetch, database, query) for it, database in databases.items()}
            timings = bench.time(timers, warm_up=False)
            for layout in LAYOUTS:
                shares[layout].append(timings[layout].over(timings[PARQUET]))
            rows.append([name, timings[PARQUET].seconds, *(it[-1] for it in shares.values())])

        layouts = [f"`{layout}`" for layout in LAYOUTS]
        yield Figures(f"Inside DuckDB: {self.title}", ["Query", "Parquet, s", *layouts], rows)
        means = (f"**{statistics.geometric_mean(it):.2f}**" for it in shares.values())
        summary: list[list[Cell]] = [
            [f"{self.title}, geometric mean", *means],
            ["The slowest of those", *map(max, shares.values())],
        ]
        yield Figures("Inside DuckDB", ["Queries", *layouts], summary)


def location(data: Dataset, layout: str, table: str) -> Path:
    if layout == PARQUET:
        return data.folder / f"{table}.zstd.parquet"
    return data.folder / f"{layout}.db" / table


def answer(database: "Database", query: str) -> list[tuple[Any, ...]]:
    """Sorted, since some queries leave the order of ties open."""
    return sorted(_fetch(database, query))


def _fetch(database: "Database", query: str) -> list[tuple[Any, ...]]:
    return database.sql(query).fetchall()


def _stale_at_first(chooser: str, stale: str) -> list[str]:
    """A tenth of the rows have stale values, which two later commits mend."""
    first = f"""FROM final WHERE {chooser} % 20 > 1 UNION ALL
        SELECT * REPLACE ({stale}) FROM final WHERE {chooser} % 20 <= 1"""
    return [first, *(f"FROM final WHERE {chooser} % 20 = {part}" for part in (0, 1))]


SCANS = Suite(
    "scan",
    "Twelve that each stress one part of a scan",
    ["lineitem", "orders", "part", "customer", "nation", "region"],
    {
        "lineitem": _stale_at_first(
            "l_partkey", "(l_shipdate - 300) AS l_shipdate, 'FOB' AS l_shipmode"
        ),
        "orders": _stale_at_first(
            "o_custkey", "'stale' AS o_comment, (o_orderdate + 3000) AS o_orderdate"
        ),
    },
)

# The first commit has other values in a tenth of the rows, which would change the answers, and in
# `lineitem` a hundredth more rows, which the last deletes.
_EXTRA = "SELECT * REPLACE (l_linenumber + 10 AS l_linenumber) FROM final WHERE l_suppkey % 100 = 0"
_TPCH_HISTORIES = {
    "lineitem": [
        f"""SELECT * REPLACE (if(l_partkey % 10 = 0, l_shipdate + 200, l_shipdate) AS l_shipdate)
            FROM final UNION ALL {_EXTRA}""",
        "FROM final WHERE l_partkey % 10 = 0",
        f"SELECT *, 3::TINYINT AS _VALUE_KIND FROM ({_EXTRA})",
    ],
    "orders": [
        """SELECT * REPLACE (if(o_custkey % 10 = 0, o_orderdate - 200, o_orderdate) AS o_orderdate)
           FROM final""",
        "FROM final WHERE o_custkey % 10 = 0",
    ],
}
TPCH = Suite("tpch", "TPC-H", list(_KEYS), _TPCH_HISTORIES)
