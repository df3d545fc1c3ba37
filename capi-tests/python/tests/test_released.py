"""Tables that releases wrote, and the splits, tasks and messages that a host kept beside them.

The archives in tests/data/released are never edited or written anew. If a test here fails, mend
the code. `v1` was written by release 1.0.0, and `v2` by 1.1.0.
"""

import tarfile
from collections.abc import Sequence
from ctypes import c_size_t
from pathlib import Path

import pyarrow as pa
import pytest

from libpaimon import (
    Commit,
    CommitMessages,
    CompactTask,
    Lookup,
    Maintenance,
    Read,
    Scan,
    Search,
    Split,
    StreamScan,
    Update,
)
from peers import Ours, Row, ordered, rows_of

RELEASED = Path(__file__).parents[3] / "tests" / "data" / "released"
# Splits and tasks hold absolute paths. This one leads to the unpacked archive on any machine.
LAKE = Path("/proc/self/cwd")
SCORE, QUERY = "__paimon_search_score", "__paimon_search_query"

KEYED = [(2, "B"), (3, "c"), (4, "d")]
FIRST_KEYED = [(1, "a"), (2, "b"), (3, "c")]
NUMBERS = [(k, "new" if k in (0, 39) else "old") for k in range(40)]
EDITED = [(k, "a") for k in range(9) if k != 1]


class Released(Ours):
    """A fresh copy of an archive. Copies share their path, so each needs its own caches."""

    def __init__(self, release: str) -> None:
        super().__init__()
        with tarfile.open(RELEASED / release / "lake.tar.xz") as archive:
            archive.extractall(LAKE, filter="data")

    def kept(self, name: str) -> list[bytes]:
        files = sorted((LAKE / "kept").glob(f"{name}*"))
        assert files
        return [file.read_bytes() for file in files]

    def read_kept(self, name: str, path: Path, columns: Sequence[str] | None = None) -> list[Row]:
        kept = self.kept(name)
        splits = [Split.made_by("split_deserialize", data, c_size_t(len(data))) for data in kept]
        return rows_of(Read(self.table(path), columns).splits(splits))

    def run_kept(self, name: str, path: Path) -> None:
        table = self.table(path)
        before = Scan(table).next_plan().snapshot_id()
        messages = [CompactTask.deserialize(data).run(table) for data in self.kept(name)]
        Commit(table).apply(CommitMessages(*messages))
        assert Scan(table).next_plan().snapshot_id() == before + 1

    def read_at(self, path: Path, snapshot_id: int) -> list[Row]:
        return self.read(path, options={"scan.snapshot-id": str(snapshot_id)})

    def check_upkeep(self, path: Path, rows: list[Row]) -> None:
        """The archive's files date from 1970, so cleaning would take any that it did not know."""
        assert Maintenance(self.table(path)).remove_orphan_files() == []
        assert self.read(path) == ordered(rows)
        self.compact(path)
        only_latest = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
        assert Maintenance(self.table(path, only_latest)).expire_snapshots() > 0
        assert self.read(path) == ordered(rows)


