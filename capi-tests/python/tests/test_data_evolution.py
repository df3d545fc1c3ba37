"""Tables with data evolution, shared with pypaimon and paimon-rust. Java 0.9 predates them."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from libpaimon import Catalog, Commit, PaimonError, Read, Scan, SchemaChanges, Update, Write
from peers import Java, Ours, PaimonRust, PyPaimon
from peers.values import rows_of
from stores import lake
from stores.mock import MockStore
from stores.server import Server

OPTIONS = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}


def batch(**columns: list[int | None]) -> pa.RecordBatch:
    return pa.record_batch({name: pa.array(values, pa.int64()) for name, values in columns.items()})


def write(ours: Ours, path: Path, rows: pa.RecordBatch, first_row_id: int = -1) -> None:
    table = ours.table(path)
    writer = Write(table, columns=rows.schema.names, first_row_id=first_row_id)
    writer.batch(rows)
    Commit(table).apply(writer.prepare_commit())


def create(ours: Ours, path: Path, **options: str) -> list[tuple[int | None, ...]]:
    """Two field groups of several files, and their rows."""
    ours.create(path, dict.fromkeys("abc", "BIGINT"), options=OPTIONS | options)
    write(ours, path, batch(a=[1, 2], b=[10, 20]))
    write(ours, path, batch(c=[7, 8]), first_row_id=0)
    write(ours, path, batch(b=[None, 21]), first_row_id=0)
    write(ours, path, batch(a=[3, 4]))
    update = Update(ours.table(path))
    update.batch(batch(_ROW_ID=[3, 0], c=[9, 6]))
    Commit(ours.table(path)).apply(update.prepare_commit())
    return [(1, None, 6), (2, 21, 8), (3, None, None), (4, None, 9)]


def update_with_pypaimon(table: Any, values: pa.RecordBatch) -> None:
    builder = table.new_batch_write_builder()
    update = builder.new_update().with_update_type(["b"])
    builder.new_commit().commit(update.update_by_arrow_with_row_id(pa.table(values)))


def update_with_paimon_rust(table: Any, values: pa.RecordBatch) -> None:
    builder = table.new_batch_write_builder()
    update = builder.new_update().new_update_by_row_id()
    builder.new_commit().commit(update.update_columns(pa.table(values), ["b"]))


@pytest.mark.parametrize("compacted", [False, True])
def test_peers_read_our_files_and_we_read_their_updates(
    ours: Ours, pypaimon: PyPaimon, paimon_rust: PaimonRust, path: Path, compacted: bool
) -> None:
    rows = create(ours, path)
    if compacted:
        ours.compact(path)
    assert sorted(pypaimon.read(path)) == sorted(paimon_rust.read(path)) == rows
    assert (2, 21, 8) in pypaimon.read(path, ["=", "b", 21])
    update_with_pypaimon(pypaimon.table(path), batch(_ROW_ID=[0], b=[11]))
    update_with_paimon_rust(paimon_rust.table(path), batch(_ROW_ID=[2], b=[31]))
    expected = [(0, 1, 11, 6), (1, 2, 21, 8), (2, 3, 31, None), (3, 4, None, 9)]
    assert sorted(ours.read(path, columns=["_ROW_ID", *"abc"])) == expected
    assert ours.read(path, ["=", "b", 20]) == []
    table = ours.table(path)
    plan = Scan(table, row_ranges=[(1, 2)]).next_plan()
    assert sorted(rows_of(Read(table, ["a"]).plan(plan))) == [(2,), (3,)]


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_peers_read_updates_of_partitions_across_schemas(
    ours: Ours, pypaimon: PyPaimon, paimon_rust: PaimonRust, path: Path, format: str
) -> None:
    columns = {"p": "BIGINT", "a": "INT", "b": "BIGINT", "gone": "BIGINT"}
    ours.create(path, columns, partition_keys=["p"], options=OPTIONS | {"file.format": format})
    write(ours, path, batch(p=[0, 0], a=[1, 2], gone=[5, 5]))
    write(ours, path, batch(p=[1], a=[3], b=[30]))
    changes = SchemaChanges().rename_column("b", "c").set_type("a", "BIGINT").drop_column("gone")
    catalog = Catalog(ours.runtime, {"warehouse": str(path.parents[1])})
    catalog.alter_table("db", "t", changes.add_column("b", "BIGINT"))
    update = Update(ours.table(path))
    update.batch(batch(_ROW_ID=[2, 1], a=[1 << 40, 4], b=[7, 8]))
    Commit(ours.table(path)).apply(update.prepare_commit())
    expected = [(0, 1, None, None), (0, 4, None, 8), (1, 1 << 40, 30, 7)]
    # pypaimon loses a renamed column of partial files, even of those that it wrote itself.
    assert sorted(ours.read(path)) == sorted(paimon_rust.read(path)) == expected
    ours.compact(path)
    assert sorted(pypaimon.read(path)) == sorted(paimon_rust.read(path)) == expected


def test_pypaimon_commits_our_messages_and_reads_our_splits(
    ours: Ours, pypaimon: PyPaimon, path: Path
) -> None:
    from pypaimon.read.split_serializer import deserialize_split_v1
    from pypaimon.write.commit_message_serializer import deserialize_commit_message

    rows = create(ours, path)
    update = Update(ours.table(path))
    update.batch(batch(_ROW_ID=[2], b=[31]))
    message = deserialize_commit_message(update.prepare_commit().serialize_one(0), [])
    pypaimon.table(path).new_batch_write_builder().new_commit().commit([message])
    rows[2] = (3, 31, None)
    read = pypaimon.table(path).new_read_builder().new_read()
    for ranges, expected in [(None, rows), ([(1, 2)], rows[1:3])]:
        ours_planned = Scan(ours.table(path), row_ranges=ranges).next_plan().splits()
        splits = [deserialize_split_v1(split.serialize(framed=True), []) for split in ours_planned]
        assert sorted(rows_of(read.to_arrow(splits))) == expected


def test_deleted_rows_stay_deleted_for_peers_after_compaction(
    ours: Ours, pypaimon: PyPaimon, paimon_rust: PaimonRust, path: Path
) -> None:
    rows = create(ours, path, **{"deletion-vectors.enabled": "true"})
    update = Update(ours.table(path))
    update.delete([0, 3])
    Commit(ours.table(path)).apply(update.prepare_commit())
    for _ in range(2):
        assert sorted(pypaimon.read(path)) == sorted(paimon_rust.read(path)) == rows[1:3]
        ours.compact(path)
    assert Scan(ours.table(path)).next_plan().row_count() == len(rows)


@pytest.mark.parametrize("own_files", [False, True])
def test_vectors_are_shared_with_pypaimon(
    ours: Ours, pypaimon: PyPaimon, path: Path, own_files: bool
) -> None:
    options = OPTIONS | ({"vector.file.format": "parquet"} if own_files else {})
    ours.create(path, {"a": "BIGINT", "v": "VECTOR<FLOAT, 2>"}, options=options)
    vectors = pa.array([[0.5, 1.0], [2.0, 4.0]], pa.list_(pa.float32(), 2))
    write(ours, path, batch(a=[1, 2]).append_column("v", vectors))
    pypaimon.write(path, [(3, [8.0, -1.0])])
    assert len(list(path.glob("bucket-0/*.vector.parquet"))) == 2 * own_files
    for rows in (pypaimon.read(path), ours.read(path)):
        expected = [(1, [0.5, 1.0]), (2, [2.0, 4.0]), (3, [8.0, -1.0])]
        assert sorted((a, list(v)) for a, v in rows) == expected


def test_compaction_stores_row_ids_under_javas_field_ids(
    ours: Ours, pypaimon: PyPaimon, path: Path
) -> None:
    ours.create(path, {"a": "BIGINT"}, options={"row-tracking.enabled": "true"})
    for value in (10, 20):
        writer = Write(ours.table(path))
        writer.batch(batch(a=[value]))
        Commit(ours.table(path)).apply(writer.prepare_commit())
    ours.compact(path)
    builder = pypaimon.table(path).new_read_builder()
    builder = builder.with_projection(["a", "_SEQUENCE_NUMBER"])
    (split,) = builder.new_scan().plan().splits()
    assert sorted(rows_of(builder.new_read().to_arrow([split]))) == [(10, 1), (20, 2)]
    # Unlike Java, pypaimon does not read stored row ids.
    (file,) = split.files
    stored = pq.read_table(path / "bucket-0" / file.file_name)
    assert sorted(rows_of(stored)) == [(10, 0, 1), (20, 1, 2)]
    ids = {field.name: int(field.metadata[b"PARQUET:field_id"]) for field in stored.schema}
    assert ids == {"a": 0, "_ROW_ID": 2147483642, "_SEQUENCE_NUMBER": 2147483646}


def test_java_reads_manifests_that_have_field_ids(ours: Ours, java: Java, path: Path) -> None:
    rows = create(ours, path)
    ours.compact(path)
    assert sorted(java.read(path)) == rows


def test_an_update_leaves_no_outdated_index_for_pypaimon(
    ours: Ours, pypaimon: PyPaimon, path: Path
) -> None:
    create(ours, path)
    pypaimon.table(path).create_global_index("a")
    dropping = {"global-index.column-update-action": "DROP_PARTITION_INDEX"}
    update = Update(ours.table(path, dropping))
    update.batch(batch(_ROW_ID=[1], a=[5]))
    messages = update.prepare_commit()
    with pytest.raises(PaimonError, match="column 'a' would outdate its global index"):
        Commit(ours.table(path)).apply(messages)
    Commit(ours.table(path, dropping)).apply(messages)
    assert (5, 21, 8) in pypaimon.read(path, ["=", "a", 5])


def test_a_store_is_asked_only_for_the_files_of_the_wanted_column() -> None:
    with Server(MockStore("gcs")) as server:
        remote = lake.Lake(
            {"fs.gs.endpoint": server.url, "fs.gs.auth.access-token": "t"}, "gs://lake"
        )
        table = remote.create(OPTIONS)
        for key in range(3):
            table.write([lake.batch([key])])
        update = Update(table)
        update.batch(batch(_ROW_ID=[0, 1, 2], k=[5, 6, 7]))
        Commit(table).apply(update.prepare_commit())
        table = remote.cold()
        plan = Scan(table).next_plan()
        server.take()
        assert sorted(rows_of(Read(table, ["k"]).plan(plan))) == [(5,), (6,), (7,)]
        assert len({one.target for one in server.take() if "parquet" in one.target}) == 3
