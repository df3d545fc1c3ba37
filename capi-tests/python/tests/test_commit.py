"""Overwrites, recovery, conflicts and commit options, with Java reading the results."""

import time
from collections.abc import Mapping
from pathlib import Path

import pytest

from libpaimon import Code, Commit, CommitMessages, PaimonError
from libpaimon.commit import BATCH_COMMIT
from peers import Java, Ours, stored
from peers.values import Row

COLUMNS = {"day": "STRING", "hour": "INT", "k": "INT", "v": "STRING"}
ROWS: list[Row] = [("a", 1, 1, "old"), ("a", 2, 2, "old"), ("b", 1, 3, "old")]
STATIC = {"dynamic-partition-overwrite": "false"}


def create(ours: Ours, path: Path, bucket: str | None = None, **options: str) -> None:
    keys = ["day", "hour", "k"] if bucket else []
    ours.create(path, COLUMNS, keys, ["day", "hour"], {"bucket": bucket or "-1", **options})
    ours.write(path, ROWS)


def overwrite(
    ours: Ours, path: Path, rows: list[Row], spec: Mapping[str, str], options: Mapping[str, str]
) -> int:
    return Commit(ours.table(path, options), overwrite=spec).apply(ours.prepare(path, rows, True))


@pytest.mark.parametrize("bucket", [None, "2", "-1"])
def test_overwrites_and_drops(ours: Ours, java: Java, path: Path, bucket: str | None) -> None:
    def expect(*rows: Row) -> None:
        assert ours.read(path) == java.read(path) == sorted(rows)
        assert stored.snapshot(path)["commitKind"] == "OVERWRITE"
        assert stored.snapshot(path)["totalRecordCount"] == len(rows)

    create(ours, path, bucket)
    assert overwrite(ours, path, [], {}, {}) == 0
    overwrite(ours, path, [("a", 1, 4, "new")], {}, {})
    expect(("a", 1, 4, "new"), *ROWS[1:])
    overwrite(ours, path, [("a", 3, 5, "new")], {"day": "a"}, STATIC)
    expect(("a", 3, 5, "new"), ROWS[2])
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*day=b/hour=1"):
        overwrite(ours, path, [ROWS[2]], {"day": "a"}, STATIC)
    overwrite(ours, path, ROWS, {}, STATIC)
    expect(*ROWS)

    commit = Commit(ours.table(path))
    commit.drop_partitions([{"day": "a", "hour": "2"}])
    expect(ROWS[0], ROWS[2])
    commit.drop_partitions([{"hour": "7"}, {"day": "b"}])
    expect(ROWS[0])
    refused: list[list[dict[str, str]]] = [[], [{}], [{"k": "1"}], [{"hour": "noon"}]]
    for bad in refused:
        with pytest.raises(PaimonError, match="INVALID_ARGUMENT"):
            commit.drop_partitions(bad)
    commit.truncate()
    expect()
    assert stored.records(path, stored.snapshot(path).get("indexManifest")) == []
    java.write(path, ROWS)
    assert ours.read(path) == ROWS


def test_the_default_name_drops_the_null_partition(ours: Ours, path: Path) -> None:
    create(ours, path)
    ours.write(path, [(None, 1, 9, "null")])
    Commit(ours.table(path)).drop_partitions([{"day": "__DEFAULT_PARTITION__", "hour": "1"}])
    assert ours.read(path) == ROWS


@pytest.mark.parametrize(("upgrade", "level"), [("true", 5), ("false", 0)])
def test_an_overwrite_upgrades_files(ours: Ours, path: Path, upgrade: str, level: int) -> None:
    create(ours, path, "1")
    overwrite(ours, path, ROWS, {}, {"overwrite-upgrade": upgrade})
    delta = stored.entries(path, stored.snapshot(path)["deltaManifestList"])
    assert {entry["_FILE"]["_LEVEL"] for entry in delta if entry["_KIND"] == 0} == {level}


def test_only_an_overwrite_changes_the_bucket_count(ours: Ours, java: Java, path: Path) -> None:
    create(ours, path, "2")
    late = ours.prepare(path, [("a", 1, 7, "late")])
    java.alter(path, ("set_option", "bucket", "3"))
    overwrite(ours, path, ROWS, {}, {})
    with pytest.raises(PaimonError, match=r"INVALID_STATE.*for 2 buckets"):
        Commit(ours.table(path)).apply(late)
    assert java.read(path) == ROWS


def test_messages_are_gathered_from_bytes(ours: Ours, java: Java, path: Path) -> None:
    ours.create(path, COLUMNS, [], ["day"])
    first, second, third = (ours.prepare(path, [row]) for row in ROWS)
    third.set_watermark(1234)
    third.set_property("source", "café")
    identifier, restored = CommitMessages.deserialize_committable(third.serialize_committable(7))
    gathered = CommitMessages(
        CommitMessages.deserialize(first.serialize(11), 11),
        CommitMessages.deserialize_one(second.serialize_one(0)),
        restored,
    )
    assert (identifier, len(gathered)) == (7, 3)
    assert Commit(ours.table(path), "job").apply(gathered, identifier) == 1
    assert java.read(path) == ROWS
    assert stored.snapshot(path)["properties"] == {"source": "café"}
    ours.write(path, ROWS)
    assert stored.snapshot(path)["watermark"] == 1234


