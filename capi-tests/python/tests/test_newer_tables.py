"""Tables with what Paimon 2.1 adds to the format, on which we take turns with its peers."""

import struct
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

import libpaimon
from libpaimon import Commit, CommitMessages, Maintenance, PaimonError, SchemaChanges, Update
from peers import Java, Ours, PaimonRust, PyPaimon, stored

EVOLVING = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
KEEP_ONE = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}


def update(ours: Ours, path: Path, values: dict[str, Any]) -> None:
    change = Update(ours.table(path))
    change.batch(pa.record_batch(values))
    Commit(ours.table(path)).apply(change.prepare_commit())


def update_in_rust(paimon_rust: PaimonRust, path: Path, values: dict[str, Any]) -> None:
    builder = paimon_rust.table(path).new_batch_write_builder()
    change = builder.new_update().new_update_by_row_id()
    builder.new_commit().commit(change.update_columns(pa.table(values), list(values)[1:]))


def ints(*values: int | None) -> pa.Array:
    return pa.array(values, pa.int32())


def build_b_tree_in_rust(path: Path, columns: str) -> None:
    from pypaimon_rust.datafusion import SQLContext

    context = SQLContext()
    context.register_catalog("paimon", {"warehouse": str(path.parents[1])})
    arguments = f"table => 'db.t', index_column => '{columns}', index_type => 'btree'"
    context.sql(f"CALL sys.create_global_index({arguments})")


def test_files_without_a_list_of_columns(
    ours: Ours, pypaimon: PyPaimon, paimon_rust: PaimonRust, path: Path
) -> None:
    options = EVOLVING | {"data-evolution.write-cols-optimization.enabled": "true"}
    ours.create(path, {"b": "BLOB", "k": "INT", "n": "INT"}, options=options)
    everyone: list[Any] = [pypaimon, ours, paimon_rust]
    rows: list[Any] = []

    def check() -> None:
        for reader in everyone:
            assert reader.read(path) == rows, type(reader)
            assert rows[1] in reader.read(path, ["=", "n", rows[1][2]]), type(reader)
        assert ours.read(path, ["is_not_null", "b"]) == rows

    for k, writer in enumerate(everyone):
        rows.append((b"blob%d" % k, k, 10 * k))
        writer.write(path, rows[-1:])
        added = stored.entries(path, stored.snapshot(path)["deltaManifestList"])
        assert [entry["_FILE"]["_WRITE_COLS"] for entry in added].count(None) == 1, type(writer)
    check()
    update(ours, path, {"_ROW_ID": [0], "b": pa.array([b"blob"], pa.large_binary())})
    update_in_rust(paimon_rust, path, {"_ROW_ID": [1], "n": ints(99)})
    rows[:2] = [(b"blob", 0, 0), (b"blob1", 1, 99)]
    check()
    ours.compact(path, options={"blob-compaction.enabled": "true"})
    Maintenance(ours.table(path, KEEP_ONE)).expire_snapshots()
    check()


def test_unlisted_files_hold_inline_blobs_and_no_vectors(
    ours: Ours, pypaimon: PyPaimon, path: Path
) -> None:
    options = {
        "data-evolution.write-cols-optimization.enabled": "true",
        "vector.file.format": "parquet",
        "blob-descriptor-field": "d",
    }
    ours.create(
        path, {"v": "VECTOR<FLOAT, 2>", "d": "BLOB", "k": "INT"}, options=EVOLVING | options
    )
    (path / "payload").write_bytes(b"inline")
    descriptor = libpaimon.BlobDescriptor(str(path / "payload"), 0, 6).encode()
    pypaimon.write(path, [([1.0, 2.0], descriptor, 1)])
    ours.write(path, [([3.0, 4.0], descriptor, 2)])
    expected = [([1.0, 2.0], b"inline", 1), ([3.0, 4.0], b"inline", 2)]
    assert ours.read(path) == pypaimon.read(path) == expected


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_fields_of_a_row_in_several_files(
    ours: Ours, pypaimon: PyPaimon, paimon_rust: PaimonRust, path: Path, format: str
) -> None:
    options = {"data-evolution.nested-field.enabled": "true", "file.format": format}
    ours.create(path, {"k": "INT", "n": "ROW<a INT, b INT>"}, options=EVOLVING | options)
    ours.write(path, [(0, {"a": 1, "b": 2}), (1, None), (2, None)])
    if format == "parquet":
        update_in_rust(paimon_rust, path, {"_ROW_ID": [0, 1], "n.a": ints(None, 11)})
    else:
        update(ours, path, {"_ROW_ID": [0, 1], "n.a": ints(None, 11)})
    rows = [(0, {"a": None, "b": 2}), (1, {"a": 11, "b": None}), (2, None)]
    assert ours.read(path) == paimon_rust.read(path) == rows
    update(ours, path, {"_ROW_ID": [0], "n.b": ints(22)})
    rows[0] = (0, {"a": None, "b": 22})
    assert ours.read(path) == paimon_rust.read(path) == rows
    ours.compact(path)
    assert ours.read(path) == paimon_rust.read(path) == pypaimon.read(path) == rows


