"""Streams over tables that Java writes and compacts."""

import itertools
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from libpaimon import Code, PaimonError, Plan, Read, StreamScan, Table
from peers import Java, Ours, Row

KINDS = ["+I", "-U", "+U", "-D"]
COLUMNS = {"k": "INT", "v": "INT"}
FROM_THE_START = {"scan.snapshot-id": "1"}


def changes(table: Table, plan: Plan) -> Iterator[Row]:
    read = Read(table, row_kinds=True)
    for split in plan.splits():
        for row in read.split(split).read_all().to_pylist():
            yield KINDS[row["_VALUE_KIND"]], row["k"], row["v"]


def drain(table: Table, scan: StreamScan) -> list[Row]:
    return [row for plan in scan.ready_plans() for row in changes(table, plan)]


def by_key(rows: list[Row]) -> list[Row]:
    """Only the changes of one key have an order, and sorting is stable."""
    return sorted(rows, key=lambda row: row[1])


@pytest.mark.parametrize("producer", ["none", "input", "lookup", "full-compaction"])
def test_each_change_arrives_once_while_java_writes_and_the_reader_restarts(
    java: Java, ours: Ours, path: Path, producer: str
) -> None:
    options = {"bucket": "2", "changelog-producer": producer}
    java.create(path, COLUMNS, ["k"], options=options | {"num-sorted-run.compaction-trigger": "3"})
    dice, values = random.Random(7), itertools.count()
    commits = [
        [
            (dice.choice(["+I", "+I", "+U", "-D"]), k, next(values))
            for k in dice.sample(range(30), 9)
        ]
        for _ in range(12)
    ]

    def commit(number: int) -> None:
        rows = commits[number]
        java.write(path, [row[1:] for row in rows], kinds=[row[0] for row in rows])
        if number % 4 == 3:
            java.compact(path)

    received: list[Row] = []
    checkpoint = 0

    def follow(plans: int | None) -> None:
        """A new process, which processes some plans and dies in the middle of the next."""
        nonlocal checkpoint
        table = Ours().table(path, FROM_THE_START)
        scan = StreamScan(table)
        scan.restore(checkpoint)
        for plan in itertools.islice(scan.ready_plans(), plans):
            received.extend(changes(table, plan))
            checkpoint = scan.checkpoint()
        scan.next_plan()

    with ThreadPoolExecutor(1) as writer:
        for number in range(len(commits)):
            writing = writer.submit(commit, number)
            follow(plans=number % 3)
            writing.result()
    assert received
    follow(plans=None)

    assert by_key(received) == by_key(java.stream(path, FROM_THE_START))
    if producer in ("none", "input"):
        assert by_key(received) == by_key([row for rows in commits for row in rows])
    state = {k: (kind, v) for kind, k, v in received}
    live = sorted((k, v) for k, (kind, v) in state.items() if kind.startswith("+"))
    assert live == java.read(path) == ours.read(path)
    assert ("COMPACT",) in java.read(path, columns=["commit_kind"], system="snapshots")


def test_java_resumes_our_consumer_and_its_expiry_waits_for_it(
    java: Java, ours: Ours, path: Path
) -> None:
    java.create(path, COLUMNS, ["k"], options={"bucket": "1"})
    for value in range(2):
        java.write(path, [(1, value), (2 + value, value)])
    consumer = {"consumer-id": "reader"}
    table = ours.table(path, consumer)
    scan = StreamScan(table)
    assert drain(table, scan) == [("+I", 1, 1), ("+I", 2, 0), ("+I", 3, 1)]
    scan.notify_checkpoint_complete(scan.checkpoint())

    java.write(path, [(1, 1)], kinds=["-D"])
    java.write(path, [(4, 4)])
    keep_one = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
    assert java.expire(path, keep_one) == 2
    later = [("-D", 1, 1), ("+I", 4, 4)]
    assert drain(table, StreamScan(table)) == java.stream(path, consumer) == later

    scan.restore(2)
    with pytest.raises(PaimonError) as expired:
        scan.next_plan()
    assert expired.value.code == Code.SNAPSHOT_EXPIRED


def test_an_overwrite_is_skipped_or_retracts_the_merged_rows(
    java: Java, ours: Ours, path: Path
) -> None:
    java.create(path, COLUMNS, ["k"], options={"bucket": "1"})
    java.write(path, [(1, 1), (2, 2)])
    java.write(path, [(1, 10)])
    java.write(path, [(2, 20), (3, 30)], overwrite={})
    table = ours.table(path, FROM_THE_START)
    appends = drain(table, StreamScan(table))
    assert appends == java.stream(path, FROM_THE_START)

    # Java 0.9 also retracts the replaced row (1, 1); later versions merge first.
    overwrite = [("-D", 1, 10), ("-D", 2, 2), ("+I", 2, 20), ("+I", 3, 30)]
    table = table.copy({"streaming-read-overwrite": "true"})
    assert drain(table, StreamScan(table)) == appends + overwrite