@pytest.mark.parametrize("identifiers", [(1, 2), (BATCH_COMMIT, BATCH_COMMIT)])
def test_a_retry_applies_once(ours: Ours, path: Path, identifiers: tuple[int, int]) -> None:
    ours.create(path, COLUMNS)
    work = list(zip((ours.prepare(path, [row]) for row in ROWS), identifiers, strict=False))
    assert Commit(ours.table(path), "job").apply(*work[0]) == 1
    assert Commit(ours.table(path), "job").apply(*work[0]) == 1
    ours.write(path, ROWS[2:])
    commit = Commit(ours.table(path), "job")
    assert [commit.filter_and_apply(*each) for each in work * 2] == [0, 3, 0, 0]

    only_latest = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
    ours.write(path, ROWS[2:], options=only_latest)
    assert stored.snapshot_ids(path) == [4]
    assert [commit.filter_and_apply(*each) for each in work] == [0, 0]
    assert ours.read(path) == [*ROWS, ROWS[2]]


def test_empty_commits(ours: Ours, path: Path) -> None:
    ours.create(path, COLUMNS)
    nothing, option = CommitMessages(), "snapshot.ignore-empty-commit"
    assert Commit(ours.table(path)).apply(nothing) == 0
    assert Commit(ours.table(path)).apply(nothing, 1) == 1
    assert Commit(ours.table(path, {option: "false"})).apply(nothing) == 2
    assert Commit(ours.table(path, {option: "true"})).apply(nothing, 2) == 0


def test_abort_deletes_only_what_was_not_committed(ours: Ours, path: Path) -> None:
    indexed = {"file-index.bloom-filter.columns": "v", "file-index.in-manifest-threshold": "1 b"}
    create(ours, path, "-1", **indexed, **{"changelog-producer": "input"})
    commit = Commit(ours.table(path))
    committed = ours.prepare(path, [("a", 1, 8, "kept")])
    commit.apply(committed)
    abandoned = ours.prepare(path, [("a", 1, 9, "lost")])
    assert len(stored.present_files(path) - stored.reachable_files(path)) == 4
    commit.abort(CommitMessages(committed, abandoned))
    assert stored.present_files(path) == stored.reachable_files(path)
    with pytest.raises(PaimonError, match=r"NOT_FOUND.*is gone"):
        commit.filter_and_apply(abandoned)


def test_dynamic_bucket_writers_conflict(ours: Ours, java: Java, path: Path) -> None:
    create(ours, path, "-1", **{"dynamic-bucket.target-row-num": "2"})
    commit = Commit(ours.table(path))
    for version, hour in [(14, 5), (13, 6), (14, 1), (13, 2)]:
        key: Row = ("a", hour, 100, "first")
        rival = ours.prepare(path, [("a", hour, k, "second") for k in (98, 99, 100)])
        twin = ours.prepare(path, [("a", hour, 100, "second")])
        ours.write(path, [key])
        for messages in (rival, twin):
            with pytest.raises(PaimonError, match="CONFLICT"):
                commit.apply(CommitMessages.deserialize(messages.serialize(version), version))
    assert [row[3] for row in java.read(path, ["=", "k", 100])] == ["first"] * 4

    update = ours.prepare(path, [("b", 1, 3, "stale")])
    Commit(ours.table(path)).drop_partitions([{"day": "b"}])
    with pytest.raises(PaimonError, match="CONFLICT"):
        commit.apply(update)


def test_cross_partition_writers_conflict(ours: Ours, path: Path) -> None:
    ours.create(path, COLUMNS, ["k"], ["day"])
    rival = ours.prepare(path, [("b", 1, 1, "second")])
    ours.write(path, [("a", 1, 1, "first")])
    with pytest.raises(PaimonError, match="CONFLICT"):
        Commit(ours.table(path)).apply(rival)


def test_strict_mode_refuses_after_a_foreign_overwrite(ours: Ours, path: Path) -> None:
    create(ours, path)
    overwrite(ours, path, ROWS[:1], {}, {})
    strict = ours.table(path, {"commit.strict-mode.last-safe-snapshot": "1"})
    with pytest.raises(PaimonError, match=r"CONFLICT.*snapshot 2"):
        Commit(strict).apply(ours.prepare(path, ROWS[:1]))
    assert Commit(strict).apply(ours.prepare(path, ROWS[1:])) == 3


def test_duplicate_files_can_be_discarded(ours: Ours, path: Path) -> None:
    ours.create(path, COLUMNS, options={"commit.discard-duplicate-files": "true"})
    messages = ours.prepare(path, ROWS)
    assert [Commit(ours.table(path)).apply(messages) for _ in range(2)] == [1, 1]
    assert ours.read(path) == ROWS