@pytest.fixture(autouse=True)
def empty_lake(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def table_path(name: str) -> Path:
    return LAKE / "db.db" / name


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_a_keyed_table_with_a_tag_a_consumer_and_a_pending_commit(release: str) -> None:
    lake, path = Released(release), table_path("keyed")
    assert lake.read(path) == KEYED
    assert lake.read_at(path, 2) == [(1, "a"), *KEYED]
    assert rows_of(Lookup(lake.table(path)).row({"k": 2})) == [(2, "B")]

    followed = lake.table(path, {"consumer-id": "reader"})
    stream, read = StreamScan(followed), Read(followed, row_kinds=True)
    changes = [rows_of(read.plan(plan)) for plan in stream.ready_plans()]
    assert changes == [[(2, "B", 0), (4, "d", 0)], [(1, "a", 3)]]
    stream.notify_checkpoint_complete(stream.checkpoint())

    lake.run_kept("task-keyed", path)
    identifier, messages = CommitMessages.deserialize_committable(lake.kept("committable")[0])
    commit = Commit(lake.table(path), "job")
    assert [commit.filter_and_apply(messages, identifier) for _ in range(2)] == [5, 0]
    lake.write(path, [(3, "C")])
    lake.check_upkeep(path, [(2, "B"), (3, "C"), (4, "d"), (5, "e")])
    assert lake.read(path, options={"scan.tag-name": "first"}) == FIRST_KEYED


def test_v1_a_branch() -> None:
    lake, path, side = Released("v1"), table_path("keyed"), {"branch": "side"}
    assert lake.read(path, options=side) == [*FIRST_KEYED, (9, "side")]
    lake.write(path, [(1, "A")], options=side)
    lake.compact(path, options=side)
    assert lake.read(path, options=side) == [(1, "A"), (2, "b"), (3, "c"), (9, "side")]
    assert lake.read(path) == KEYED


def test_v1_splits() -> None:
    lake, path = Released("v1"), table_path("keyed")
    assert lake.read_kept("split-keyed", path) == KEYED
    assert lake.read_kept("split-diff-8", path) == [(2, "B"), (4, "d")]


def test_v1_deletion_vectors() -> None:
    lake, path = Released("v1"), table_path("deletions")
    rows = {k: f"old {k}" for k in range(300)}
    assert lake.read_at(path, 2) == list(rows.items())
    del rows[8]
    rows[7] = "new"
    assert lake.read(path) == list(rows.items())
    lake.write(path, [(7, "newer"), (9, "new")])
    lake.check_upkeep(path, list((rows | {7: "newer", 9: "new"}).items()))


def test_v1_dynamic_buckets() -> None:
    lake, path = Released("v1"), table_path("dynamic")
    assert lake.read_at(path, 1) == FIRST_KEYED
    assert lake.read(path) == [(1, "a"), (2, "b"), (3, "C"), (4, "d"), (5, "e")]
    # A key that went to another bucket than before would come twice.
    rows: list[Row] = [(k, "new") for k in range(7, 0, -1)]
    lake.write(path, rows)
    lake.check_upkeep(path, rows)


def test_v1_partitions_in_avro_and_parquet_with_file_indexes_and_two_schemas() -> None:
    lake, path, city = Released("v1"), table_path("altered"), "Zürich/Nord"
    assert lake.read_at(path, 1) == [(None, 3, "b", 0), (city, 1, "a", 0), (city, 2, "c", 0)]
    with_b: list[Row] = [(None, 3, "b", None), (city, 5_000_000_000, "b", 0.5)]
    rows = ordered([*with_b, (city, 1, "a", None), (city, 2, "c", None)])
    assert lake.read(path) == rows
    assert lake.read(path, ["=", "old", "b"]) == with_b
    lake.write(path, [(city, 6, "d", 1.5)])
    lake.check_upkeep(path, [*rows, (city, 6, "d", 1.5)])


def test_v1_data_evolution_with_blobs_and_a_global_index() -> None:
    lake, path = Released("v1"), table_path("evolving")
    assert lake.read_at(path, 1) == [(1, "a", b"one"), (2, "b", None), (3, "c", b"three")]
    twos: list[Row] = [(2, "B", None), (2, "again", b"")]
    assert lake.read(path) == [(1, "a", b"one"), *twos, (3, "c", b"three")]
    assert lake.read(path, ["=", "k", 2]) == twos
    only_indexed = {"scalar-index.search-mode": "fast"}
    assert lake.read(path, ["=", "k", 2], options=only_indexed) == twos[:1]

    update = Update(lake.table(path))
    update.batch(pa.record_batch({"_ROW_ID": [2], "v": ["C"]}))
    Commit(lake.table(path)).apply(update.prepare_commit())
    lake.write(path, [(4, "d", b"four")])
    lake.check_upkeep(path, [(1, "a", b"one"), *twos, (3, "C", b"three"), (4, "d", b"four")])


def test_v2_pieces_and_listings() -> None:
    lake = Released("v2")
    assert lake.read_kept("split-numbers", table_path("numbers")) == NUMBERS
    words = lake.read_kept("split-words", table_path("words"))
    assert words == [(f"{k:02}", v) for k, v in NUMBERS]
    assert lake.read_kept("split-rows-1", table_path("edited"), ["k"]) == [(4,), (5,), (6,), (7,)]
    counts = lake.read_kept("split-files", table_path("keyed$files"), ["record_count"])
    assert counts == [(1,), (2,), (3,)]


def test_v2_searches() -> None:
    lake, path = Released("v2"), table_path("searched")
    found = lake.read_kept("split-found", path, [QUERY, "k", SCORE])
    assert found == [(0, 0, pytest.approx(0.8)), (0, 1, pytest.approx(0.8)), (1, 8, 0.5), (1, 9, 1)]
    # One piece has an index, and one has none.
    assert lake.read_kept("split-vectors", path, ["k", SCORE]) == [(7, 1), (8, 0.5)]
    assert lake.read_kept("split-text", path, ["k"]) == [(3,), (8,)]

    lake.run_kept("task-vector-index", path)
    lake.run_kept("task-text-index", path)
    table = lake.table(
        path, {f"{kind}-index.search-mode": "fast" for kind in ("vector", "full-text")}
    )
    for search, keys in [(Search("v", [[7.5, 0]], 2), [7, 8]), (Search("s", "lake", 5), [3, 8])]:
        plan = Scan(table, search=search).next_plan()
        assert rows_of(Read(table, ["k"]).plan(plan)) == [(k,) for k in keys]


@pytest.mark.parametrize(
    ("task", "name", "rows"),
    [
        ("rescale", "numbers", NUMBERS),
        ("cluster", "edited", EDITED),
        ("deletions", "edited", EDITED),
        ("manifests", "edited", EDITED),
        ("adopt", "edited", [*EDITED, (9, "adopted")]),
    ],
)
def test_v2_tasks(task: str, name: str, rows: list[Row]) -> None:
    lake = Released("v2")
    lake.run_kept(f"task-{task}", table_path(name))
    assert lake.read(table_path(name)) == rows


def test_v2_an_edit_follows_its_row_through_a_compaction_and_is_committed_once() -> None:
    lake, path = Released("v2"), table_path("edited")
    lake.run_kept("task-cluster", path)
    commit = Commit(lake.table(path))
    assert commit.apply(CommitMessages.deserialize(lake.kept("edit-committed")[0])) == 3
    assert commit.apply(CommitMessages.deserialize(lake.kept("edit-prepared")[0])) == 5
    assert lake.read(path) == [row for row in EDITED if row[0] != 2]
