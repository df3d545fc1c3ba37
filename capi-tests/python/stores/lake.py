"""A warehouse on an object store, with tables `(k BIGINT, p STRING, v BYTES)`."""

import random
import uuid
from collections.abc import Callable, Iterable, Mapping

import pyarrow as pa
import pytest

from libpaimon import Catalog, Code, Read, Runtime, Scan, Table, TableDefinition

SCHEMA = pa.schema([("k", pa.int64()), ("p", pa.string()), ("v", pa.binary())])
KEYED = {"primary-key": "k", "bucket": "1"}


def s3_options(url: str) -> dict[str, str]:
    return {
        "s3.endpoint": url,
        "s3.access-key": "testkey",
        "s3.secret-key": "testsecret",
        "s3.retry.interval": "1 ms",
        "s3.multipart.size": "5 mb",
    }


def value_of(key: int, size: int) -> bytes:
    """It does not compress."""
    return random.Random(key).randbytes(size)


def batch(keys: Iterable[int], partition: str = "p", value_size: int = 8) -> pa.RecordBatch:
    rows = [{"k": key, "p": partition, "v": value_of(key, value_size)} for key in keys]
    return pa.RecordBatch.from_pylist(rows, SCHEMA)


def read(table: Table) -> pa.Table:
    return Read(table).plan(Scan(table).next_plan()).read_all().sort_by("k")


def keys(table: Table) -> list[int]:
    """Also checks each row's value."""
    rows = read(table).to_pylist()
    assert all(row["v"] == value_of(row["k"], len(row["v"])) for row in rows)
    return [row["k"] for row in rows]


class Lake:
    def __init__(self, options: Mapping[str, str], bucket: str = "s3://lake") -> None:
        self.warehouse = f"{bucket}/{uuid.uuid4()}"
        self.location = f"{self.warehouse}/db.db/t"
        self.options = dict(options)
        self.catalog = Catalog(Runtime({"threads": "2"}), {"warehouse": self.warehouse, **options})

    def create(self, options: Mapping[str, str] | None = None) -> Table:
        self.catalog.create_database("db", ignore_if_exists=True)
        self.catalog.create_table("db", "t", TableDefinition(SCHEMA, options=options))
        return self.catalog.load_table("db", "t")

    def cold(self, runtime_options: Mapping[str, str] | None = None) -> Table:
        """The table in a runtime with empty caches."""
        runtime = Runtime({"threads": "2", **(runtime_options or {})})
        return Table.open(runtime, self.location, self.options)

    def create_fragmented(self, commits: int) -> Table:
        """Each key has a data file and a manifest of its own."""
        table = self.create({"manifest.merge-min-count": "1000", "write-only": "true"})
        for key in range(commits):
            table.write([batch([key])])
        return table


def code_of(work: Callable[[], object]) -> Code:
    """An Arrow stream gives only the text of its error."""
    with pytest.raises(Exception) as raised:
        work()
    return Code[str(raised.value).split(":")[0]]
