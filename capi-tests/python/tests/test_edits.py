"""Other implementations read our deletes and updates, and we read and follow Java's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from consumer import run
from libpaimon import Commit, CommitMessages, Edit, PaimonError, Predicate, Read, Scan, Write
from libpaimon.edit import address_columns, prepare_delete
from peers import Java, Ours, PaimonRust, PyPaimon, Row, ordered

COLUMNS = {"p": "INT", "k": "INT", "v": "STRING"}
ROWS: list[Row] = [(k % 2, k, "old") for k in range(12)]
VECTORS = {"deletion-vectors.enabled": "true"}
BUCKETS = {"bucket": "2", "bucket-key": "k"}
TRACKING = {"row-tracking.enabled": "true"}
KEYED = {"primary-key": "p,k", "bucket": "2"}
KINDS_OF_0_9: dict[str, dict[str, str]] = {
    "append": {},
    "append-vectors": VECTORS,
    "buckets": BUCKETS,
    "buckets-vectors": BUCKETS | VECTORS,
    "keys": KEYED,
    "keys-vectors": KEYED | VECTORS,
    "dynamic": KEYED | {"bucket": "-1"},
    "across-partitions": {"primary-key": "k", "bucket": "-1"},
    "partial-update": KEYED
    | {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"},
}
NEWER_KINDS = {
    "vectors-64": VECTORS | {"deletion-vectors.bitmap64": "true"},
    "tracking": TRACKING,
    "tracking-vectors": TRACKING | VECTORS,
    "evolving": TRACKING | VECTORS | {"data-evolution.enabled": "true"},
    "postponed": KEYED | {"bucket": "-2", "postpone.default-bucket-num": "2"},
}
KINDS = KINDS_OF_0_9 | NEWER_KINDS
# The parts of the format that a peer lacks, and how it says so.
UNREADABLE = {
    ("pypaimon", "partial-update"): "does not yet implement",
    ("pypaimon", "vectors-64"): "Invalid magic number",
    ("paimon_rust", "tracking"): "missing first_row_id",
    ("paimon_rust", "tracking-vectors"): "missing first_row_id",
}


def create(ours: Ours, path: Path, kind: str) -> None:
    ours.create(path, COLUMNS, partition_keys=["p"], options=KINDS[kind])
    ours.write(path, ROWS[:6])
    ours.write(path, ROWS[6:])
    if kind == "postponed":
        ours.compact(path)


def prepare(ours: Ours, path: Path, keys: Sequence[int], **values: Any) -> CommitMessages:
    """Sets the values in the rows with these keys. Without any, it deletes the rows."""
    table, filter = ours.table(path), Predicate(["in", "k", keys])
    plan = Scan(table, filter).next_plan()
    edit = Edit(table, plan.snapshot_id())
    for found in Read(table, address_columns(table), filter).plan(plan):
        new = {name: [value] * len(found) for name, value in values.items()}
        changed = edit.update(found, pa.record_batch(new)) if new else edit.delete(found)
        assert changed == len(found)
    return edit.prepare_commit()


def edit_in_every_way(ours: Ours, path: Path) -> list[Row]:
    """Gives the rows that are left."""
    table = ours.table(path)
    Commit(table).apply(prepare(ours, path, [0, 7]))
    Commit(table).apply(prepare(ours, path, [1, 2, 8], v="new"))
    Commit(table).apply(prepare(ours, path, [3], p=2))
    Commit(table).apply(prepare(ours, path, [4], k=40))
    snapshot = Scan(table).next_plan().snapshot_id()
    messages, rows = prepare_delete(table, snapshot, Predicate([">=", "k", 10]))
    assert rows == 3
    Commit(table).apply(messages)
    changed = [(1, 1, "new"), (0, 2, "new"), (0, 8, "new"), (2, 3, "old")]
    left = ordered([*changed, ROWS[5], ROWS[6], ROWS[9]])
    assert ours.read(path) == left
    return left


def check_java(java: Java, ours: Ours, path: Path, kind: str) -> None:
    create(ours, path, kind)
    left = edit_in_every_way(ours, path)
    assert java.read(path) == left
    assert java.read(path, ["=", "v", "new"]) == [row for row in left if row[2] == "new"]
    # The peer writes and compacts only where it need not choose buckets as an engine does.
    if KINDS[kind].get("bucket") == "2":
        java.write(path, [(0, 20, "java")])
        java.compact(path)
        assert ours.read(path) == java.read(path) == ordered([*left, (0, 20, "java")])


@pytest.mark.parametrize("kind", KINDS_OF_0_9)
def test_java_reads_our_edits(java: Java, ours: Ours, path: Path, kind: str) -> None:
    check_java(java, ours, path, kind)


@pytest.mark.parametrize("kind", NEWER_KINDS)
def test_newer_java_reads_our_edits(newer_java: Java, ours: Ours, path: Path, kind: str) -> None:
    check_java(newer_java, ours, path, kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("peer", ["pypaimon", "paimon_rust"])
def test_python_peers_read_our_edits(
    request: pytest.FixtureRequest, ours: Ours, path: Path, peer: str, kind: str
) -> None:
    reader: PyPaimon | PaimonRust = request.getfixturevalue(peer)
    create(ours, path, kind)
    left = edit_in_every_way(ours, path)
    if refusal := UNREADABLE.get((peer, kind)):
        with pytest.raises((RuntimeError, ValueError), match=refusal):
            reader.read(path)
    else:
        assert reader.read(path) == left


def test_java_sees_that_updated_rows_keep_their_ids(
    newer_java: Java, ours: Ours, path: Path
) -> None:
    create(ours, path, "tracking")
    before = {row[1]: row[3:] for row in newer_java.read(path, system="row_tracking")}
    snapshot = Commit(ours.table(path)).apply(prepare(ours, path, [2], v="new"))
    after = {row[1]: row[3:] for row in newer_java.read(path, system="row_tracking")}
    assert after == before | {2: (before[2][0], snapshot)}


@pytest.mark.parametrize("kind", ["buckets", "keys", "keys-vectors"])
def test_an_edit_follows_its_rows_through_javas_compaction(
    java: Java, ours: Ours, path: Path, kind: str
) -> None:
    create(ours, path, kind)
    messages = prepare(ours, path, [2, 9], v="new")
    files = set(ours.read(path, ["in", "k", [2, 9]], ["__paimon_file_path"]))
    java.write(path, [(p, k, "java") for p in range(2) for k in range(-8, 28) if not 0 <= k < 20])
    java.compact(path)
    assert files.isdisjoint(ours.read(path, columns=["__paimon_file_path"]))
    Commit(ours.table(path)).apply(messages)
    expected = [(p, k, "new" if k in (2, 9) else v) for p, k, v in ROWS]
    assert java.read(path, ["and", [">=", "k", 0], ["<", "k", 20]]) == ordered(expected)


def test_a_key_that_java_deleted_meanwhile_stays_deleted(
    java: Java, ours: Ours, path: Path
) -> None:
    create(ours, path, "keys")
    messages = prepare(ours, path, [2], v="new")
    java.write(path, [ROWS[2]], kinds=["-D"])
    with pytest.raises(PaimonError, match=r"CONFLICT.*same keys"):
        Commit(ours.table(path)).apply(messages)
    assert ours.read(path) == ordered(ROWS[:2] + ROWS[3:])


@pytest.mark.parametrize("kind", ["append-vectors", "buckets-vectors"])
def test_javas_deletion_vectors_and_ours_add_up(
    newer_java: Java, ours: Ours, path: Path, kind: str
) -> None:
    create(ours, path, kind)
    positions = ours.read(path, columns=["k", "__paimon_row_index"])
    firsts = [k for k, position in positions if position == 0]
    early, late = [k for k, position in positions if position > 0][:2]
    commit = Commit(ours.table(path))
    commit.apply(prepare(ours, path, [early]))
    other_row, same_row = prepare(ours, path, [late]), prepare(ours, path, firsts[:1], v="new")

    program = Path(__file__).parents[1] / "peers" / "newer" / "DeleteFirstRows.java"
    run("java", "-XX:TieredStopAtLevel=1", "-cp", newer_java.class_path, program, path)
    assert ours.read(path) == ordered(row for row in ROWS if row[1] not in [early, *firsts])
    with pytest.raises(PaimonError, match=r"CONFLICT.*same rows"):
        commit.apply(same_row)
    commit.apply(other_row)
    left = ordered(row for row in ROWS if row[1] not in [early, late, *firsts])
    assert newer_java.read(path) == ours.read(path) == left


@pytest.mark.parametrize("kind", ["append", "buckets-vectors", "keys"])
def test_java_commits_the_messages_of_an_edit(
    newer_java: Java, ours: Ours, path: Path, kind: str
) -> None:
    create(ours, path, kind)
    version = newer_java.message_version
    newer_java.commit(path, prepare(ours, path, [2], v="new").serialize(version), version)
    assert ours.read(path) == ordered([*ROWS[:2], (0, 2, "new"), *ROWS[3:]])


def test_java_merges_the_columns_that_a_writer_left_out(java: Java, ours: Ours, path: Path) -> None:
    options = KEYED | {"merge-engine": "partial-update"}
    ours.create(path, COLUMNS | {"w": "INT"}, partition_keys=["p"], options=options)
    java.write(path, [(0, 1, "old", 5)])
    table = ours.table(path)
    writer = Write(table, columns=["p", "k", "v"])
    writer.batch(pa.record_batch({"p": [0, 0], "k": [1, 2], "v": ["new", "added"]}))
    Commit(table).apply(writer.prepare_commit())
    assert java.read(path) == [(0, 1, "new", 5), (0, 2, "added", None)]
