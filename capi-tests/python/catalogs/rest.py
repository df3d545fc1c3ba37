"""A mock catalog's server, with a client. Tables are `(k INT, p STRING)`."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from libpaimon import Catalog, Read, Runtime, Scan, Table, TableDefinition
from stores.server import Fault, Reply, Request, Server

from .mock import MockCatalog, route
from .openapi import Protocol

SCHEMA = pa.schema([("k", pa.int32()), ("p", pa.string())])


def batch(keys: Iterable[int], partition: str = "a") -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([{"k": key, "p": partition} for key in keys], SCHEMA)


def insert(table: Table, *keys: int, partition: str = "a") -> int:
    return table.write([batch(keys, partition)])


def column(table: Table, name: str = "k") -> list[Any]:
    return sorted(Read(table).plan(Scan(table).next_plan()).read_all()[name].to_pylist())


@functools.cache
def _protocol() -> Protocol | None:
    document = os.environ.get("PAIMON_REST_OPENAPI")
    return Protocol(Path(document)) if document else None


class Rest(Server):
    def __init__(self, mock: MockCatalog) -> None:
        super().__init__(mock)
        self.mock = mock
        self.runtime = Runtime({"threads": "2"})

    def __exit__(self, *arguments: object) -> None:
        super().__exit__(*arguments)
        self.take()

    def take(self) -> list[Request]:
        """With PAIMON_REST_OPENAPI, also checks each request against that document."""
        taken = super().take()
        if protocol := _protocol():
            for request in taken:
                protocol.check(request)
        return taken

    def changes(self) -> list[tuple[str, Any]]:
        """The route and body of each request but a GET since the last call."""
        sent = (request for request in self.take() if request.method != "GET")
        return [("/".join(route(request)), json.loads(request.body or "null")) for request in sent]

    def open(self, options: Mapping[str, str] | None = None) -> Catalog:
        fixed = {"metastore": "rest", "uri": self.url, "rest.client.retry-wait": "1 ms"}
        return Catalog(self.runtime, {**fixed, **(options or {})})

    def create(self, name: str = "t", options: Mapping[str, str] | None = None) -> Table:
        catalog = self.open()
        catalog.create_database("db", ignore_if_exists=True)
        catalog.create_table("db", name, TableDefinition(SCHEMA, options=options))
        self.take()
        return catalog.load_table("db", name, options={"commit.min-retry-wait": "1 ms"})

    def fail(self, ending: str, *faults: Fault | Reply | Callable[[], object]) -> None:
        """Uses up one fault on each request whose route has this last segment. A function is
        called before the request is served."""
        left = list(faults)

        def rule(request: Request) -> Fault | Reply | None:
            fault = left.pop(0) if left and route(request)[-1] == ending else None
            if callable(fault):
                fault()
                return None
            return fault

        self.rule = rule
