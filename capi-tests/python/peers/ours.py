"""libpaimon, with the methods of the Java peer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import libpaimon
from libpaimon import Catalog, ColumnPath, Predicate, Read, Runtime, Scan, Table, TableDefinition
from libpaimon.catalog import split_table_path

from .values import Row, batch_of, rows_of

Options = Mapping[str, str] | None


class Ours:
    def __init__(self) -> None:
        self.runtime = Runtime({"threads": "2"})

    def table(self, path: Path, options: Options = None) -> Table:
        return Table.open(self.runtime, path, options)

    def create(
        self,
        path: Path,
        columns: Mapping[str, str],
        primary_keys: Sequence[str] = (),
        partition_keys: Sequence[str] = (),
        options: Options = None,
    ) -> None:
        warehouse, database, name = split_table_path(path)
        definition = {
            "fields": [{"name": column, "type": sql} for column, sql in columns.items()],
            "primaryKeys": primary_keys,
            "partitionKeys": partition_keys,
            "options": options or {},
        }
        catalog = Catalog(self.runtime, {"warehouse": warehouse})
        catalog.create_database(database, ignore_if_exists=True)
        catalog.create_table(database, name, TableDefinition.from_json(definition))

    def write(
        self,
        path: Path,
        rows: Sequence[Row],
        kinds: Sequence[str] | None = None,
        options: Options = None,
    ) -> None:
        table = self.table(path, options)
        table.write([batch_of(table.schema(), rows, kinds)])

    def prepare(
        self, path: Path, rows: Sequence[Row], overwrite: bool = False, options: Options = None
    ) -> libpaimon.CommitMessages:
        """Writes the rows without committing them."""
        table = self.table(path, options)
        writer = libpaimon.Write(table, overwrite=overwrite)
        if rows:
            writer.batch(batch_of(table.schema(), rows, None))
        return writer.prepare_commit()

    def compact(self, path: Path, full: bool = True, options: Options = None) -> None:
        libpaimon.Compaction(self.table(path, options), full).apply()

    def read(
        self,
        path: Path,
        filter: Sequence[Any] | None = None,
        columns: Sequence[str] | None = None,
        options: Options = None,
        paths: Sequence[ColumnPath] = (),
    ) -> list[Row]:
        table, predicate = self.table(path, options), Predicate.parse(filter)
        plan = Scan(table, predicate).next_plan()
        named = {f"path {place}": one for place, one in enumerate(paths)}
        return rows_of(Read(table, columns, predicate, paths=named).plan(plan))
