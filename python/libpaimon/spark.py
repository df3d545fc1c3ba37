"""Paimon tables in PySpark. See docs/integrations/python.md.

The driver plans and commits. Executors get only bytes: splits, compaction tasks and the schema.
"""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    InputPartition,
    WriterCommitMessage,
)
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import IntegerType, StructField, StructType

from .commit import Commit, CommitMessages
from .compact import Compaction, CompactTask
from .native import Location, Options, spelled
from .opening import open_table
from .read import Read
from .runtime import Runtime
from .scan import Scan, Split
from .table import Table
from .write import Write, route

__all__ = ["PaimonDataSource", "compact", "write"]

WRITER_COLUMN = "_PAIMON_WRITER"


@dataclass(frozen=True)
class ShippedTable:
    """What opens a table in any process, with the schema that the driver saw."""

    path: str
    options: dict[str, str]
    schema_json: str

    @staticmethod
    def load(path: Location, options: Options) -> "ShippedTable":
        # Spark has no finer timestamps.
        texts = {"read.timestamp-unit": "micros", **dict(spelled(options))}
        table = open_table(path, texts)
        return ShippedTable(table.location(), texts, json.dumps(table.schema_json()))

    def open(self) -> Table:
        # Spark gives a task one core.
        runtime = Runtime({"threads": "0", "io-threads": "8"})
        return Table.open(runtime, self.path, self.options, self.schema_json)


def gather(parts: Iterable[bytes]) -> CommitMessages:
    return CommitMessages(*map(CommitMessages.deserialize, parts))


class PaimonReader(DataSourceReader):
    def __init__(self, table: ShippedTable, schema: StructType) -> None:
        self.table, self.schema = table, to_arrow_schema(schema)

    def partitions(self) -> list[InputPartition]:
        plan = Scan(self.table.open()).next_plan()
        return [InputPartition(split.serialize()) for split in plan.splits()]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        # Spark runs one task even if there are no splits.
        if partition is not None:
            read = Read(self.table.open(), self.schema.names)
            for batch in read.split(Split.deserialize(partition.value)):
                yield batch.cast(self.schema)


@dataclass
class Prepared(WriterCommitMessage):
    messages: bytes


class PaimonWriter(DataSourceArrowWriter):
    """Spark hands the driver the messages of one attempt of each task, so no row counts twice."""

    def __init__(self, table: ShippedTable, writers: int, overwrite: bool) -> None:
        self.table, self.writers, self.overwrite = table, writers, overwrite
        self.user = f"spark-{uuid.uuid4()}"

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Prepared:
        table, writer = self.table.open(), None
        for batch in iterator:
            writer = writer or Write(
                table, self.user, overwrite=self.overwrite, slot=self._slot(table)
            )
            writer.batch(batch)
        return Prepared((writer.prepare_commit() if writer else CommitMessages()).serialize())

    def _slot(self, table: Table) -> tuple[int, int]:
        if takes_any_writer(table):
            return 0, 1
        task = TaskContext.get()
        if task is None or task.partitionId() >= self.writers:
            raise ValueError("the rows of a bucket must reach one task: use libpaimon.spark.write")
        return task.partitionId(), self.writers

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        overwrite: dict[str, str] | None = {} if self.overwrite else None
        commit = Commit(self.table.open(), self.user, overwrite=overwrite)
        commit.apply_or_abort(self._gather(messages))

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        # If no message is missing, it was the commit that failed, and it may have been published.
        if None in messages:
            Commit(self.table.open(), self.user).abort(self._gather(messages))

    @staticmethod
    def _gather(messages: list[WriterCommitMessage | None]) -> CommitMessages:
        return gather(one.messages for one in messages if isinstance(one, Prepared))


class PaimonDataSource(DataSource):
    """All options but `path` and `writers` are Paimon's."""

    @classmethod
    def name(cls) -> str:
        return "paimon"

    def schema(self) -> StructType:
        return from_arrow_schema(self._table().open().schema(), prefer_timestamp_ntz=True)

    def reader(self, schema: StructType) -> PaimonReader:
        return PaimonReader(self._table(), schema)

    def writer(self, schema: StructType, overwrite: bool) -> PaimonWriter:
        # As elsewhere in Spark, an overwrite replaces all partitions unless told otherwise.
        table = self._table({"dynamic-partition-overwrite": "false"})
        return PaimonWriter(table, int(self.options.get("writers", "1")), overwrite)

    def _table(self, defaults: Mapping[str, str] | None = None) -> ShippedTable:
        if "path" not in self.options:
            raise ValueError("give the table's path to load() or save()")
        given = {key: text for key, text in self.options.items() if key not in ("path", "writers")}
        return ShippedTable.load(self.options["path"], {**(defaults or {}), **given})


def takes_any_writer(table: Table) -> bool:
    return not table.primary_keys() and table.options().get("bucket", "-1").strip() == "-1"


def routed(frame: DataFrame, table: ShippedTable, writers: int) -> DataFrame:
    """Shuffles the rows so that task `i` gets those of writer `i`."""

    def add_writer(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        opened = table.open()
        for batch in batches:
            routes = route(opened, batch, writers)
            yield batch.append_column(WRITER_COLUMN, routes["writer"])

    if takes_any_writer(table.open()):
        return frame
    schema = StructType([*frame.schema, StructField(WRITER_COLUMN, IntegerType())])
    tagged = frame.mapInArrow(add_writer, schema)
    return tagged.repartitionById(writers, WRITER_COLUMN).drop(WRITER_COLUMN)


def write(
    frame: DataFrame, path: Location, writers: int, mode: str = "append", options: Options = None
) -> None:
    """Writes in one commit. A Python data source cannot ask Spark for the shuffle that it needs."""
    table = ShippedTable.load(path, options)
    output = routed(frame, table, writers).write.format("paimon").mode(mode)
    output.options(**table.options, writers=writers).save(table.path)


def compact(spark: SparkSession, path: Location, full: bool = True, options: Options = None) -> int:
    """Runs the tasks on the executors. Gives the id of the new snapshot, or 0."""
    table = ShippedTable.load(path, options)
    tasks = [task.serialize() for task in Compaction(table.open(), full).plan()]

    def run(task: bytes) -> bytes:
        return CompactTask.deserialize(task).run(table.open()).serialize()

    parts = spark.sparkContext.parallelize(tasks, max(len(tasks), 1)).map(run).collect()
    return Commit(table.open()).apply_or_abort(gather(parts))
