"""What the tests of catalogs do with a table."""

from collections.abc import Mapping, Sequence

from libpaimon import Catalog, Read, Scan, Table, TableDefinition
from peers import Row
from peers.values import batch_of, rows_of

COLUMNS = {"k": "INT", "p": "STRING"}


def create(
    catalog: Catalog,
    name: str = "t",
    options: Mapping[str, str] | None = None,
    columns: Mapping[str, str] = COLUMNS,
) -> Table:
    """In the database `db`. The options `primary-key` and `partition` give it keys."""
    fields = [{"name": column, "type": sql} for column, sql in columns.items()]
    catalog.create_database("db", ignore_if_exists=True)
    definition = TableDefinition.from_json({"fields": fields, "options": options or {}})
    catalog.create_table("db", name, definition)
    return catalog.load_table("db", name)


def write(table: Table, rows: Sequence[Row]) -> None:
    table.write([batch_of(table.schema(), rows, None)])


def read(table: Table) -> list[Row]:
    return rows_of(Read(table).plan(Scan(table).next_plan()))
