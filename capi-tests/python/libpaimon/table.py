"""Tables."""

import json
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from .arrow import produce_schema
from .native import Handle, Options, pairs, produce_bytes, produce_strings, text
from .runtime import Runtime


class Table(Handle):
    KIND = "table"

    @classmethod
    def open(
        cls,
        runtime: Runtime,
        path: Path | str,
        options: Options = None,
        schema_json: str | None = None,
    ) -> Self:
        return cls.made_by("table_open", runtime, str(path), schema_json, *pairs(options))

    def copy(self, options: Options) -> Self:
        return self.made_by("table_copy", self, *pairs(options))

    def switch_to_branch(self, branch: str) -> Self:
        return self.made_by("table_switch_to_branch", self, branch)

    def full_name(self) -> str:
        return text("table_full_name", self)

    def location(self) -> str:
        return text("table_location", self)

    def branch(self) -> str:
        return text("table_branch", self)

    def schema(self) -> pa.Schema:
        return produce_schema("table_export_schema", self)

    def schema_json(self) -> Any:
        return json.loads(produce_bytes("table_export_schema_json", self))

    def primary_keys(self) -> list[str]:
        return produce_strings("table_list_primary_keys", self)

    def options(self) -> dict[str, str]:
        items = produce_strings("table_list_options", self)
        return dict(zip(items[::2], items[1::2], strict=True))
