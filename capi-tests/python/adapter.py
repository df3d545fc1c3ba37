"""Lets the conformance runner and the benchmark call libpaimon. It only converts arguments."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

import libpaimon
from libpaimon import Catalog, Predicate, Read, Runtime, Scan, Table, TableDefinition

Filter = Sequence[Any]


@functools.cache
def _runtime() -> Runtime:
    return Runtime()


os.register_at_fork(after_in_child=_runtime.cache_clear)


def _open(table_path: str, options: Mapping[str, str], system: str | None) -> Table:
    if system is None:
        return Table.open(_runtime(), table_path, options)
    warehouse, database, name = libpaimon.split_table_path(table_path)
    catalog = Catalog(_runtime(), {"warehouse": warehouse})
    return catalog.load_table(database, f"{name}${system}", options.get("branch"), options)


def _select(
    table: Table, columns: Sequence[str] | None, filter: Filter | None
) -> pa.RecordBatchReader:
    predicate = Predicate.parse(filter)
    return Read(table, columns, predicate).plan(Scan(table, predicate).next_plan())


def read(
    table_path: str,
    options: Mapping[str, str],
    system: str | None,
    columns: Sequence[str] | None,
    filter: Filter | None,
) -> pa.RecordBatchReader:
    return _select(_open(table_path, options, system), columns, filter)


def create(
    table_path: str,
    schema: pa.Schema,
    primary_keys: Sequence[str],
    partition_keys: Sequence[str],
    options: Mapping[str, str],
) -> None:
    warehouse, database, name = libpaimon.split_table_path(table_path)
    catalog = Catalog(_runtime(), {"warehouse": warehouse})
    catalog.create_database(database, ignore_if_exists=True)
    definition = TableDefinition(schema, primary_keys, partition_keys, options)
    catalog.create_table(database, name, definition)


def write(table_path: str, batches: Sequence[pa.RecordBatch]) -> None:
    libpaimon.write_and_commit(Table.open(_runtime(), table_path), batches)


def compact(table_path: str) -> None:
    libpaimon.Compaction(Table.open(_runtime(), table_path), full=True).apply()


def plan(table_path: str, filter: Filter | None) -> int:
    table = Table.open(_runtime(), table_path)
    return Scan(table, Predicate.parse(filter)).next_plan().row_count()


def open_lookup(table_path: str) -> Callable[[Mapping[str, Any]], pa.Table]:
    table = Table.open(_runtime(), table_path)

    def lookup(key: Mapping[str, Any]) -> pa.Table:
        filter = ["and", *(["=", column, value] for column, value in key.items())]
        return _select(table, None, filter).read_all()

    return lookup
