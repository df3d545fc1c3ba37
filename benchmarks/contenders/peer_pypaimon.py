"""pypaimon's own Python reader and writer."""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.common.identifier import Identifier
from pypaimon.common.predicate import Predicate

import peers
from libpaimon.catalog import split_table_path

from ..threads import on_all_cores, read_in_parallel, shares
from .filters import PEER_METHODS, Comparison, Filter, exactly
from .implementation import Batches, Implementation, Lookup, Options

# Large batches amortise the interpreter; small splits keep every core busy.
_SCAN_TUNING = {"read.batch-size": "65536", "source.split.target-size": "16mb"}
# Batches of BLOBs are fastest while they fit in the CPU's cache.
_BLOB_TUNING = {"read.batch-size": "64"}

_open = peers.PyPaimon().table


class PyPaimon(Implementation):
    """Needs a process of its own."""

    def __init__(self) -> None:
        # pypaimon can delegate to the other peer. This makes any such import fail.
        sys.modules["pypaimon_rust"] = None  # type: ignore[assignment]

    def create(
        self,
        table: Path,
        schema: pa.Schema,
        keys: Sequence[str] = (),
        partitions: Sequence[str] = (),
        options: Options | None = None,
    ) -> None:
        warehouse, database, name = split_table_path(table)
        catalog = CatalogFactory.create({"warehouse": warehouse})
        catalog.create_database(database, True)
        settings = list(partitions), list(keys), dict(options or {})
        definition = Schema.from_pyarrow_schema(schema, *settings)
        catalog.create_table(Identifier.create(database, name), definition, False)

    def write(self, table: Path, batches: Sequence[pa.RecordBatch]) -> None:
        opened = _open(table)
        builder = opened.new_batch_write_builder()

        def prepare(part: Batches) -> Any:
            writer = builder.new_write()
            for batch in part:
                writer.write_arrow_batch(batch)
            messages = writer.prepare_commit()
            writer.close()
            return messages

        # A bucket takes one writer at a time, and only the writer knows a row's bucket.
        messages = on_all_cores(prepare, [batches] if opened.primary_keys else shares(batches))
        commit = builder.new_commit()
        commit.commit(list(itertools.chain.from_iterable(messages)))
        commit.close()

    def read(
        self, table: Path, columns: Sequence[str] | None = None, filter: Filter = ()
    ) -> Batches:
        opened = _open(table)
        has_blobs = "blob-field" in opened.table_schema.options
        tuned = opened.copy(_SCAN_TUNING | (_BLOB_TUNING if has_blobs else {}))
        builder = _read_builder(tuned, filter)
        if columns is not None:
            builder = builder.with_projection(list(columns))
        batches = read_in_parallel(
            _splits(builder), lambda split: builder.new_read().to_arrow_batch_reader([split])
        )
        return exactly(batches, filter)

    def plan(self, table: Path, filter: Filter = ()) -> int:
        return sum(split.row_count for split in _splits(_read_builder(_open(table), filter)))

    def open_lookup(self, table: Path, key: str) -> Lookup:
        opened = _open(table, _SCAN_TUNING)

        def lookup(value: int) -> list[pa.RecordBatch]:
            builder = _read_builder(opened, [Comparison("=", key, value)])
            return list(builder.new_read().to_arrow(_splits(builder)).to_batches())

        return lookup


def _read_builder(table: Any, filter: Filter) -> Any:
    builder = table.new_read_builder()
    if not filter:
        return builder
    predicates = builder.new_predicate_builder()
    tests = [
        Predicate(PEER_METHODS[operator], predicates.field_names.index(column), column, [literal])
        for operator, column, literal in filter
    ]
    return builder.with_filter(predicates.and_predicates(tests))


def _splits(builder: Any) -> Sequence[Any]:
    return list(builder.new_scan().plan().splits())
