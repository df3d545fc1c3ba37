"""Expiry, tags, rollback and orphan cleaning, checked by Java and by the files that remain."""

import datetime
import os
import shutil
import time
from pathlib import Path

import pytest

from libpaimon import Commit, Maintenance, PaimonError
from peers import Java, Ours, stored
from peers.values import Row

COLUMNS = {"day": "STRING", "k": "INT", "v": "INT"}
LAYOUTS = {
    "fixed": {"bucket": "1", "changelog-producer": "input"},
    "dynamic": {"bucket": "-1", "manifest.merge-min-count": "3"},
    "vectors": {"bucket": "1", "deletion-vectors.enabled": "true"},
}
ONE_DAY = 86_400


def keeping(count: int) -> dict[str, str]:
    return {"snapshot.num-retained.min": str(count), "snapshot.num-retained.max": str(count)}


def rows(version: int) -> list[Row]:
    return [("a", 0, version), ("a", version, 0)]


def state(version: int) -> list[Row]:
    return [("a", 0, version), *(("a", k, 0) for k in range(1, version + 1))]


def create(ours: Ours, path: Path, **options: str) -> Maintenance:
    ours.create(path, COLUMNS, ["day", "k"], ["day"], {"bucket": "1", **options})
    return Maintenance(ours.table(path))


def expire(ours: Ours, path: Path, count: int = 1, branch: str = "main") -> int:
    return Maintenance(ours.table(path, {**keeping(count), "branch": branch})).expire_snapshots()


def assert_nothing_to_spare(path: Path) -> None:
    assert stored.present_files(path) == stored.reachable_files(path)


def age(*files: Path) -> None:
    for file in files:
        os.utime(file, (time.time() - 2 * ONE_DAY,) * 2)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("writer", ["ours", "java"])
def test_tags_outlive_expiry(ours: Ours, java: Java, path: Path, layout: str, writer: str) -> None:
    upkeep = create(ours, path, **LAYOUTS[layout])
    peer = ours if writer == "ours" else java
    for version in range(1, 7):
        peer.write(path, rows(version))
        if version % 2 == 0:
            upkeep.create_tag(f"v{version}")
            peer.compact(path)
    ids = stored.snapshot_ids(path)
    assert expire(ours, path, 2) == len(ids) - 2
    assert stored.snapshot_ids(path) == ids[-2:]
    assert_nothing_to_spare(path)
    expire(ours, path)
    for version in (4, 2, 6):
        assert java.read(path, options={"scan.tag-name": f"v{version}"}) == state(version)
        upkeep.delete_tag(f"v{version}")
        assert_nothing_to_spare(path)
    assert java.read(path) == state(6)


def test_retention_by_count_time_limit_and_consumer(ours: Ours, path: Path) -> None:
    upkeep = create(ours, path, **{"write-only": "true"}, **keeping(1))
    for version in range(1, 9):
        ours.write(path, rows(version))

    def expired(**options: str) -> int:
        dotted = {"snapshot.num-retained.max": "100", **options}
        return Maintenance(ours.table(path, dotted)).expire_snapshots()

    assert expired() == 0
    assert expired(**{"snapshot.num-retained.max": "7"}) == 1
    at_once = {"snapshot.time-retained": "0 s"}
    assert expired(**at_once, **{"snapshot.expire.limit": "1"}) == 1
    assert expired(**at_once, **{"snapshot.num-retained.min": "5"}) == 1
    upkeep.reset_consumer("reader", 6)
    assert (upkeep.expire_snapshots(), upkeep.consumers()) == (2, {"reader": 6})
    with pytest.raises(PaimonError, match="SNAPSHOT_EXPIRED"):
        upkeep.reset_consumer("reader", 5)
    upkeep.reset_consumer("other", 7)
    age(path / "consumer/consumer-reader")
    short_lived = Maintenance(ours.table(path, {"consumer.expiration-time": "1 d"}))
    assert (short_lived.expire_consumers(), upkeep.expire_snapshots()) == (["reader"], 1)
    upkeep.delete_consumer("other")
    assert (upkeep.expire_snapshots(), stored.snapshot_ids(path)) == (1, [8])
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        upkeep.delete_consumer("other")


