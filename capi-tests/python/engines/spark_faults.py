"""The Spark data source, with a writing task that fails."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.types import StructType

from libpaimon.spark import PaimonDataSource, PaimonWriter, Prepared


class FailingWriter(PaimonWriter):
    """The first attempt of task 1 fails at the worst time: when all its files are finished."""

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Prepared:
        prepared, task = super().write(iterator), TaskContext.get()
        assert task is not None
        attempt = f"{task.partitionId()}-{task.attemptNumber()}"
        # An executor works in a directory that is named for its id.
        (Path(self.table.options["test.attempts"]) / attempt).write_text(Path.cwd().name)
        if attempt == "1-0":
            raise RuntimeError("this attempt is meant to fail")
        return prepared


class FailingDataSource(PaimonDataSource):
    @classmethod
    def name(cls) -> str:
        return "failing_paimon"

    def writer(self, schema: StructType, overwrite: bool) -> PaimonWriter:
        plain = super().writer(schema, overwrite)
        return FailingWriter(plain.table, plain.writers, overwrite)
