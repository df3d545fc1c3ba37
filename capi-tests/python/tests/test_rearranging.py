"""Others read what we cluster, rescale and materialize, and we go on where Java has clustered."""

import random
from collections import Counter
from pathlib import Path

import pytest

from consumer import ROOT, run
from libpaimon import Commit, Compaction, Goal, Update
from peers import Java, Ours, PaimonRust, PyPaimon, Row, ordered

COLUMNS = {"id": "INT NOT NULL", "a": "BIGINT", "b": "STRING"}
INCREMENTAL = {"clustering.incremental": "true", "clustering.columns": "a,b"}
VECTORS = {"deletion-vectors.enabled": "true"}


def rows(first: int, count: int) -> list[Row]:
    draw = random.Random(first)
    return [
        (key, draw.randrange(-(10**12), 10**12), f"é{draw.randrange(999):03}" if key % 50 else None)
        for key in range(first, first + count)
    ]


def files_by_level(java: Java, path: Path) -> dict[int, int]:
    return Counter(level for (level,) in java.read(path, columns=["level"], system="files"))


@pytest.mark.parametrize("strategy", ["order", "zorder", "hilbert"])
def test_others_read_clustered_files_and_skip_most(
    java: Java, ours: Ours, paimon_rust: PaimonRust, pypaimon: PyPaimon, path: Path, strategy: str
) -> None:
    java.create(path, COLUMNS, options={"target-file-size": "4 kb"})
    expected = rows(0, 4000)
    ours.write(path, expected[:2000])
    ours.write(path, expected[2000:])
    assert Compaction(ours.table(path)).clustering(["a", "b"], strategy).apply() == 3
    assert java.read(path) == paimon_rust.read(path) == pypaimon.read(path) == expected
    for place, column in [(1, "a"), (2, "b")][: 1 if strategy == "order" else 2]:
        value = expected[1][place]
        matching = [row for row in expected if row[place] == value]
        assert java.read(path, ["=", column, value]) == matching
        assert java.plan(path, ["=", column, value]) <= len(expected) / 4


def test_java_and_we_cluster_incrementally_in_turns(
    newer_java: Java, ours: Ours, paimon_rust: PaimonRust, path: Path, tmp_path: Path
) -> None:
    def java_clusters(full: bool) -> int:
        program = ROOT / "capi-tests/python/peers/newer/Cluster.java"
        command = ["java", "-XX:TieredStopAtLevel=1", "-cp", java.class_path, str(program)]
        return int(run(*command, path, str(full), tmp_path).split()[-1])

    def write(*counts: int) -> None:
        for count in counts:
            expected.extend(rows(len(expected), count))
            ours.write(path, expected[-count:])

    java = newer_java
    expected: list[Row] = []
    java.create(path, COLUMNS, options=INCREMENTAL)
    write(3000, 3000)
    assert java_clusters(full=True) == 2
    assert ours.read(path) == expected
    assert ours.read(path, ["=", "b", "é007"]) == [row for row in expected if row[2] == "é007"]
    assert Compaction(ours.table(path), full=True).plan() == []

    write(*[50] * 5)
    ours.compact(path, full=False)
    assert files_by_level(java, path) == {4: 1, 5: 1}
    write(*[1] * 4)
    assert java_clusters(full=False) == 4
    assert files_by_level(java, path) == {3: 1, 4: 1, 5: 1}
    assert ours.read(path) == expected

    ours.compact(path)
    assert java_clusters(full=True) == 0
    assert java.read(path) == paimon_rust.read(path) == expected


def test_buckets_that_java_has_clustered(newer_java: Java, ours: Ours, path: Path) -> None:
    buckets = {"bucket": "2", "bucket-key": "id", "bucket-append-ordered": "false"}
    newer_java.create(path, COLUMNS, options=INCREMENTAL | buckets)
    newer_java.write(path, rows(0, 500))
    newer_java.compact(path)
    assert files_by_level(newer_java, path) == {5: 2}
    assert ours.read(path) == rows(0, 500)
    ours.write(path, rows(500, 500))
    ours.compact(path)
    assert files_by_level(newer_java, path) == {5: 2}
    assert newer_java.read(path) == rows(0, 500) + rows(500, 500)


@pytest.mark.parametrize(
    "options",
    [{}, VECTORS | {"changelog-producer": "lookup"}, {"bucket-key": "id"}],
    ids=["keyed", "vectors", "append"],
)
def test_java_finds_and_updates_rows_in_their_new_buckets(
    java: Java, ours: Ours, paimon_rust: PaimonRust, path: Path, options: dict[str, str]
) -> None:
    keys = [] if "bucket-key" in options else ["id"]
    written: list[Row] = []

    def write(new: list[Row]) -> list[Row]:
        java.write(path, new)
        written.extend(new)
        return ordered({row[0]: row for row in written}.values() if keys else written)

    java.create(path, COLUMNS, keys, options={"bucket": "2", **options})
    write(rows(0, 3000))
    expected = write(rows(5, 20))
    java.alter(path, ("set_option", "bucket", "5"))
    assert Compaction(ours.table(path)).rescaling().apply() > 0
    assert java.read(path) == paimon_rust.read(path) == expected
    for key in range(12):
        assert java.read(path, ["=", "id", key]) == [row for row in expected if row[0] == key]
        assert java.plan(path, ["=", "id", key]) < len(expected) / 4
    expected = write(rows(10, 30))
    assert java.read(path) == ours.read(path) == expected
    java.compact(path)
    assert java.read(path) == ours.read(path) == expected


def test_java_goes_on_after_vectors_are_materialized_and_manifests_merged(
    java: Java, ours: Ours, paimon_rust: PaimonRust, path: Path
) -> None:
    java.create(path, COLUMNS, ["id"], options={"bucket": "1"} | VECTORS)
    java.write(path, rows(0, 3000))
    java.write(path, rows(0, 10), ["-D"] * 10)
    for goal in (Goal.DELETIONS, Goal.MANIFESTS):
        assert Compaction(ours.table(path)).with_goal(goal).apply() > 0
    assert (java.plan(path), len(java.read(path, system="manifests"))) == (2990, 1)
    java.write(path, rows(10, 1), ["-D"])
    assert java.read(path) == paimon_rust.read(path) == rows(0, 3000)[11:]


def renumbered(ours: Ours, path: Path) -> list[Row]:
    evolving = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
    ours.create(path, COLUMNS, options=evolving | VECTORS)
    ours.write(path, rows(0, 5))
    update = Update(ours.table(path))
    update.delete([0, 1])
    Commit(ours.table(path)).apply(update.prepare_commit())
    assert Compaction(ours.table(path)).with_goal(Goal.DELETIONS).apply() == 3
    return rows(0, 5)[2:]


def test_python_peers_read_renumbered_rows(
    ours: Ours, paimon_rust: PaimonRust, pypaimon: PyPaimon, path: Path
) -> None:
    expected = renumbered(ours, path)
    assert paimon_rust.read(path) == pypaimon.read(path) == expected


def test_java_reads_renumbered_rows(newer_java: Java, ours: Ours, path: Path) -> None:
    expected = renumbered(ours, path)
    assert newer_java.read(path) == expected
    ids = newer_java.read(path, columns=["id", "_ROW_ID"], system="row_tracking")
    assert ids == [(2, 5), (3, 6), (4, 7)]