@pytest.mark.parametrize("producer", ["none", "input"])
def test_changelog_outlives_snapshots(ours: Ours, java: Java, path: Path, producer: str) -> None:
    longer = {"changelog.num-retained.min": "6", "changelog.num-retained.max": "6"}
    upkeep = create(ours, path, **{"changelog-producer": producer}, **keeping(1), **longer)
    for version in range(1, 7):
        ours.write(path, rows(version))
        ours.compact(path)
    assert stored.snapshot_ids(path) == [12]
    assert stored.snapshot_ids(path, "changelog") == [7, 8, 9, 10, 11]
    age(*path.rglob("*"))
    assert upkeep.remove_orphan_files() == []
    changes = java.stream(path, {"scan.snapshot-id": "7"})
    assert [change[1:] for change in changes] == [*rows(4), *rows(5), *rows(6)]

    shorter = {"changelog.num-retained.min": "1", "changelog.num-retained.max": "1"}
    assert Maintenance(ours.table(path, shorter)).expire_changelog() == 5
    assert_nothing_to_spare(path)


def test_managing_tags(ours: Ours, java: Java, path: Path) -> None:
    upkeep = create(ours, path, **{"tag.create-success-file": "true"})
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        upkeep.create_tag("empty")
    for version in (1, 2):
        ours.write(path, rows(version))
    upkeep.create_tag("first", 1, lifetime_millis=1000 * ONE_DAY)
    upkeep.create_tag("brief", lifetime_millis=1)
    for name, snapshot, code in [
        ("first", 2, "ALREADY"),
        ("x", 3, "NOT_FOUND"),
        ("../x", 1, "INV"),
    ]:
        with pytest.raises(PaimonError, match=code):
            upkeep.create_tag(name, snapshot)
    with pytest.raises(PaimonError, match="ALREADY_EXISTS"):
        upkeep.rename_tag("first", "brief")
    ours.compact(path)
    assert upkeep.expire_tags() in ([], ["brief"])
    expire(ours, path)
    upkeep.rename_tag("first", "años 1")
    upkeep.create_tag("copy", 1)
    assert upkeep.tags() == {"años 1": 1, "copy": 1}
    assert java.read(path, columns=["time_retained"], system="tags") == [(None,), ("PT24H",)]
    markers = path / "tag/tag-success-file"
    assert sorted(os.listdir(markers)) == ["años 1_SUCCESS", "copy_SUCCESS"]

    upkeep.delete_tag("años 1")
    assert java.read(path, options={"scan.tag-name": "copy"}) == state(1)
    upkeep.replace_tag("copy")
    assert java.read(path, options={"scan.tag-name": "copy"}) == state(2)
    shutil.rmtree(markers)
    assert_nothing_to_spare(path)


def test_tags_are_created_by_watermark(ours: Ours, path: Path) -> None:
    automatic = {
        "tag.automatic-creation": "watermark",
        "tag.creation-period": "hourly",
        "tag.creation-delay": "10 min",
        "tag.num-retained-max": "2",
        "sink.watermark-time-zone": "GMT+08:00",
    }
    upkeep = create(ours, path, **automatic)
    seen = []
    for version, clock in enumerate(["00:30", "01:05", "01:10", "01:59", "04:20"], 1):
        messages = ours.prepare(path, rows(version))
        instant = datetime.datetime.fromisoformat(f"2024-03-01T{clock}+08:00")
        messages.set_watermark(int(instant.timestamp()) * 1000)
        Commit(ours.table(path, {"num-sorted-run.compaction-trigger": "9"})).apply(messages)
        seen.append(upkeep.tags())
    first, second = {"2024-02-29 23": 1}, {"2024-03-01 00": 3}
    assert seen == [first, first, first | second, first | second, second | {"2024-03-01 03": 5}]


def test_rollback(ours: Ours, java: Java, path: Path) -> None:
    upkeep = create(ours, path, **LAYOUTS["dynamic"])
    for version in range(1, 5):
        ours.write(path, rows(version))
        upkeep.create_tag(f"v{version}")
    ours.compact(path)
    expire(ours, path, 3)
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        upkeep.rollback_to_snapshot(99)
    upkeep.rollback_to_snapshot(4)
    assert java.read(path) == state(4)
    assert_nothing_to_spare(path)

    upkeep.rollback_to_tag("v1")
    assert (stored.snapshot_ids(path), upkeep.tags()) == ([1], {"v1": 1})
    assert_nothing_to_spare(path)
    java.write(path, rows(2))
    assert ours.read(path) == state(2)