def test_b_trees_of_version_2_and_of_versions_to_come(ours: Ours, path: Path) -> None:
    options = {"btree-index.file-version": "2", "btree-index.bloom-filter.enabled": "true"}
    ours.create(path, {"k": "INT", "n": "INT"}, options=EVOLVING | options)
    # A long run, short lists and a single row: one for each encoding.
    rows = [(k, 0 if k < 3000 else k % 50 + 1) for k in range(3200)] + [(3200, 99), (3201, None)]
    ours.write(path, rows)
    build_b_tree_in_rust(path, "n")
    (index,) = (path / "index").iterdir()
    assert struct.unpack("<i", index.read_bytes()[-8:-4]) == (2,)
    # Only a scan that does without the index finds these.
    later = [(5000, 0), (5001, 7), (5002, 99)]
    ours.write(path, later)
    fast = {"scalar-index.search-mode": "fast"}
    for _, n in later:
        assert ours.read(path, ["=", "n", n], options=fast) == [r for r in rows if r[1] == n]
    assert ours.read(path, ["<", "n", 100], options=fast) == rows[:-1]
    for tail in struct.pack("<i", 3) + index.read_bytes()[-4:], b"whatever":
        index.write_bytes(index.read_bytes()[:-8] + tail)
        assert Ours().read(path, ["=", "n", 99], options=fast) == [(3200, 99), (5002, 99)]
    index.unlink()
    assert Ours().read(path, ["=", "n", 99], options=fast) == [(3200, 99), (5002, 99)]


def test_an_index_of_several_columns_changes_no_answer(ours: Ours, path: Path) -> None:
    ours.create(path, {"s": "STRING", "n": "INT"}, options=EVOLVING)
    ours.write(path, [("a", 1), ("b", 2)])
    build_b_tree_in_rust(path, "s,n")
    assert ours.read(path, ["=", "s", "b"]) == ours.read(path, ["=", "n", 2]) == [("b", 2)]


def test_video_frames_outlive_compaction_and_cleaning(
    ours: Ours, pypaimon: PyPaimon, path: Path, tmp_path: Path
) -> None:
    from pypaimon.table.row.blob import VideoFrameDescriptor

    (film := tmp_path / "film.mp4").write_bytes(b"stands for a film")
    ours.create(
        path, {"k": "INT", "frame": "BLOB"}, options=EVOLVING | {"video-frame-field": "frame"}
    )
    for k in range(3):
        pypaimon.write(path, [(k, VideoFrameDescriptor(str(film), 0, 17, k, -1, 0).serialize())])
    rows = pypaimon.read(path)
    assert all(frame for _, frame in rows)
    ours.compact(path, options={"blob-compaction.enabled": "true"})
    Maintenance(ours.table(path, KEEP_ONE)).expire_snapshots()
    assert len(list(path.rglob("*.parquet"))) == 1
    assert pypaimon.read(path) == rows
    assert ours.read(path, columns=["k"]) == [(0,), (1,), (2,)]
    with pytest.raises(NotImplementedError, match=r"UNSUPPORTED.*\.video"):
        ours.read(path)
    with pytest.raises(PaimonError, match=r"UNSUPPORTED.*video-frame-field"):
        ours.write(path, [(3, b"")])


@pytest.mark.parametrize("peer", ["pypaimon", "paimon_rust", "newer_java"])
def test_a_blob_column_that_only_some_rows_have(
    ours: Ours, path: Path, peer: str, request: pytest.FixtureRequest
) -> None:
    reader = request.getfixturevalue(peer)
    ours.create(path, {"k": "INT"}, options=EVOLVING)
    ours.write(path, [(0,), (1,)])
    catalog = libpaimon.Catalog(ours.runtime, {"warehouse": str(path.parents[1])})
    catalog.alter_table("db", "t", SchemaChanges().add_column("b", "BLOB"))
    reader.write(path, [(2, b"two")])
    rows: list[Any] = [(0, None), (1, None), (2, b"two")]
    ours.compact(path)
    assert ours.read(path) == reader.read(path) == rows
    for k in 1, 0:
        update(ours, path, {"_ROW_ID": [k], "b": pa.array([b"new"], pa.large_binary())})
        rows[k] = (k, b"new")
        assert reader.read(path) == rows
    ours.compact(path)
    assert ours.read(path) == reader.read(path) == rows


@pytest.mark.parametrize("version", [10, 11, 12])
def test_java_commits_the_messages_of_each_release(
    ours: Ours, newer_java: Java, path: Path, version: int
) -> None:
    """Dynamic buckets bring an index file, whose row differs between the versions."""
    ours.create(path, {"k": "INT", "v": "INT"}, ["k"])
    messages = ours.prepare(path, [(1, 1), (2, 2)]).serialize(version)
    with pytest.raises(PaimonError, match=f"another version.* {version} \\(Java"):
        CommitMessages.deserialize(messages)
    newer_java.commit(path, messages, version)
    newer_java.write(path, [(1, 10)])
    assert ours.read(path) == [(1, 10), (2, 2)]
