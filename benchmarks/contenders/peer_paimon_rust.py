"""The official Rust crate, through its binding pypaimon-rust."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pypaimon_rust.datafusion import SQLContext

import peers
from libpaimon.catalog import split_table_path

from ..threads import on_all_cores, read_in_parallel, shares
from .filters import PEER_METHODS, Comparison, Filter, exactly
from .implementation import Batches, Implementation, Lookup, Options

# Large batches amortise the binding; small splits keep every core busy.
_SCAN_TUNING = {"read.batch-size": "16384", "source.split.target-size": "16mb"}
# Batches of BLOBs are fastest while they fit in the CPU's cache.
_BLOB_TUNING = {"read.batch-size": "32"}

_SQL_TYPES = {
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.decimal128(15, 2): "DECIMAL(15, 2)",
    pa.date32(): "DATE",
    pa.string(): "STRING",
    pa.large_binary(): "BLOB",
}

_open = peers.PaimonRust().table


class PaimonRust(Implementation):
    def create(
        self,
        table: Path,
        schema: pa.Schema,
        keys: Sequence[str] = (),
        partitions: Sequence[str] = (),
        options: Options | None = None,
    ) -> None:
        warehouse, database, name = split_table_path(table)
        elements = [
            f"{field.name} {_SQL_TYPES[field.type]}{'' if field.nullable else ' NOT NULL'}"
            for field in schema
        ]
        if keys:
            elements.append(f"PRIMARY KEY ({', '.join(keys)})")
        statement = f"CREATE TABLE paimon.{database}.{name} ({', '.join(elements)})"
        if partitions:
            statement += f" PARTITIONED BY ({', '.join(partitions)})"
        if options:
            pairs = (f"'{key}' = '{value}'" for key, value in options.items())
            statement += f" WITH ({', '.join(pairs)})"
        context = SQLContext()
        context.register_catalog("paimon", {"warehouse": warehouse}, default_database="")
        context.sql(f"CREATE SCHEMA IF NOT EXISTS paimon.{database}")
        context.sql(statement)

    def write(self, table: Path, batches: Sequence[pa.RecordBatch]) -> None:
        opened = _open(table)
        # A bucket takes one writer at a time, and only the writer knows a row's bucket.
        parts = [batches] if opened.schema().primary_keys() else shares(batches)
        _commit(opened.new_batch_write_builder(), parts)

    def read(
        self, table: Path, columns: Sequence[str] | None = None, filter: Filter = ()
    ) -> Batches:
        opened = _open(table)
        has_blobs = "blob-field" in opened.schema().options()
        builder = _read_builder(opened, _SCAN_TUNING | (_BLOB_TUNING if has_blobs else {}), filter)
        if columns is not None:
            builder = builder.with_projection(list(columns))
        splits, reader = _splits(builder), builder.new_read()
        return exactly(read_in_parallel(splits, lambda split: reader.read_arrow([split])), filter)

    def plan(self, table: Path, filter: Filter = ()) -> int:
        return sum(split.row_count() for split in _splits(_read_builder(_open(table), {}, filter)))

    def open_lookup(self, table: Path, key: str) -> Lookup:
        opened = _open(table)

        def lookup(value: int) -> list[pa.RecordBatch]:
            builder = _read_builder(opened, _SCAN_TUNING, [Comparison("=", key, value)])
            return list(builder.new_read().read(_splits(builder)))

        return lookup

    def compact(self, table: Path) -> None:
        """The crate cannot compact, so this overwrites the table with its merged rows."""
        opened = _open(table)
        scan = _read_builder(opened, _SCAN_TUNING, ())
        # The runs of the benchmark's table overlap, so that each split is a whole bucket.
        parts = [scan.new_read().read_arrow(splits) for splits in shares(_splits(scan))]
        _commit(opened.new_batch_write_builder().with_overwrite(), parts)


class InputWriter(PaimonRust):
    """Uses a single writer, so that the files do not depend on the number of cores."""

    def write(self, table: Path, batches: Sequence[pa.RecordBatch]) -> None:
        _commit(_open(table).new_batch_write_builder(), [batches])

    def write_some_columns(self, table: Path, batches: Sequence[pa.RecordBatch]) -> None:
        builder = _open(table).new_batch_write_builder()
        writer = builder.new_write().with_write_type(batches[0].schema.names)
        builder.new_commit().commit(_prepare(writer, batches))

    def update_columns(self, table: Path, values: pa.Table, row_ids: pa.Array) -> None:
        builder = _open(table).new_batch_write_builder()
        update = builder.new_update().new_update_by_row_id()
        rows = values.append_column("_ROW_ID", row_ids)
        builder.new_commit().commit(update.update_columns(rows, values.schema.names))


def _prepare(writer: Any, batches: Batches) -> Any:
    for batch in batches:
        writer.write_arrow(batch)
    return writer.prepare_commit()


def _commit(builder: Any, parts: Sequence[Batches]) -> None:
    """Each part has a writer of its own."""
    messages = on_all_cores(lambda part: _prepare(builder.new_write(), part), parts)
    builder.new_commit().commit(list(itertools.chain.from_iterable(messages)))


def _read_builder(table: Any, options: dict[str, str], filter: Filter) -> Any:
    builder = table.new_read_builder(options)
    tests = [
        {"method": PEER_METHODS[operator], "field": column, "literals": [literal]}
        for operator, column, literal in filter
    ]
    if not tests:
        return builder
    return builder.with_filter({"method": "and", "children": tests} if tests[1:] else tests[0])


def _splits(builder: Any) -> Sequence[Any]:
    return list(builder.new_scan().plan().splits())
