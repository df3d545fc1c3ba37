"""The data source in `libpaimon.spark`, on a cluster of two executor processes."""

import datetime
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

import libpaimon.spark
from bindings import split
from libpaimon import Maintenance, Scan
from listings import python_listings, run_listings
from peers import Java, Ours, Row, ordered, stored

from .spark_faults import FailingDataSource


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.cores.max": "2",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.local.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        with builder.getOrCreate() as session:
            session.dataSource.register(libpaimon.spark.PaimonDataSource)
            session.dataSource.register(FailingDataSource)
            yield session


def read(spark: SparkSession, path: Path, **options: str) -> list[Row]:
    return ordered(map(tuple, spark.read.format("paimon").load(str(path), **options).collect()))


def test_a_cluster_writes_compacts_and_reads_each_row_once(
    spark: SparkSession, java: Java, ours: Ours, path: Path, tmp_path: Path
) -> None:
    # Summing shows a row that was written twice, which deduplicating would hide.
    options = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum", "bucket": "4"}
    java.create(path, {"k": "BIGINT", "n": "BIGINT"}, ["k"], options=options)
    ones = spark.range(1000, numPartitions=2).selectExpr("id AS k", "1L AS n")
    libpaimon.spark.write(ones, path, writers=2)

    attempts = tmp_path / "attempts"
    attempts.mkdir()
    tens = ones.selectExpr("k + 500 AS k", "10L AS n")
    shuffled = libpaimon.spark.routed(tens, libpaimon.spark.ShippedTable.load(str(path), {}), 2)
    failing = shuffled.write.format("failing_paimon").option("test.attempts", str(attempts))
    failing.save(str(path), mode="append", writers=2)
    executors = {file.name: file.read_text() for file in attempts.iterdir()}
    assert set(executors) == {"0-0", "1-0", "1-1"}
    assert set(executors.values()) == {"0", "1"}

    expected = [(k, (k < 1000) + 10 * (k >= 500)) for k in range(1500)]
    assert read(spark, path) == java.read(path) == expected
    assert stored.snapshot_ids(path) == [1, 2]
    assert stored.snapshot(path)["totalRecordCount"] == 2000
    orphans = stored.present_files(path) - stored.reachable_files(path)
    assert len(orphans) == 2, "the failed attempt leaves a file in each of its buckets"

    assert libpaimon.spark.compact(spark, str(path)) == 3
    assert stored.snapshot(path)["commitKind"] == "COMPACT"
    splits = Scan(ours.table(path)).next_plan().splits()
    assert [len(split.raw_files(one)) for one in splits] == [1] * 4
    assert read(spark, path) == java.read(path) == expected
    assert libpaimon.spark.compact(spark, str(path)) == 0

    with pytest.raises(Exception, match=r"use libpaimon\.spark\.write"):
        ones.write.format("paimon").save(str(path), mode="append")
    assert stored.snapshot_ids(path) == [1, 2, 3]


def test_an_append_table_is_overwritten_and_read_at_a_tag(
    spark: SparkSession, java: Java, ours: Ours, path: Path
) -> None:
    columns = {"p": "STRING", "d": "DECIMAL(9, 2)", "t": "TIMESTAMP(3)", "l": "ARRAY<INT>"}
    java.create(path, columns, [], ["p"], {"bucket": "-1"})
    assert read(spark, path) == []
    old = [("a", Decimal("1.25"), datetime.datetime(2024, 2, 29, 1, 2, 3), [1, None])]
    java.write(path, old)
    Maintenance(ours.table(path)).create_tag("old")

    frame = spark.read.format("paimon").load(str(path))
    frame.replace("a", "湖", "p").write.format("paimon").save(str(path), mode="overwrite")
    assert java.read(path) == [("湖", *old[0][1:])]
    assert read(spark, path, **{"scan.tag-name": "old"}) == old
    narrow = spark.read.format("paimon").schema("l ARRAY<INT>, p STRING").load(str(path))
    assert list(map(tuple, narrow.collect())) == [([1, None], "湖")]


def test_the_manuals_listing_runs(
    spark: SparkSession, java: Java, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    run_listings([python_listings()[0], *python_listings(with_spark=True)], spark=spark)
    assert len(java.read(tmp_path / "lake/shop.db/orders")) == 4
