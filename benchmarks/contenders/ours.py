"""libpaimon, through the adapter."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

import adapter
from libpaimon import predicate

from .filters import Filter
from .implementation import Batches, Implementation, Lookup, Options


class Ours(Implementation):
    has_lookups = True

    def create(
        self,
        table: Path,
        schema: pa.Schema,
        keys: Sequence[str] = (),
        partitions: Sequence[str] = (),
        options: Options | None = None,
    ) -> None:
        adapter.create(str(table), schema, keys, partitions, options or {})

    def write(self, table: Path, batches: Sequence[pa.RecordBatch]) -> None:
        adapter.write(str(table), batches)

    def read(
        self, table: Path, columns: Sequence[str] | None = None, filter: Filter = ()
    ) -> Batches:
        batches: Batches = adapter.read(str(table), {}, None, columns, _nested(filter))
        return batches

    def plan(self, table: Path, filter: Filter = ()) -> int:
        return adapter.plan(str(table), _nested(filter))

    def open_lookup(self, table: Path, key: str) -> Lookup:
        lookup = adapter.open_lookup(str(table))
        return lambda value: [lookup({key: value})]

    def compact(self, table: Path) -> None:
        adapter.compact(str(table))


def _nested(filter: Filter) -> predicate.Filter | None:
    tests: list[list[Any]] = [list(comparison) for comparison in filter]
    return functools.reduce(lambda left, right: ["and", left, right], tests) if tests else None
