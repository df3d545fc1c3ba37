"""A Hive metastore and an HDFS that ask for Kerberos, with a real KDC."""

import socket
from collections.abc import Iterator
from pathlib import Path

import pytest

from catalogs.hive import Metastore
from catalogs.steps import create, read, write
from libpaimon import Catalog, Code, PaimonError, Runtime, Table
from stores.hdfs import Cluster
from stores.kdc import REALM, Kdc
from stores.lake import Lake, batch, code_of, keys

Options = dict[str, str]


@pytest.fixture(scope="module")
def secure_metastore(
    running_kdc: Kdc, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Metastore]:
    server = Metastore(tmp_path_factory.mktemp("metastore"), running_kdc)
    yield server
    server.close()


@pytest.fixture(scope="module")
def secure_cluster(running_kdc: Kdc, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    server = Cluster(tmp_path_factory.mktemp("hdfs"), running_kdc)
    yield server
    server.close()


@pytest.fixture
def secure_hive(secure_metastore: Metastore, tmp_path: Path) -> Options:
    secure_metastore.ask("protection", "auth,auth-int,auth-conf")
    return {
        "metastore": "hive",
        "uri": f"thrift://LocalHost:{secure_metastore.port}",
        "warehouse": str(tmp_path),
        "lock.enabled": "true",
        "hive.metastore.sasl.enabled": "true",
        "hive.metastore.kerberos.principal": f"hive/_HOST@{REALM}",
        "hive.metastore.connect.retries": "1",
    }


@pytest.mark.parametrize("protection", ["auth", "auth-int", "auth-conf"])
def test_a_keytab_opens_the_metastore(
    kdc: Kdc, secure_metastore: Metastore, secure_hive: Options, tmp_path: Path, protection: str
) -> None:
    secure_metastore.ask("protection", protection)
    catalog = Catalog(Runtime({"threads": "0"}), secure_hive | kdc.login_options("alice"))
    # Its record is longer than what SASL's peers say they take at once.
    table = create(catalog, options={f"note{number}": "x" * 1000 for number in range(100)})
    write(table, [(1, "a")])
    assert read(catalog.load_table("db", "t")) == [(1, "a")]
    assert secure_metastore.ask("table", "db", "t")[0]["owner"] == "alice"
    catalog.drop_database("db", cascade=True)
    assert not (tmp_path / "tickets").exists()


def test_the_ticket_cache_opens_it_too(kdc: Kdc, secure_hive: Options, tmp_path: Path) -> None:
    catalog = Catalog(Runtime(), secure_hive)
    with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*No Kerberos credentials"):
        catalog.list_databases()
    assert kdc.log_in("bob", tmp_path / "tickets")
    assert catalog.list_databases() == ["default"]


def test_what_the_metastore_or_we_refuse(
    kdc: Kdc, secure_metastore: Metastore, secure_hive: Options
) -> None:
    secure_metastore.ask("protection", "auth")
    keytab, server = "security.kerberos.login.keytab", "hive.metastore.kerberos.principal"
    refusals = {
        "PERMISSION_DENIED.*no protection": {"hadoop.hadoop.rpc.protection": "Privacy"},
        "PERMISSION_DENIED.*Kerberos": {keytab: kdc.keytab("bob")},
        "PERMISSION_DENIED.*not found in Kerberos": {server: "nobody/_HOST"},
        "PERMISSION_DENIED.*refused": {server: "hdfs/_HOST"},
        "INVALID_ARGUMENT.*keytab": {keytab: "/no/such/file"},
        "UNAVAILABLE.*without Kerberos": {"hive.metastore.sasl.enabled": "false"},
    }
    for error, more in refusals.items():
        with pytest.raises(PaimonError, match=error):
            Catalog(Runtime(), secure_hive | kdc.login_options("alice") | more).list_databases()


def test_a_metastore_without_kerberos_gets_no_call(
    kdc: Kdc, secure_hive: Options, metastore: Metastore
) -> None:
    options = secure_hive | kdc.login_options("alice") | {"uri": f"localhost:{metastore.port}"}
    options["hive.metastore.client.socket.timeout"] = "2"
    with pytest.raises(PaimonError, match="not use Kerberos"):
        Catalog(Runtime(), options).list_databases()


@pytest.fixture
def site(secure_cluster: Cluster) -> Options:
    return {"hadoop-conf-dir": str(secure_cluster.site)}


def test_hdfs_knows_each_caller(
    kdc: Kdc, secure_cluster: Cluster, site: Options, tmp_path: Path
) -> None:
    lake = Lake(site | kdc.login_options("alice"), "hdfs://lake")
    lake.create().write([batch(range(300), value_size=10_000)])
    assert secure_cluster.ask("owner", lake.location) == ["alice"]
    secure_cluster.ask("mode", f"{lake.location}/bucket-0", "700")

    cache = {"local-cache.enabled": "true", "local-cache.dir": str(tmp_path / "cache")}
    runtime = Runtime({"threads": "0"} | cache)
    with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*No Kerberos credentials"):
        Table.open(runtime, lake.location, site)
    assert kdc.log_in("alice", tmp_path / "tickets")
    assert keys(Table.open(runtime, lake.location, site)) == list(range(300))
    assert kdc.log_in("bob", tmp_path / "tickets")
    of_bob = Table.open(runtime, lake.location, site)
    assert code_of(lambda: keys(of_bob)) == Code.PERMISSION_DENIED
    with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
        Table.open(runtime, f"hdfs://{secure_cluster.addresses[0]}/t")


def test_a_delegation_token_stands_in_for_tickets(
    kdc: Kdc,
    secure_cluster: Cluster,
    site: Options,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    secure_cluster.ask("token", tmp_path / "tokens")
    monkeypatch.setenv("HADOOP_TOKEN_FILE_LOCATION", str(tmp_path / "tokens"))
    lake = Lake(site, "hdfs://lake")
    lake.create().write([batch([1])])
    assert keys(lake.cold()) == [1] and secure_cluster.ask("owner", lake.location) == ["hdfs"]


def test_tickets_go_to_no_name_node_that_only_a_table_names(kdc: Kdc, site: Options) -> None:
    with socket.create_server(("127.0.0.1", 0)) as other:
        elsewhere = f"127.0.0.1:{other.getsockname()[1]}"
        stored = {"data-file.external-paths": f"hdfs://{elsewhere}/data"}
        stored["data-file.external-paths.strategy"] = "round-robin"
        stored["hadoop.dfs.namenode.rpc-address.mine"] = elsewhere
        stored["warehouse"] = f"hdfs://{elsewhere}/"
        table = Lake(site | kdc.login_options("alice"), "hdfs://lake").create(stored)
        with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*tickets go only"):
            table.write([batch([1])])
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_secure_metastore_lists_tables_on_a_secure_hdfs(
    kdc: Kdc, secure_hive: Options, secure_cluster: Cluster, site: Options
) -> None:
    # Without a scheme, it lies on Hadoop's default file system.
    more = {"warehouse": "/hive", "location-in-properties": "true"}
    catalog = Catalog(Runtime(), secure_hive | site | more | kdc.login_options("bob"))
    catalog.create_database("db")
    assert secure_cluster.ask("owner", "/hive/db.db") == ["bob"]
    write(create(catalog), [(1, "a")])
    assert read(catalog.load_table("db", "t")) == [(1, "a")]
    catalog.drop_database("db", cascade=True)