@pytest.mark.parametrize(
    "merging",
    [
        {"manifest.merge-min-count": "3"},
        {"manifest.merge-min-count": "3", "manifest-sort.enabled": "true"},
        {"manifest.target-file-size": "5 kb"},
        {"manifest.full-compaction-threshold-size": "6 kb"},
    ],
    ids=lambda options: list(options)[-1],
)
def test_merged_manifests(ours: Ours, java: Java, path: Path, merging: dict[str, str]) -> None:
    create(ours, path, **merging)
    for number in range(12):
        overwrite(ours, path, [("a", number % 3, number, "new")], {}, {})
        assert len(ours.read(path)) == stored.snapshot(path)["totalRecordCount"]
    assert len(stored.records(path, stored.snapshot(path)["baseManifestList"])) < 10
    assert java.read(path) == [*(("a", hour, 9 + hour, "new") for hour in range(3)), ROWS[2]]


def test_the_highest_sequence_number_is_recorded(ours: Ours, path: Path) -> None:
    create(ours, path, "1")
    ours.write(path, ROWS[:1], options={"write.sequence-number-init-mode": "snapshot"})
    assert stored.snapshot(path)["properties"] == {"sequence.generation.max-sequence-number": "1"}


def test_partition_values_can_be_required_to_be_times(ours: Ours, path: Path) -> None:
    strict = {"partition.timestamp-format.strict": "true"}
    ours.create(path, COLUMNS, [], ["day"], {**strict, "partition.timestamp-formatter": "yyyyMMdd"})
    ours.write(path, [("20240229", 1, 1, "")])
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*day=a"):
        ours.write(path, ROWS[:1])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("commit.callbacks", "com.example.Callback"),
        ("metadata.iceberg.storage", "hadoop-catalog"),
        ("tag.automatic-creation", "batch"),
        ("partition.end-input-to-done", "TRUE"),
        ("partition.expiration-strategy", "custom"),
    ],
)
def test_options_are_refused_by_name(ours: Ours, path: Path, key: str, value: str) -> None:
    create(ours, path, **{"partition.expiration-time": "1 d"})
    with pytest.raises(PaimonError, match=key) as refusal:
        Commit(ours.table(path, {key: value}))
    assert refusal.value.code == Code.UNSUPPORTED


@pytest.mark.parametrize("options", [{}, STATIC], ids=["dynamic", "static"])
def test_an_overwrite_never_doubles_a_key_across_partitions(
    ours: Ours, path: Path, options: dict[str, str]
) -> None:
    ours.create(path, COLUMNS, ["k"], ["day"], {"bucket": "-1"})
    ours.write(path, ROWS)
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*lives in day=b"):
        overwrite(ours, path, [("a", 1, 3, "new")], {"day": "a"}, options)
    assert ours.read(path) == ROWS
    # The old partition still has a file with the key, and another that deletes it.
    ours.write(path, [("a", 1, 3, "moved"), ("b", 1, 4, "kept")])
    overwrite(ours, path, [("a", 1, 3, "new")], {"day": "a"}, options)
    assert ours.read(path) == [("a", 1, 3, "new"), ("b", 1, 4, "kept")]
    swapped: list[Row] = [("a", 1, 4, "new"), ("b", 1, 3, "new")]
    overwrite(ours, path, swapped, {}, options)
    assert ours.read(path) == swapped


def test_an_idle_watermark_forces_a_snapshot(ours: Ours, path: Path) -> None:
    automatic = {"tag.automatic-creation": "watermark", "snapshot.ignore-empty-commit": "true"}
    create(ours, path, None, **automatic)
    messages = ours.prepare(path, ROWS)
    messages.set_watermark(int(time.time() - 2 * 3600) * 1000)
    Commit(ours.table(path)).apply(messages)
    for timeout, expected in (("1 d", 0), ("1 h", 3)):
        table = ours.table(path, {"snapshot.watermark-idle-timeout": timeout})
        assert Commit(table).apply(CommitMessages(), 1) == expected


@pytest.mark.parametrize(
    ("column", "order"), [("", [2, 3, 1]), ("day", [2, 3, 1]), ("hour", [3, 1, 2])]
)
def test_merged_manifests_are_sorted(ours: Ours, path: Path, column: str, order: list[int]) -> None:
    sorting = {"manifest-sort.enabled": "true", "manifest-sort.partition-field": column}
    ours.create(path, COLUMNS, [], ["day", "hour"], {"manifest.merge-min-count": "3", **sorting})
    for count, (day, hour) in enumerate([("c", 2), ("a", 3), ("b", 1), ("d", 0)], 1):
        ours.write(path, [(day, hour, 0, "")] * count)
    merged = stored.entries(path, stored.snapshot(path)["baseManifestList"])
    assert [entry["_FILE"]["_ROW_COUNT"] for entry in merged] == order
