"""Java agrees on what our branches and real-time commits hold."""

from pathlib import Path

import pyarrow as pa
import pytest

from bindings.realtime import Realtime
from libpaimon import Branches, Commit, Maintenance, PaimonError, Table
from peers import Java, Ours, stored
from peers.values import batch_of, rows_of

COLUMNS = {"day": "STRING", "k": "INT", "v": "STRING"}
DEV = {"branch": "dev"}
KEEP_ONE = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}


def create(ours: Ours, path: Path, options: dict[str, str] | None = None) -> Branches:
    ours.create(path, COLUMNS, ["day", "k"], ["day"], {"bucket": "1", **(options or {})})
    return Branches(ours.table(path))


def test_a_commit_by_path_stays_on_its_branch(ours: Ours, java: Java, path: Path) -> None:
    branches = create(ours, path)
    ours.write(path, [("a", 1, "main")])
    branches.create("dev")
    assert java.read(path, options=DEV) == []
    before = {file: file.read_bytes() for file in (path / "snapshot").iterdir()}
    ours.write(path, [("a", 1, "old"), ("b", 2, "dev")], options=DEV)
    ours.write(path, [("a", 1, "new")], options=DEV)
    ours.compact(path, options=DEV)

    branch = path / "branch/branch-dev"
    assert {file: file.read_bytes() for file in (path / "snapshot").iterdir()} == before
    assert sorted(child.name for child in branch.iterdir()) == ["schema", "snapshot"]
    assert (branch / "snapshot/LATEST").read_text() == "3"
    for peer in (ours, java):
        assert peer.read(path) == [("a", 1, "main")]
        assert peer.read(path, options=DEV) == [("a", 1, "new"), ("b", 2, "dev")]


@pytest.mark.parametrize("expired", [False, True])
def test_a_branch_from_a_tag_is_published_with_its_column(
    ours: Ours, java: Java, path: Path, expired: bool
) -> None:
    branches = create(ours, path)
    ours.write(path, [("a", 1, "tagged")])
    Maintenance(ours.table(path)).create_tag("base")
    ours.write(path, [("a", 1, "later")], options=KEEP_ONE if expired else None)
    Maintenance(ours.table(path)).create_tag("later")
    assert stored.snapshot_ids(path) == ([2] if expired else [1, 2])
    branches.create("draft", "base")
    branches.rename("draft", "dev")
    assert [row[0] for row in java.read(path, system="branches")] == branches.names() == ["dev"]
    assert java.read(path, options=DEV) == [("a", 1, "tagged")]

    java.alter(path, ("add_column", "n", "INT"), options=DEV)
    ours.write(path, [("a", 2, "ours", 2)], options=DEV)
    java.write(path, [("a", 3, "java", 3)], options=DEV)
    rows = [("a", 1, "tagged", None), ("a", 2, "ours", 2), ("a", 3, "java", 3)]
    assert (ours.read(path, options=DEV), ours.read(path)) == (rows, [("a", 1, "later")])

    with pytest.raises(PaimonError, match=r"INVALID_STATE.*snapshot 2"):
        branches.fast_forward("dev")
    Branches(ours.table(path, {"fast-forward.discard-commits": "true"})).fast_forward("dev")
    branches.delete("dev")
    assert java.read(path, system="branches") == []
    assert [row[0] for row in java.read(path, system="tags")] == ["base"]
    assert java.read(path) == ours.read(path) == rows
    java.write(path, [("b", 4, "java", 4)], options=KEEP_ONE)
    assert java.read(path) == ours.read(path) == [*rows, ("b", 4, "java", 4)]


def test_java_falls_back_as_we_do(ours: Ours, java: Java, path: Path) -> None:
    create(ours, path).create("dev")
    ours.write(path, [("a", 1, "main")])
    ours.write(path, [("a", 2, "dev"), ("b", 3, "dev")], options=DEV)
    java.alter(path, ("set_option", "scan.fallback-branch", "dev"))
    assert java.read(path) == ours.read(path) == [("a", 1, "main"), ("b", 3, "dev")]


def with_offsets(table: Table, rows: list[tuple[str, int, str]], first: int) -> pa.RecordBatch:
    offsets = pa.array(range(first, first + len(rows)), pa.int64())
    return batch_of(table.schema(), list(rows), None).add_column(0, "_REALTIME_OFFSET", offsets)


def test_java_reads_real_time_commits_and_doubles_no_row(
    ours: Ours, java: Java, path: Path
) -> None:
    options = {"bucket": "2", "bucket-key": "k", "realtime.enabled": "true"}
    ours.create(path, COLUMNS, [], ["day"], options)
    table = ours.table(path)
    realtime = Realtime(table)
    writer, rows = realtime.writer(), [("a", k, "live") for k in range(4)]
    writer.batch(with_offsets(table, rows, 0))
    assert (rows_of(realtime.read()), java.read(path)) == (rows, [])
    messages = writer.prepare_commit()
    Commit(table).apply(messages)

    # This forgets the offsets, while the context still holds the rows.
    java.write(path, [("b", 0, "java")])
    assert "properties" not in stored.snapshot(path)
    assert Commit(table).apply(messages) == 0
    assert rows_of(realtime.read()) == java.read(path) == [*rows, ("b", 0, "java")]


def test_java_reads_keys_that_a_real_time_writer_updates_on_a_branch(
    ours: Ours, java: Java, path: Path
) -> None:
    branches = create(ours, path, {"realtime.enabled": "true", "realtime.spill-enabled": "true"})
    java.write(path, [("a", 1, "java"), ("a", 2, "java")])
    Maintenance(ours.table(path)).create_tag("base")
    branches.create("dev", "base")
    dev = ours.table(path, DEV)
    realtime = Realtime(dev)
    writer = realtime.writer()
    for offset, value in ((10, "old"), (15, "new")):
        writer.batch(with_offsets(dev, [("a", 1, value)], offset))
        Realtime.seal(writer)
    rows = [("a", 1, "new"), ("a", 2, "java")]
    assert rows_of(realtime.read()) == rows

    messages, bucket = writer.prepare_commit(), {"partition": {"day": "a"}, "bucket": 0}
    assert Realtime.ranges(messages) == [{**bucket, "start": 10, "end": 16}]
    realtime.refresh(Commit(dev).apply(messages))
    assert rows_of(realtime.read()) == java.read(path, options=DEV) == rows
    main = Realtime(ours.table(path))
    assert (realtime.offset({"day": "a"}, 0), main.offset({"day": "a"}, 0)) == (16, -1)
    branches.fast_forward("dev")
    branches.delete("dev")
    assert (main.offsets(), java.read(path)) == ([{**bucket, "offset": 16}], rows)
