"""System tables and the database `sys`. The conformance corpus has the rows of a newer Java."""

import datetime
import json
from pathlib import Path
from typing import Any

import pytest

from libpaimon import Catalog, Maintenance, PaimonError, Predicate, Read, Scan, StreamScan, Table
from peers import Java, Ours
from peers.values import Row, rows_of

PAIR = {"k": "INT", "v": "STRING"}


def system(path: Path, name: str) -> Path:
    return path.with_name(f"{path.name}${name}")


def select(table: Table, columns: str, filter: Any = None) -> list[Row]:
    predicate = Predicate.parse(filter)
    return rows_of(Read(table, columns.split(), predicate).plan(Scan(table, predicate).next_plan()))


def test_ro_lags_until_a_full_compaction_and_the_logs_stream_the_change(
    ours: Ours, java: Java, path: Path
) -> None:
    ours.create(path, PAIR, ["k"], options={"bucket": "1", "changelog-producer": "input"})
    ours.write(path, [(1, "old"), (2, "two")])
    assert ours.read(system(path, "ro")) == []
    ours.compact(path)
    logs = [
        ours.table(system(path, name), {"scan.mode": "latest"}) for name in ("AUDIT_LOG", "binlog")
    ]
    streams = [StreamScan(log) for log in logs]
    assert [list(stream.ready_plans()) for stream in streams] == [[], []]

    ours.write(path, [(1, "old"), (1, "new"), (2, "two")], ["-U", "+U", "-D"])
    stale = [(1, "old"), (2, "two")]
    assert ours.read(system(path, "ro")) == java.read(path, system="ro") == stale
    assert ours.read(system(path, "ro"), ["=", "v", "old"]) == stale[:1]
    changes = [
        [row for plan in stream.ready_plans() for row in rows_of(Read(log).plan(plan))]
        for log, stream in zip(logs, streams, strict=True)
    ]
    assert changes[0] == [("+U", 1, "new"), ("-D", 2, "two"), ("-U", 1, "old")]
    assert changes[1] == [("+U", [1, 1], ["old", "new"]), ("-D", [2], ["two"])]
    audit_log = system(path, "audit_log")
    assert ours.read(audit_log) == java.read(path, system="audit_log")
    assert ours.read(audit_log, ["=", "rowkind", "-D"], ["k"]) == [(2,)]
    numbered = ours.table(audit_log, {"table-read.sequence-number.enabled": "true"})
    assert select(numbered, "_SEQUENCE_NUMBER k") == [(3, 1), (4, 2)]

    ours.compact(path)
    assert ours.read(system(path, "ro")) == [(1, "new")]
    with pytest.raises(PaimonError, match=r"UNSUPPORTED.*streamed"):
        StreamScan(ours.table(system(path, "ro")))


# The columns that Java 0.9 has, and spells as today's Java does.
SHARED_COLUMNS = {
    "snapshots": "snapshot_id schema_id commit_user commit_identifier commit_kind "
    "base_manifest_list delta_manifest_list changelog_manifest_list total_record_count "
    "delta_record_count changelog_record_count watermark",
    "schemas": "schema_id fields partition_keys primary_keys comment",
    "options": "key value",
    "manifests": "file_name file_size num_added_files num_deleted_files schema_id",
    "files": "bucket file_format schema_id level record_count file_size_in_bytes min_key max_key "
    "null_value_counts min_value_stats max_value_stats min_sequence_number max_sequence_number "
    "creation_time",
    "partitions": "record_count file_size_in_bytes file_count last_update_time",
    "tags": "tag_name snapshot_id schema_id record_count create_time time_retained",
    "branches": "branch_name",
    "consumers": "consumer_id next_snapshot_id",
    "aggregation_fields": "field_name field_type function function_options comment",
}


