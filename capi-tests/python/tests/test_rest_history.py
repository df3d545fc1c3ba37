"""Commits, tags, rollback and branches through a REST catalog."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from catalogs.mock import reply, route
from catalogs.rest import SCHEMA, Rest, batch, column, insert
from libpaimon import (
    Branches,
    Commit,
    CommitMessages,
    Maintenance,
    PaimonError,
    Read,
    StreamScan,
    Table,
    TableDefinition,
    Write,
)
from peers import Java, Ours, stored
from stores.server import Fault, Reply, Request

T = "databases/db/tables/t"


def prepare(table: Table, *keys: int, branch: str | None = None) -> CommitMessages:
    writer = Write(table, branch=branch)
    writer.batch(batch(keys))
    return writer.prepare_commit()


def test_a_commit_posts_its_snapshot_and_statistics(rest: Rest, path: Path, java: Java) -> None:
    table = rest.create(options={"partition": "p"})
    insert(table, 1, 2)
    writer = Write(table, overwrite=True)
    writer.batch(batch([3]))
    Commit(table, overwrite={}).apply(writer.prepare_commit())
    (first_route, first), (_, second) = rest.changes()
    assert (first_route, first["tableId"]) == (f"{T}/commit", "id of t")
    assert "baseSnapshotUuid" not in first
    assert second["baseSnapshotUuid"] == first["snapshot"]["uuid"]
    counts = [
        (entry["spec"], entry["recordCount"], entry["fileCount"])
        for entry in first["statistics"] + second["statistics"]
    ]
    assert counts == [({"p": "a"}, 2, 1), ({"p": "a"}, -1, 0)]
    assert java.read(path) == [(3, "a")]


@pytest.mark.parametrize(
    "fault",
    [reply(200, success=False), reply(503), Fault.DROP_REPLY, Fault.CUT_BODY, Fault.LATE_500],
    ids=["refused", "unavailable", "dropped", "cut", "late"],
)
def test_rows_appear_once_and_no_snapshot_file(
    rest: Rest, path: Path, fault: Fault | Reply
) -> None:
    rest.mock.snapshots = {}
    table = rest.create()
    for key in (1, 2):
        rest.fail("commit", fault)
        assert insert(table, key) == key
    assert column(table) == [1, 2]
    assert stored.snapshot_ids(path) == [] and not (path / "snapshot/LATEST").exists()


@pytest.mark.parametrize("has_files", [True, False])
def test_racing_commits_all_land(rest: Rest, has_files: bool) -> None:
    rest.mock.snapshots = None if has_files else {}
    table = rest.create()
    rest.fail("commit", lambda: insert(table, 0))
    assert insert(table, 1) == 2
    with ThreadPoolExecutor(3) as pool:
        ids = list(pool.map(lambda key: insert(table, key), range(2, 8)))
    assert (sorted(ids), column(table)) == (list(range(3, 9)), list(range(8)))


def test_a_lost_reply_is_settled_behind_a_later_commit(rest: Rest) -> None:
    rest.mock.snapshots = {}
    table = rest.create()

    def drop_the_reply(sent: Request) -> Fault | None:
        if route(sent)[-1] != "commit":
            return None
        rest.fail("snapshot", lambda: insert(table, 2))
        return Fault.DROP_REPLY

    rest.rule = drop_the_reply
    assert insert(table, 1) == 1
    assert column(table) == [1, 2]


@pytest.mark.parametrize("is_applied", [True, False])
def test_an_unknown_outcome_is_recovered(rest: Rest, is_applied: bool) -> None:
    rest.mock.snapshots = {}
    table = rest.create()
    messages, commit = prepare(table, 1), Commit(table)
    outage: list[Fault | Reply] = []

    def go_down(sent: Request) -> Fault | Reply | None:
        if not outage and route(sent)[-1] == "commit":
            outage.append(reply(500))
            return Fault.DROP_REPLY if is_applied else outage[0]
        return outage[0] if outage else None

    rest.rule = go_down
    with pytest.raises(PaimonError, match="COMMIT_UNKNOWN"):
        commit.apply(messages)
    rest.rule = lambda _: None
    insert(table, 2)
    commit.filter_and_apply(messages)
    assert column(table) == [1, 2]


def test_a_forbidden_commit_leaves_no_manifest(rest: Rest, path: Path) -> None:
    table = rest.create()
    rest.fail("commit", reply(403))
    with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
        insert(table, 1)
    assert list(path.glob("manifest/*")) == [] and column(table) == []


def test_history_that_only_the_catalog_has_is_read_and_kept(rest: Rest, path: Path) -> None:
    rest.mock.snapshots = {}
    retention = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
    table = rest.create(options=retention)
    for key in (1, 2, 3):
        insert(table, key)
    assert column(table.copy({"scan.snapshot-id": "2"})) == [1, 2]
    plans = StreamScan(table.copy({"scan.snapshot-id": "1"})).ready_plans()
    assert [Read(table).plan(plan).read_all()["k"].to_pylist() for plan in plans] == [[1], [2], [3]]
    before = stored.present_files(path)
    cleaners: list[Callable[[], object]] = [
        Maintenance(table).expire_snapshots,
        Maintenance(table).remove_orphan_files,
    ]
    for clean in cleaners:
        with pytest.raises(PaimonError, match="UNSUPPORTED"):
            clean()
    assert stored.present_files(path) == before


def test_snapshots_that_are_files_expire(rest: Rest, path: Path) -> None:
    retention = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "2"}
    table = rest.create(options=retention)
    for key in range(4):
        insert(table, key)
    assert (stored.snapshot_ids(path), column(table)) == ([3, 4], [0, 1, 2, 3])
    assert stored.present_files(path) == stored.reachable_files(path)


def test_an_external_table_commits_through_its_files(rest: Rest, path: Path) -> None:
    rest.mock.external.add("t")
    table = rest.create()
    rest.take()
    assert (insert(table, 1), column(table), stored.snapshot_ids(path)) == (1, [1], [1])
    assert rest.take() == []


def test_a_definition_with_a_path_adopts_the_table_there(
    rest: Rest, ours: Ours, tmp_path: Path
) -> None:
    location = tmp_path / "other" / "db.db" / "t"
    ours.create(location, {"x": "INT"}, ["x"], options={"bucket": "1"})
    catalog, options = rest.open(), {"path": str(location)}
    rest.fail("tables", Reply(200))
    catalog.create_table("db", "t", TableDefinition.from_json({"options": options}))
    ((_, body),) = rest.changes()
    assert (body["schema"]["primaryKeys"], body["schema"]["options"]["bucket"]) == (["x"], "1")
    with pytest.raises(PaimonError, match="other columns"):
        catalog.create_table("db", "t", TableDefinition(SCHEMA, options=options))


def test_partitions_come_from_the_server_or_else_the_manifests(rest: Rest) -> None:
    insert(rest.create(options={"partition": "p"}), 1, 2)
    catalog = rest.open()
    listed = [{"spec": {"p": name}, "recordCount": 7, "done": False} for name in "yx"]
    rest.fail("partitions", reply(200, partitions=listed))
    for expected in ([([("p", "x")], 7), ([("p", "y")], 7)], [([("p", "a")], 2)]):
        rows = catalog.list_partitions("db", "t").to_pylist()
        assert [(row["spec"], row["record_count"]) for row in rows] == expected


def test_tags_and_rollback_go_through_the_catalog(rest: Rest) -> None:
    table = rest.create()
    upkeep = Maintenance(table)
    for key in (1, 2, 3):
        insert(table, key)
    rest.take()
    upkeep.create_tag("one", 1, lifetime_millis=86_400_000)
    upkeep.create_tag("three")
    assert upkeep.tags() == {"one": 1, "three": 3}
    assert column(table.copy({"scan.tag-name": "one"})) == [1]
    upkeep.delete_tag("three")
    upkeep.rollback_to_snapshot(2)
    assert column(table) == [1, 2]
    upkeep.rollback_to_tag("one")
    assert column(table) == [1]
    assert rest.changes() == [
        (f"{T}/tags", {"tagName": "one", "snapshotId": 1, "timeRetained": "86400000 ms"}),
        (f"{T}/tags", {"tagName": "three"}),
        (f"{T}/tags/three", None),
        (f"{T}/rollback", {"instant": {"type": "snapshot", "snapshotId": 2}}),
        (f"{T}/rollback", {"instant": {"type": "tag", "tagName": "one"}}),
    ]
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        upkeep.delete_tag("three")


def test_branches_go_through_the_catalog(rest: Rest) -> None:
    main = rest.create()
    branches = Branches(main)
    insert(main, 1)
    Maintenance(main).create_tag("base")
    rest.take()
    branches.create("new", "base")
    branches.rename("new", "dev")
    assert branches.names() == ["dev"]
    insert(rest.open().load_table("db", "t", "dev"), 2)
    insert(main.switch_to_branch("dev"), 3)
    Commit(main, branch="dev").apply(prepare(main, 4, branch="dev"))
    insert(rest.open().load_table("db", "t", "MAIN"), 5)
    assert (column(main), column(main.switch_to_branch("dev"))) == ([1, 5], [1, 2, 3, 4])
    with pytest.raises(PaimonError, match="INVALID_STATE: branch 'main' has a snapshot 2"):
        branches.fast_forward("dev")
    Branches(main.copy({"fast-forward.discard-commits": "true"})).fast_forward("dev")
    branches.delete("dev")
    assert (branches.names(), column(main)) == ([], [1, 2, 3, 4])
    sent = [(to, None if to.endswith("commit") else body) for to, body in rest.changes()]
    assert sent == [
        (f"{T}/branches", {"branch": "new", "fromTag": "base"}),
        (f"{T}/branches/new/rename", {"toBranch": "dev"}),
        *[(f"{T}$branch_dev/commit", None)] * 3,
        (f"{T}/commit", None),
        (f"{T}/branches/dev/forward", {"branch": "dev"}),
        (f"{T}/branches/dev", None),
    ]
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        rest.open().load_table("db", "t", "dev")
