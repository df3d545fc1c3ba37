"""Java reads what our compaction leaves, compacts it further, and makes the same changelog."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

import libpaimon
from peers import Java, Ours, PaimonRust, Row, ordered

COLUMNS = {"id": "INT NOT NULL", "a": "BIGINT", "b": "STRING", "at": "INT"}
LOOKUP = {"changelog-producer": "lookup"}
VECTORS = {"deletion-vectors.enabled": "true"}
SUM = {"merge-engine": "aggregation", "fields.a.aggregate-function": "sum"}
GROUP = {"merge-engine": "partial-update", "fields.at.sequence-group": "a"}


class Setup(NamedTuple):
    options: dict[str, str]
    deletes: bool = False


SETUPS = {
    "plain": Setup({}, deletes=True),
    "vectors": Setup(VECTORS, deletes=True),
    "vectors-sum": Setup(VECTORS | SUM),
    "lookup": Setup(LOOKUP, deletes=True),
    "lookup-vectors": Setup(LOOKUP | VECTORS, deletes=True),
    "lookup-sequence-field": Setup(LOOKUP | {"sequence.field": "at"}),
    "lookup-no-empty-updates": Setup(LOOKUP | {"changelog-producer.row-deduplicate": "true"}),
    "lookup-sum": Setup(LOOKUP | SUM, deletes=True),
    "lookup-partial-update": Setup(LOOKUP | GROUP),
    "lookup-first-row": Setup(LOOKUP | {"merge-engine": "first-row"}),
    "full-compaction": Setup({"changelog-producer": "full-compaction"}, deletes=True),
    "full-compaction-sum": Setup({"changelog-producer": "full-compaction"} | SUM),
}


def commits(deletes: bool) -> Iterator[tuple[list[Row], list[str]]]:
    """A large commit, then small ones, so that old rows lie in levels that are not rewritten."""
    draw = random.Random(5)
    for index, size in enumerate([1500, 6, 40, 3, 9, 150, 2, 30]):
        keys = draw.sample(range(2000 if index == 0 else 200), size)
        rows: list[Row] = [
            (key, draw.randrange(2), draw.choice(["x", None]), draw.randrange(3)) for key in keys
        ]
        retracts = deletes and index > 0
        yield rows, ["-D" if retracts and draw.random() < 0.25 else "+I" for _ in rows]


def changes_by_key(java: Java, path: Path) -> list[Row]:
    changes = java.stream(path, {"scan.snapshot-id": "1"})
    return sorted(changes, key=lambda change: change[1])


@pytest.mark.parametrize("writers", ["ours", "in turns"])
@pytest.mark.parametrize("name", SETUPS)
def test_rows_and_changes_are_those_of_java_alone(
    java: Java, ours: Ours, path: Path, name: str, writers: str
) -> None:
    options, deletes = SETUPS[name]
    reference = path.with_name("reference")
    for table in (path, reference):
        java.create(table, COLUMNS, ["id"], options={"bucket": "2", **options})
    for index, (rows, kinds) in enumerate(commits(deletes)):
        ours_writes = writers == "ours" or index % 2 == 1
        (ours if ours_writes else java).write(path, rows, kinds)
        java.write(reference, rows, kinds)
        # Java leaves the timing of full compactions to the engine.
        if options.get("changelog-producer") == "full-compaction":
            java.compact(reference)
            if not ours_writes:
                java.compact(path)
    expected = java.read(reference)
    assert java.read(path) == expected
    assert ours.read(path) == ours.read(reference) == expected
    assert java.read(path, ["=", "a", 1]) == [row for row in expected if row[1] == 1]
    if "changelog-producer" in options:
        changes = changes_by_key(java, reference)
        assert len(changes) > 1500
        assert changes_by_key(java, path) == changes
    ours.compact(path)
    assert java.read(path) == expected
    assert java.plan(path) == len(expected)


@pytest.mark.parametrize("options", [{}, {"bucket": "2", "bucket-key": "id"}])
def test_small_files_of_append_tables(
    java: Java, ours: Ours, path: Path, options: dict[str, str]
) -> None:
    java.create(path, COLUMNS, options={"write-only": "true", **options})
    everything: list[Row] = []
    for rows, _ in commits(deletes=False):
        java.write(path, rows)
        everything += rows
    ours.compact(path)
    assert len(java.read(path, system="files")) == int(options.get("bucket", 1))
    assert java.read(path) == ordered(everything)


def test_postponed_rows_reach_the_buckets_that_others_look_in(
    ours: Ours, paimon_rust: PaimonRust, path: Path
) -> None:
    ours.create(path, COLUMNS, ["id"], options={"bucket": "-2", "postpone.default-bucket-num": "3"})
    for version in range(3):
        ours.write(path, [(key, version, None, 0) for key in range(20)])
    ours.compact(path, full=False)
    assert paimon_rust.read(path) == [(key, 2, None, 0) for key in range(20)]
    for key in range(20):
        assert paimon_rust.read(path, ["=", "id", key]) == [(key, 2, None, 0)]


def test_tasks_travel_as_bytes_and_progress_can_cancel(ours: Ours, path: Path) -> None:
    ours.create(path, COLUMNS, ["id"], options={"bucket": "2", "write-only": "true"})
    for rows, kinds in commits(deletes=True):
        ours.write(path, rows, kinds)
    expected, job = ours.read(path), libpaimon.Compaction(ours.table(path), full=True)

    def refuse(progress: tuple[int, ...]) -> None:
        raise RuntimeError(f"stopped at {progress[:2]}")

    with pytest.raises(libpaimon.PaimonError, match=r"CANCELLED: stopped at \(0, 2\)"):
        job.apply(refuse)
    for task in job.plan():
        received = libpaimon.CompactTask.deserialize(task.serialize())
        assert received.byte_size() == task.byte_size() > 0
        worker = Ours().table(path)
        assert libpaimon.Commit(worker).apply(received.run(worker)) > 0
    assert job.apply() == 0
    assert ours.read(path) == expected