def test_listings_match_java(ours: Ours, java: Java, path: Path) -> None:
    columns = {"k": "INT", "p": "STRING", "n": "BIGINT", "day": "DATE"}
    options = {"bucket": "2", "merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
    java.create(path, columns, ["k", "p"], ["p"], options)
    java.write(path, [(k, "ab"[k % 2], k, datetime.date(2024, 1, k)) for k in range(1, 7)])
    java.tag(path, "first")
    java.alter(path, ("add_column", "later", "STRING"))
    java.write(path, [(1, "b", 5, None, "x")])
    java.create_branch(path, "dev", "first")
    Maintenance(ours.table(path)).reset_consumer("job", 2)
    for name, shared in SHARED_COLUMNS.items():
        expected = java.read(path, columns=shared.split(), system=name)
        assert expected and select(ours.table(system(path, name)), shared) == expected, name

    assert select(ours.table(system(path, "branch_dev$snapshots")), "snapshot_id") == [(1,)]
    files = ours.table(system(path, "files"))
    assert select(files, "schema_id partition", [">", "schema_id", 0]) == [(1, "{b}")]
    assert set(select(files.copy({"scan.tag-name": "first"}), "schema_id")) == {(0,)}
    ranges = "partition bucket file_path record_count min_key max_key"
    assert select(ours.table(system(path, "file_key_ranges")), ranges) == select(files, ranges)
    buckets = select(ours.table(system(path, "buckets")), "record_count file_count")
    assert list(map(sum, zip(*buckets, strict=True))) == [7, len(select(files, "level"))]


def test_indexes_and_statistics(ours: Ours, path: Path) -> None:
    options = {"deletion-vectors.enabled": "true", "file-index.bloom-filter.columns": "v"}
    ours.create(path, PAIR, ["k"], options=options | {"bucket": "1"})
    assert ours.read(system(path, "files")) == ours.read(system(path, "statistics")) == []
    ours.write(path, [(k, "a") for k in range(2000)])
    ours.write(path, [(1, "b")])
    ((kind, ranges),) = select(ours.table(system(path, "table_indexes")), "index_type dv_ranges")
    assert (kind, ranges[0]["_CARDINALITY"]) == ("DELETION_VECTORS", 1)
    indexes = select(
        ours.table(system(path, "file_indexes")), "column_name index_type record_count"
    )
    assert indexes == [("v", "bloom-filter", 1), ("v", "bloom-filter", 2000)]

    latest = path / "snapshot" / f"snapshot-{(path / 'snapshot' / 'LATEST').read_text()}"
    latest.write_text(json.dumps(json.loads(latest.read_text()) | {"statistics": "stat-1"}))
    (path / "statistics").mkdir()
    stored = {
        "snapshotId": 2,
        "schemaId": 0,
        "mergedRecordCount": 7,
        "colStats": {"k": {"colId": 0}},
    }
    (path / "statistics" / "stat-1").write_text(json.dumps(stored))
    text = '{\n  "k" : {\n    "colId" : 0\n  }\n}'
    assert Ours().read(system(path, "statistics")) == [(2, 0, 7, None, text)]


def test_the_database_sys(ours: Ours, path: Path, tmp_path: Path) -> None:
    ours.create(path, PAIR | {"a": "INT"}, ["k", "v", "a"], ["v", "a"], {"owner": "me"})
    ours.write(path, [(1, "x/y", 7), (2, "x/y", 7)])
    ours.create(tmp_path / "other.db" / "csv", PAIR, options={"type": "format-table"})
    unreadable = tmp_path / "other.db" / "objects" / "schema" / "schema-0"
    unreadable.parent.mkdir(parents=True)
    schema = ours.table(tmp_path / "other.db" / "csv").schema_json()
    unreadable.write_text(json.dumps(schema | {"options": {"type": "object-table"}}))

    options = {"warehouse": str(tmp_path), "s3.secret-key": "made-up"}
    catalog = Catalog(ours.runtime, options)
    assert catalog.list_tables("sys") == ["all_table_options", "partitions", "tables"]
    tables = catalog.load_table("sys", "TABLES")
    assert select(tables, "database_name table_name table_type partitioned primary_key owner") == [
        ("db", "t", "table", True, True, "me"),
        ("other", "csv", "format-table", False, False, None),
        ("other", "objects", "object-table", False, False, None),
    ]
    partitions = catalog.load_table("sys", "partitions")
    assert select(partitions, "partition_name record_count done") == [("v=x/y/a=7", 2, False)]
    stored = select(
        catalog.load_table("sys", "all_table_options"), "key value", ["=", "table_name", "t"]
    )
    assert stored == [("owner", "me"), ("path", str(path))]

    for database, name in [
        ("sys", "catalog_options"),
        ("sys", "tables$files"),
        ("db", "t$nothing"),
    ]:
        with pytest.raises(PaimonError, match="NOT_FOUND"):
            catalog.load_table(database, name)
    with pytest.raises(PaimonError, match="'sys'"):
        catalog.drop_table("sys", "tables")
    catalog = Catalog(ours.runtime, options | {"catalog-options-table.enabled": "true"})
    shown: dict[str, str] = dict(select(catalog.load_table("sys", "catalog_options"), "key value"))
    assert (shown["s3.secret-key"], shown["warehouse"]) == ("******", str(tmp_path))
