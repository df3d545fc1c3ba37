"""The metastore's locks: races with Java, dead holders, and the host's rules."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from catalogs.hive import Metastore, Relay
from catalogs.races import LOCKED, lost_in_a_race
from catalogs.steps import create, read, write
from consumer import ROOT
from forking import passes_in_child
from libpaimon import Branches, Catalog, PaimonError, Runtime, Scope
from peers import Java
from stores.mock import MockStore
from stores.server import Server

Options = dict[str, str]


def test_racing_java_loses_no_commit_where_rename_overwrites(
    java_with_catalogs: Java, hive: Options, path: Path
) -> None:
    assert lost_in_a_race(java_with_catalogs, hive, path, rounds=100) == []


def test_without_our_lock_that_race_loses_commits(
    java_with_catalogs: Java, hive: Options, path: Path
) -> None:
    lost = lost_in_a_race(java_with_catalogs, hive, path, rounds=100, we_lock=False)
    assert {writer for _, writer in lost} == {"ours"}


def test_an_object_store_is_locked_by_default(relay: Relay, hive: Options) -> None:
    options = hive | {"uri": relay.uri, "location-in-properties": "true"}
    write(create(Catalog(Runtime(), options), "local"), [(1, "a")])
    assert "lock" not in relay.calls
    with Server(MockStore("oss")) as store:
        keys = {"fs.oss.accessKeyId": "made", "fs.oss.accessKeySecret": "up"}
        catalog = Catalog(Runtime(), options | keys | {"fs.oss.endpoint": store.url})
        table = create(catalog, options={"path": "oss://lake/t"})
        write(table, [(1, "a")])
        assert read(table) == [(1, "a")]
    assert relay.calls.count("lock") == relay.calls.count("unlock") == 2


COMMITTER = """
import sys
from catalogs.steps import write
from libpaimon import Catalog, Runtime
options = {"metastore": "hive", "uri": sys.argv[1], "lock.enabled": "true"}
write(Catalog(Runtime(), options).load_table("db", "t"), [(1, "killed")])
"""


def test_a_killed_holder_blocks_only_until_its_lock_expires(
    metastore: Metastore, relay: Relay, hive: Options
) -> None:
    table = create(Catalog(Runtime(), hive | LOCKED | {"lock-acquire-timeout": "1500 ms"}))
    holds = threading.Event()

    def swallow_heartbeat(name: str, data: bytes) -> bytes:
        if name == "heartbeat":
            holds.set()
        return b"" if holds.is_set() else data

    relay.on_call = swallow_heartbeat
    command = [sys.executable, "-c", COMMITTER, relay.uri]
    with subprocess.Popen(command, cwd=ROOT / "capi-tests" / "python") as holder:
        assert holds.wait(60)
        holder.kill()
    with pytest.raises(PaimonError, match=r"UNAVAILABLE.*lock-acquire-timeout"):
        write(table, [(2, "early")])
    assert len(metastore.ask("locks")) == 1
    metastore.ask("set", "hive.txn.timeout", "3s")
    write(Catalog(Runtime({"threads": "0"}), hive | LOCKED).load_table("db", "t"), [(3, "late")])
    assert read(table) == [(3, "late")]


def test_a_held_lock_gets_heartbeats(metastore: Metastore, relay: Relay, hive: Options) -> None:
    Branches(create(Catalog(Runtime(), hive))).create("dev")
    metastore.ask("set", "hive.txn.timeout", "3s")
    metastore.ask("lock", "db", "t$branch_dev")
    # It holds the table's lock while it waits for that of the branch to expire.
    branch = Catalog(Runtime(), hive | LOCKED | {"uri": relay.uri}).load_table("db", "t", "dev")
    write(branch, [(1, "a")])
    assert relay.calls.index("heartbeat") < relay.calls.index("unlock")
    assert read(branch) == [(1, "a")]


def test_a_lock_that_was_taken_away_is_taken_again(
    metastore: Metastore, relay: Relay, hive: Options
) -> None:
    create(Catalog(Runtime(), hive))

    def expire_once(name: str, data: bytes) -> bytes:
        if name == "heartbeat" and relay.calls.count("lock") == 1:
            metastore.ask("unlock", metastore.ask("locks")[0]["lockid"])
        return data

    relay.on_call = expire_once
    table = Catalog(Runtime(), hive | LOCKED | {"uri": relay.uri}).load_table("db", "t")
    write(table, [(1, "a")])
    assert relay.calls.count("lock") == 2 and read(table) == [(1, "a")]


def test_cancelling_leaves_the_queue(metastore: Metastore, relay: Relay, hive: Options) -> None:
    table, scope = create(Catalog(Runtime(), hive | LOCKED | {"uri": relay.uri})), Scope()
    (other,) = metastore.ask("lock", "db", "t")

    def cancel(name: str, data: bytes) -> bytes:
        if name == "check_lock":
            scope.cancel()
        return data

    relay.on_call = cancel
    with pytest.raises(PaimonError, match="CANCELLED"):
        write(scope.over(table), [(1, "a")])
    assert [lock["lockid"] for lock in metastore.ask("locks")] == [other["lockid"]]
    metastore.ask("unlock", other["lockid"])
    assert read(table) == []


def test_a_child_leaves_the_parents_connections_alone(relay: Relay, hive: Options) -> None:
    catalog = Catalog(Runtime({"threads": "0"}), hive | LOCKED | {"uri": relay.uri})
    table = create(catalog)

    def child() -> None:
        with pytest.raises(PaimonError, match=r"INVALID_STATE.*fork"):
            catalog.list_databases()
        table.close()
        catalog.close()
        assert Catalog(Runtime(), hive).list_tables("db") == ["t"]

    assert passes_in_child(child)
    write(table, [(1, "a")])
    assert relay.calls.count("set_ugi") == 1
