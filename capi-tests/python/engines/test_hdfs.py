"""Tables on a real HDFS."""

import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from forking import passes_in_child
from libpaimon import (
    Branches,
    Catalog,
    Code,
    Compaction,
    Maintenance,
    PaimonError,
    Read,
    Runtime,
    Scan,
    SchemaChanges,
    Scope,
    Table,
)
from stores.hdfs import Cluster
from stores.lake import KEYED, Lake, batch, code_of, keys, value_of


@pytest.fixture
def lake(cluster: Cluster) -> Lake:
    return Lake({"hadoop-conf-dir": str(cluster.site)}, "hdfs://lake")


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_a_tables_whole_life(cluster: Cluster, lake: Lake, format: str) -> None:
    from pypaimon import CatalogFactory

    table = lake.create(KEYED | {"file.format": format, "partition": "p", "primary-key": "k,p"})
    # The file has several blocks, and is too large to wait in memory.
    table.write([batch(range(600), "größe: 1/2", value_size=10_000)])
    table.write([batch(range(590, 610), "größe: 1/2"), batch([610], "other")])
    Maintenance(table).create_tag("first")
    Branches(table).create("dev", "first")
    lake.catalog.alter_table("db", "t", SchemaChanges().set_option("note", "x"))
    table = lake.cold({"threads": "0"})
    Compaction(table, full=True).apply()
    keep_one = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
    assert Maintenance(table.copy(keep_one)).expire_snapshots() == 2
    lake.catalog.rename_table(("db", "t"), ("db", "u"))
    for branch in (None, "dev"):
        assert keys(lake.catalog.load_table("db", "u", branch)) == list(range(611))

    peer = CatalogFactory.create({"warehouse": lake.warehouse, "hdfs.conf-dir": str(cluster.site)})
    reading = peer.get_table("db.u").new_read_builder()
    found = reading.new_read().to_arrow(reading.new_scan().plan().splits()).sort_by("k")
    assert found["v"].to_pylist() == [value_of(k, 10_000 if k < 590 else 8) for k in range(611)]
    lake.catalog.drop_database("db", cascade=True)
    assert cluster.ask("count", lake.warehouse) == [0]


def test_racing_committers_lose_nothing(lake: Lake) -> None:
    lake.create({"commit.max-retries": "1000", "commit.max-retry-wait": "20 ms"})

    def commit(racer: int) -> None:
        table = lake.cold({"threads": str(racer % 2)})
        for key in range(racer, 40, 4):
            table.write([batch([key])])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(commit, range(4)))
    assert keys(lake.cold()) == list(range(40))


def test_commits_and_a_scan_go_on_across_failovers(tmp_path: Path) -> None:
    cluster = Cluster(tmp_path)
    try:
        lake = Lake({"hadoop-conf-dir": str(cluster.site)}, "hdfs://lake")
        table = lake.create_fragmented(3)
        serial = lake.cold({"threads": "0"})
        stream = Read(serial).plan(Scan(serial).next_plan())
        scanned = stream.read_next_batch()["k"].to_pylist()
        key = 3
        with ThreadPoolExecutor(1) as pool:
            for command in ("hand_over", "stop_active"):
                failover, is_over = pool.submit(cluster.ask, command), False
                while not is_over:
                    is_over = failover.done()
                    table.write([batch([key])])
                    key += 1
                failover.result()
        assert sorted(scanned + stream.read_all()["k"].to_pylist()) == [0, 1, 2]
        assert keys(lake.cold()) == list(range(key))
    finally:
        cluster.close()


def test_where_the_settings_come_from(
    cluster: Cluster, lake: Lake, monkeypatch: pytest.MonkeyPatch
) -> None:
    lake.create().write([batch([1])])
    path = lake.location.removeprefix("hdfs://lake")
    by_options = {
        "hadoop.fs.defaultFS": "hdfs://${service}/",
        "hadoop.service": "mine",
        "hadoop.dfs.ha.namenodes.mine": "standby, active",
        "hadoop.dfs.namenode.rpc-address.mine.standby": cluster.addresses[1],
        "hadoop.dfs.namenode.rpc-address.mine.active": cluster.addresses[0],
    }
    assert keys(Table.open(Runtime(), f"hdfs://{path}", by_options)) == [1]
    assert keys(Table.open(Runtime(), f"HDFS://{cluster.addresses[0]}{path}/")) == [1]
    monkeypatch.setenv("HADOOP_CONF_DIR", str(cluster.site))
    assert keys(Table.open(Runtime(), f"hdfs:{path}")) == [1]
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*names no NameNode"):
        Table.open(Runtime(), f"hdfs:{path}", {"hadoop-conf-loader": "option"})
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*hadoop-conf-dir"):
        Table.open(Runtime(), lake.location, {"hadoop-conf-dir": "/no/such/directory"})


