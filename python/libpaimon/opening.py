"""The short ways to a table or a catalog."""

import functools
import os
from collections.abc import Sequence

import pyarrow as pa

from .catalog import Catalog, TableDefinition, split_table_path
from .native import Location, Options
from .runtime import Runtime
from .table import Table


@functools.cache
def _shared_runtime() -> Runtime:
    return Runtime()


# A runtime's threads do not survive a fork.
os.register_at_fork(after_in_child=_shared_runtime.cache_clear)


def open_table(path: Location, options: Options = None, *, runtime: Runtime | None = None) -> Table:
    """Opens the table in a directory or at a URI. `options` are laid over the stored ones."""
    return Table.open(runtime or _shared_runtime(), path, options)


def open_catalog(options: Options, *, runtime: Runtime | None = None) -> Catalog:
    """`options` name a `warehouse`, or a `metastore` and its `uri`."""
    return Catalog(runtime or _shared_runtime(), options)


def create_table(
    path: Location,
    schema: pa.Schema,
    *,
    primary_keys: Sequence[str] = (),
    partition_keys: Sequence[str] = (),
    table_options: Options = None,
    storage_options: Options = None,
    ignore_if_exists: bool = False,
    runtime: Runtime | None = None,
) -> Table:
    """Creates and opens `<warehouse>/<database>.db/<table>`.

    `table_options` are stored in the table. `storage_options`, such as credentials, are not.
    """
    warehouse, database, name = split_table_path(path)
    definition = TableDefinition(schema, primary_keys, partition_keys, table_options)
    catalog = open_catalog({**(storage_options or {}), "warehouse": warehouse}, runtime=runtime)
    catalog.create_database(database, ignore_if_exists=True)
    catalog.create_table(database, name, definition, ignore_if_exists)
    return catalog.load_table(database, name)
