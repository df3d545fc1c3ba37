"""Catalogs and the definitions of new tables."""

import json
from collections.abc import Mapping, Sequence
from ctypes import c_char_p
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from .alter import SchemaChanges
from .arrow import exported_schema, produce_stream
from .native import Handle, Options, call, pairs, produce_strings, texts
from .runtime import Runtime
from .table import Table


def split_table_path(path: Path | str) -> tuple[str, str, str]:
    """The three parts of `<warehouse>/<database>.db/<table>`."""
    warehouse, database, name = str(path).rstrip("/").rsplit("/", 2)
    return warehouse, database.removesuffix(".db"), name


def identifier(database: str, table: str, branch: str | None = None) -> Any:
    names = (None if name is None else name.encode() for name in (database, table, branch))
    return (c_char_p * 3)(*names)


class TableDefinition(Handle):
    KIND = "table_definition"

    def __init__(
        self,
        schema: pa.Schema,
        primary_keys: Sequence[str] = (),
        partition_keys: Sequence[str] = (),
        options: Options = None,
    ) -> None:
        self.open_with("table_definition_new", exported_schema(schema))
        call("table_definition_set_primary_keys", self, *texts(primary_keys))
        call("table_definition_set_partition_keys", self, *texts(partition_keys))
        for key, value in (options or {}).items():
            call("table_definition_set_option", self, key, value)

    @classmethod
    def from_json(cls, schema: Mapping[str, Any]) -> Self:
        return cls.made_by("table_definition_from_json", json.dumps(schema))


class Catalog(Handle):
    KIND = "catalog"

    def __init__(self, runtime: Runtime, options: Options) -> None:
        self.open_with("catalog_open", runtime, *pairs(options))

    def list_databases(self) -> list[str]:
        return produce_strings("catalog_list_databases", self)

    def create_database(
        self, name: str, ignore_if_exists: bool = False, properties: Options = None
    ) -> None:
        call("catalog_create_database", self, name, *pairs(properties), ignore_if_exists)

    def database_properties(self, name: str) -> dict[str, str]:
        items = produce_strings("catalog_list_database_properties", self, name)
        return dict(zip(items[::2], items[1::2], strict=True))

    def alter_database(self, name: str, updates: Options, removals: Sequence[str] = ()) -> None:
        call("catalog_update_database", self, name, *pairs(updates), *texts(removals))

    def drop_database(self, name: str, cascade: bool = False) -> None:
        call("catalog_remove_database", self, name, False, cascade)

    def list_tables(self, database: str) -> list[str]:
        return produce_strings("catalog_list_tables", self, database)

    def create_table(self, database: str, name: str, definition: TableDefinition) -> None:
        call("catalog_create_table", self, identifier(database, name), definition, False)

    def load_table(
        self, database: str, name: str, branch: str | None = None, options: Options = None
    ) -> Table:
        named = identifier(database, name, branch)
        return Table.made_by("catalog_load_table", self, named, *pairs(options))

    def alter_table(self, database: str, name: str, changes: SchemaChanges) -> None:
        call("catalog_alter_table", self, identifier(database, name), changes)

    def rename_table(self, old: tuple[str, str], new: tuple[str, str]) -> None:
        call("catalog_rename_table", self, identifier(*old), identifier(*new))

    def drop_table(self, database: str, name: str) -> None:
        call("catalog_remove_table", self, identifier(database, name), False)

    def list_partitions(self, database: str, name: str) -> pa.Table:
        named = identifier(database, name)
        return produce_stream("catalog_list_partitions", self, named).read_all()
