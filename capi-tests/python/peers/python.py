"""pypaimon and paimon-rust. Their filters only prune, so callers compare on the rows that match."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from libpaimon.catalog import split_table_path

from .values import Row, batch_of, rows_of

_METHODS = {
    "=": "equal",
    "!=": "notEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "in": "in",
    "not_in": "notIn",
    "is_null": "isNull",
    "is_not_null": "isNotNull",
    "starts_with": "startsWith",
}


def _literals(operator: str, operands: Sequence[Any]) -> list[Any]:
    return list(operands[0] if operator in ("in", "not_in") else operands)


def _object_name(name: str, options: dict[str, str]) -> str:
    """Both peers take the branch from the name, so this moves it there."""
    return f"{name}$branch_{options.pop('branch')}" if "branch" in options else name


class PyPaimon:
    def table(self, path: Path, options: Mapping[str, str] | None = None) -> Any:
        """pypaimon's own table object."""
        from pypaimon import CatalogFactory
        from pypaimon.common.identifier import Identifier

        warehouse, database, name = split_table_path(path)
        dynamic = dict(options or {})
        identifier = Identifier(database, _object_name(name, dynamic))
        return CatalogFactory.create({"warehouse": warehouse}).get_table(identifier).copy(dynamic)

    def schema(self, path: Path) -> pa.Schema:
        from pypaimon.schema.data_types import PyarrowFieldParser

        return PyarrowFieldParser.from_paimon_schema(self.table(path).fields)

    def write(self, path: Path, rows: Sequence[Row]) -> None:
        builder = self.table(path).new_batch_write_builder()
        writer, commit = builder.new_write(), builder.new_commit()
        writer.write_arrow_batch(batch_of(self.schema(path), rows))
        commit.commit(writer.prepare_commit())
        writer.close()
        commit.close()

    def read(
        self,
        path: Path,
        filter: Sequence[Any] | None = None,
        options: Mapping[str, str] | None = None,
    ) -> list[Row]:
        builder = self.reader(path, filter, options)
        return rows_of(builder.new_read().to_arrow(builder.new_scan().plan().splits()))

    def reader(
        self,
        path: Path,
        filter: Sequence[Any] | None = None,
        options: Mapping[str, str] | None = None,
    ) -> Any:
        """pypaimon's own read builder."""
        builder = self.table(path, options).new_read_builder()
        if filter:
            builder = builder.with_filter(self._predicate(builder.new_predicate_builder(), filter))
        return builder

    def _predicate(self, builder: Any, filter: Sequence[Any]) -> Any:
        from pypaimon.common.predicate import Predicate

        operator, *operands = filter
        if operator in ("and", "or"):
            combine = builder.and_predicates if operator == "and" else builder.or_predicates
            return combine([self._predicate(builder, operand) for operand in operands])
        column, literals = operands[0], _literals(operator, operands[1:]) or None
        return Predicate(_METHODS[operator], builder.field_names.index(column), column, literals)


class PaimonRust:
    def table(self, path: Path, options: dict[str, str] | None = None) -> Any:
        """pypaimon-rust's own table object, on the branch that `options` name."""
        from pypaimon_rust.datafusion import PaimonCatalog

        warehouse, database, name = split_table_path(path)
        catalog = PaimonCatalog({"warehouse": warehouse})
        return catalog.get_table((database, _object_name(name, options or {})))

    def write(self, path: Path, rows: Sequence[Row]) -> None:
        builder = self.table(path).new_batch_write_builder()
        writer = builder.new_write()
        writer.write_arrow(batch_of(PyPaimon().schema(path), rows))
        builder.new_commit().commit(writer.prepare_commit())

    def read(
        self,
        path: Path,
        filter: Sequence[Any] | None = None,
        options: Mapping[str, str] | None = None,
    ) -> list[Row]:
        dynamic = dict(options or {})
        builder = self.table(path, dynamic).new_read_builder(dynamic)
        if filter:
            builder = builder.with_filter(self._predicate(filter))
        batches = builder.new_read().read(builder.new_scan().plan().splits())
        tables = [pa.Table.from_batches([batch]) for batch in batches]
        return rows_of(pa.concat_tables(tables, promote_options="default")) if tables else []

    def _predicate(self, filter: Sequence[Any]) -> dict[str, Any]:
        operator, *operands = filter
        if operator in ("and", "or"):
            return {"method": operator, "children": list(map(self._predicate, operands))}
        literals = _literals(operator, operands[1:])
        return {"method": _METHODS[operator], "field": operands[0], "literals": literals}
