"""Processes that race for one table, and writers that are killed."""

import multiprocessing
import random
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Event
from pathlib import Path

import pytest

from libpaimon import Code, Commit, CommitMessages, Maintenance, PaimonError, Write
from peers import Java, Ours, stored
from peers.values import batch_of

SPAWN = multiprocessing.get_context("spawn")
COLUMNS = {"writer": "INT", "step": "INT"}
WRITERS, COMMITS = 4, 200
FEW_SNAPSHOTS = {"snapshot.num-retained.min": "3", "snapshot.num-retained.max": "3"}


def start(target: Callable[..., None], *arguments: object) -> BaseProcess:
    process = SPAWN.Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def assert_clean_after_cleaning(ours: Ours, path: Path) -> None:
    upkeep = Maintenance(ours.table(path, {**FEW_SNAPSHOTS, "snapshot.expire.limit": "100000"}))
    upkeep.expire_snapshots()
    time.sleep(0.02)
    upkeep.remove_orphan_files(int(time.time() * 1000))
    assert stored.present_files(path) == stored.reachable_files(path)


def commit_rows(path: Path, number: int) -> None:
    table = Ours().table(path, {"write-only": "true"})
    writer, commit = Write(table, f"job-{number}"), Commit(table, f"job-{number}")
    for step in range(COMMITS):
        writer.batch(batch_of(table.schema(), [(number, step)], None))
        messages, apply = writer.prepare_commit(step), commit.apply
        while True:
            try:
                apply(messages, step)
                break
            except PaimonError as error:
                if error.code != Code.COMMIT_UNKNOWN:
                    raise
                apply = commit.filter_and_apply


def compact_and_expire(path: Path, stop: Event) -> None:
    ours = Ours()
    while not stop.is_set():
        ours.compact(path, options={**FEW_SNAPSHOTS, "snapshot.expire.limit": "1000"})
        Maintenance(ours.table(path, FEW_SNAPSHOTS)).expire_snapshots()


@pytest.mark.parametrize("keys", [[], ["writer", "step"]], ids=["append", "primary-key"])
def test_racing_writers_lose_and_double_nothing(
    ours: Ours, java: Java, path: Path, keys: list[str]
) -> None:
    patient = {"commit.max-retries": "1000", "commit.max-retry-wait": "100 ms"}
    ours.create(path, COLUMNS, keys, options={"bucket": "2" if keys else "-1", **patient})
    stop = SPAWN.Event()
    compactor = start(compact_and_expire, path, stop)
    writers = [start(commit_rows, path, number) for number in range(WRITERS)]
    for writer in writers:
        writer.join()
    stop.set()
    compactor.join()
    assert [process.exitcode for process in (*writers, compactor)] == [0] * (WRITERS + 1)

    expected = [(number, step) for number in range(WRITERS) for step in range(COMMITS)]
    assert stored.snapshot_ids(path)[0] > 1
    assert stored.snapshot_ids(path)[-1] > len(expected)
    assert stored.snapshot(path)["totalRecordCount"] == len(expected)
    assert_clean_after_cleaning(ours, path)
    assert ours.read(path) == java.read(path) == expected


def recover(commit: Commit, checkpoint: Path) -> int:
    """Finishes the checkpoint's commit, and returns the next step."""
    if not checkpoint.exists():
        return 0
    step, messages = CommitMessages.deserialize_committable(checkpoint.read_bytes())
    commit.filter_and_apply(messages, step)
    return step + 1


def write_until_killed(path: Path, checkpoint: Path, ready: Event) -> None:
    table = Ours().table(path)
    commit, draft = Commit(table, "job"), checkpoint.with_suffix(".new")
    step, writer = recover(commit, checkpoint), Write(table, "job")
    while True:
        writer.batch(batch_of(table.schema(), [(0, step), (1, step)], None))
        messages = writer.prepare_commit(step)
        ready.set()
        draft.write_bytes(messages.serialize_committable(step))
        draft.rename(checkpoint)
        commit.apply(messages, step)
        step += 1


@pytest.mark.parametrize("keys", [[], ["writer", "step"]], ids=["append", "dynamic-bucket"])
def test_a_killed_writer_recovers_exactly_once(
    ours: Ours, java: Java, path: Path, tmp_path: Path, keys: list[str]
) -> None:
    ours.create(path, COLUMNS, keys, ["writer"], {**FEW_SNAPSHOTS, "manifest.merge-min-count": "4"})
    checkpoint, chance, steps = tmp_path / "checkpoint", random.Random(4), 0
    for _ in range(12):
        ready = SPAWN.Event()
        writer = start(write_until_killed, path, checkpoint, ready)
        assert ready.wait(120)
        time.sleep(chance.uniform(0.02, 0.15))
        assert writer.is_alive()
        writer.kill()
        writer.join()
        rows = ours.read(path)
        assert len(rows) // 2 >= steps
        steps = len(rows) // 2
        assert rows == [(number, step) for number in (0, 1) for step in range(steps)]

    steps = recover(Commit(ours.table(path), "job"), checkpoint)
    assert steps > 0
    assert_clean_after_cleaning(ours, path)
    assert java.read(path) == [(number, step) for number in (0, 1) for step in range(steps)]
    assert stored.snapshot(path)["totalRecordCount"] == 2 * steps