def test_partitions_expire(ours: Ours, java: Java, path: Path) -> None:
    options = {
        "partition.expiration-time": "7 d",
        "partition.timestamp-formatter": "yyyyMMdd HH",
        "partition.timestamp-pattern": "$day 12",
        "snapshot.clean-empty-directories": "true",
    }
    upkeep = create(ours, path, **options)
    today = datetime.date.today().strftime("%Y%m%d")
    kept: list[Row] = [(today, 1, 1), ("never", 1, 1)]
    ours.write(path, [*kept, *((f"2020010{day}", 1, 1) for day in (3, 1, 2))])
    one_at_a_time = Maintenance(ours.table(path, {"partition.expiration-max-num": "1"}))
    assert one_at_a_time.expire_partitions() == ["day=20200101"]
    ours.write(path, kept, options={"end-input.check-partition-expire": "true"})
    assert (java.read(path), upkeep.expire_partitions()) == (kept, [])
    expire(ours, path)
    assert sorted(day.name for day in path.glob("day=*")) == [f"day={today}", "day=never"]

    by_update = {"partition.expiration-strategy": "update-time"}
    assert Maintenance(ours.table(path, by_update)).expire_partitions() == []
    at_once = {**by_update, "partition.expiration-time": "0 s"}
    assert len(Maintenance(ours.table(path, at_once)).expire_partitions()) == 2


def test_orphans(ours: Ours, path: Path) -> None:
    upkeep = create(ours, path, bucket="-1")
    ours.write(path, rows(1))
    ours.prepare(path, [("b", 1, 1)])
    strays = ["manifest/manifest-x", "snapshot/.snapshot-2.x.tmp", "statistics/stat-x"]
    spared = ["day=a/bucket-0/data-x.managed.blob", "day=a/_SUCCESS", "notes.txt"]
    for name in (*strays, *spared):
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).touch()
    assert upkeep.remove_orphan_files() == []
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*future"):
        upkeep.remove_orphan_files(int(time.time() + ONE_DAY) * 1000)

    age(*path.rglob("*"))
    young, before = ours.prepare(path, rows(2)), stored.present_files(path)
    orphans = upkeep.remove_orphan_files(dry_run=True)
    assert (len(orphans), stored.present_files(path)) == (len(strays) + 2, before)
    assert upkeep.remove_orphan_files() == orphans
    Commit(ours.table(path)).apply(young)
    extra = stored.present_files(path) - stored.reachable_files(path)
    assert (extra, ours.read(path)) == ({Path(name).name for name in spared}, state(2))
    assert not (path / "day=b").exists()


@pytest.mark.parametrize(("active", "idle"), [("main", "dev"), ("dev", "main")])
def test_branches_keep_shared_files(
    ours: Ours, java: Java, path: Path, active: str, idle: str
) -> None:
    upkeep = create(ours, path)
    for version in (1, 2):
        ours.write(path, rows(version))
    upkeep.create_tag("fork")
    java.create_branch(path, "dev", "fork")
    for branch in ("main", "dev"):
        Maintenance(ours.table(path, {"branch": branch})).delete_tag("fork")
    ours.write(path, rows(3), options={"branch": active})
    ours.compact(path, options={"branch": active})
    assert expire(ours, path, branch=active) >= 2
    age(*path.rglob("*"))
    assert upkeep.remove_orphan_files() == []
    assert java.read(path, options={"branch": idle}) == state(2)
    assert java.read(path, options={"branch": active}) == state(3)
    assert_nothing_to_spare(path)

    java.delete_branch(path, "dev")
    assert upkeep.remove_orphan_files() != []
    assert_nothing_to_spare(path)


def test_an_unreadable_branch_stops_deletion(ours: Ours, java: Java, path: Path) -> None:
    create(ours, path)
    java.create_branch(path, "dev")
    java.write(path, rows(1), options={"branch": "dev"})
    for version in (1, 2):
        ours.write(path, rows(version))
    upkeep = Maintenance(ours.table(path, keeping(1)))
    upkeep.create_tag("first", 1)
    ours.prepare(path, rows(3))
    branch = path / "branch/branch-dev"
    (path / "manifest" / stored.snapshot(branch)["deltaManifestList"]).write_bytes(b"junk")
    age(*path.rglob("*"))
    before = set(path.rglob("*"))
    for task in (
        upkeep.expire_snapshots,
        upkeep.remove_orphan_files,
        lambda: upkeep.delete_tag("first"),
    ):
        with pytest.raises(PaimonError, match=r"CORRUPT: nothing was deleted.*branch-dev"):
            task()
    assert set(path.rglob("*")) == before
    ours.write(path, rows(3), options=keeping(1))
    assert stored.snapshot_ids(path) == [1, 2, 3]
    with pytest.raises(PaimonError, match=r"CORRUPT: rolled back, but the files remain"):
        upkeep.rollback_to_snapshot(1)
    assert before - set(path.rglob("*")) == {path / "snapshot/snapshot-2"}