def test_a_schema_cannot_change_them(cluster: Cluster, lake: Lake) -> None:
    stored = {"hadoop.security.authentication": "x", "hadoop.hadoop.security.authentication": "x"}
    lake.create(stored | {"hadoop-conf-dir": "/no/such/directory"}).write([batch([1])])
    assert keys(lake.cold()) == [1]


def test_users_share_neither_files_nor_the_cache(
    cluster: Cluster, lake: Lake, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setenv("HADOOP_USER_NAME", "alice")
    lake.create().write([batch([1])])
    assert cluster.ask("owner", lake.location) == ["alice"]
    cluster.ask("mode", f"{lake.location}/bucket-0", "700")
    runtime = Runtime({"local-cache.enabled": "true", "local-cache.dir": str(tmp_path)})
    for from_cache in (False, True):
        scope = Scope()
        assert keys(scope.over(Table.open(runtime, lake.location, lake.options))) == [1]
        assert (scope.metrics()["local-cache.read.bytes"] > 0) == from_cache
    monkeypatch.setenv("HADOOP_USER_NAME", "bob")
    table = Table.open(runtime, lake.location, lake.options)
    assert code_of(lambda: keys(table)) == Code.PERMISSION_DENIED


class Cutter:
    """Stands before a NameNode, and cuts the connection in place of the next rename's reply."""

    def __init__(self, address: str) -> None:
        self.is_armed = False
        self._port = int(address.split(":")[1])
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server, cut = socket.create_connection(("127.0.0.1", self._port)), threading.Event()
                for ends in ((client, server, cut, False), (server, client, cut, True)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(
        self, source: socket.socket, target: socket.socket, cut: threading.Event, is_reply: bool
    ) -> None:
        with source, suppress(OSError):
            while (data := source.recv(1 << 20)) and not (is_reply and cut.is_set()):
                if self.is_armed and b"rename2" in data and b"/snapshot-" in data:
                    self.is_armed = False
                    cut.set()
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def cutter(cluster: Cluster) -> Iterator[Cutter]:
    cutter = Cutter(cluster.addresses[0])
    yield cutter
    cutter.listener.shutdown(socket.SHUT_RDWR)
    cutter.listener.close()


def test_a_commit_whose_reply_is_lost_counts_once(cutter: Cutter) -> None:
    lake = Lake({}, f"hdfs://127.0.0.1:{cutter.listener.getsockname()[1]}")
    table = lake.create()
    cutter.is_armed = True
    table.write([batch([1])])
    assert not cutter.is_armed and keys(table) == [1]


@pytest.mark.parametrize("threads", ["0", "2"])
def test_a_silent_name_node_and_an_absent_one(threads: str) -> None:
    runtime = Runtime({"threads": threads})
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        catalog = Catalog(runtime, {"warehouse": f"hdfs://127.0.0.1:{listener.getsockname()[1]}/w"})
        if threads == "0":
            assert code_of(catalog.list_databases) == Code.UNAVAILABLE
        listener.listen()
        stopping = Scope(timeout_millis=100).over(catalog)
        assert code_of(stopping.list_databases) == Code.DEADLINE_EXCEEDED


@pytest.mark.parametrize("threads", ["0", "2"])
def test_a_child_leaves_the_parents_connections_alone(lake: Lake, threads: str) -> None:
    lake.create_fragmented(3)
    table = lake.cold({"threads": threads})
    stream = Read(table).plan(Scan(table).next_plan())
    first = stream.read_next_batch()

    def child() -> None:
        assert code_of(lambda: keys(table)) == Code.INVALID_STATE
        stream.close()
        table.close()
        lake.cold().write([batch([3])])

    assert passes_in_child(child)
    assert first.num_rows + stream.read_all().num_rows == 3 and keys(table) == [0, 1, 2, 3]
