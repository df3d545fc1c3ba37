"""Catalogs and the definitions of new tables."""

import json
from collections.abc import Mapping, Sequence
from ctypes import c_char_p
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from .arrow import exported_schema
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

    def create_database(self, name: str, ignore_if_exists: bool = False) -> None:
        call("catalog_create_database", self, name, *pairs(None), ignore_if_exists)

    def list_tables(self, database: str) -> list[str]:
        return produce_strings("catalog_list_tables", self, database)

    def create_table(self, database: str, name: str, definition: TableDefinition) -> None:
        call("catalog_create_table", self, identifier(database, name), definition, False)

    def load_table(
        self, database: str, name: str, branch: str | None = None, options: Options = None
    ) -> Table:
        named = identifier(database, name, branch)
        return Table.made_by("catalog_load_table", self, named, *pairs(options))
