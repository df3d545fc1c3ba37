"""The fixtures of the tests against a Hive metastore, PostgreSQL, HDFS and a KDC."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import pytest

from catalogs.hive import Metastore, Relay, jars
from catalogs.postgres import Postgres
from consumer import TOOLS
from libpaimon import Catalog, Runtime
from peers import Java
from stores.hdfs import Cluster
from stores.kdc import Kdc


@pytest.fixture(scope="session")
def running_metastore(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Metastore]:
    server = Metastore(tmp_path_factory.mktemp("metastore"))
    yield server
    server.close()


@pytest.fixture
def metastore(running_metastore: Metastore) -> Iterator[Metastore]:
    """Has only the database `default`. A test must leave no lock behind."""
    yield running_metastore
    running_metastore.ask("set", "hive.txn.timeout", "300s")
    locks = running_metastore.ask("locks")
    for lock in locks:
        running_metastore.ask("unlock", lock["lockid"])
    catalog = Catalog(Runtime(), {"metastore": "hive", "uri": running_metastore.uri})
    for name in set(catalog.list_databases()) - {"default"}:
        catalog.drop_database(name, cascade=True)
    assert locks == []


@pytest.fixture
def hive(metastore: Metastore, tmp_path: Path) -> dict[str, str]:
    """The options of a catalog."""
    return {"metastore": "hive", "uri": metastore.uri, "warehouse": str(tmp_path)}


@pytest.fixture
def relay(metastore: Metastore) -> Iterator[Relay]:
    relay = Relay(metastore.port)
    yield relay
    relay.close()


@pytest.fixture(scope="session")
def java_with_catalogs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Java]:
    """It has Hive and Debian's JDBC drivers, and is in another time zone than PostgreSQL."""
    paimon = os.environ.get("PAIMON_JAVA_CLASS_PATH") or next((TOOLS / "java").glob("paimon*.jar"))
    drivers = "/usr/share/java/postgresql.jar:/usr/share/java/sqlite-jdbc.jar"
    peer = Java(f"{paimon}:{jars()}:{drivers}", tmp_path_factory.mktemp("java"), "Asia/Tokyo")
    yield peer
    peer.close()


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def postgresql(postgres: Postgres, tmp_path: Path) -> dict[str, str]:
    """The options of a catalog in a new database."""
    return {"metastore": "jdbc", "warehouse": str(tmp_path)} | postgres.new_database()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    server = Cluster(tmp_path_factory.mktemp("hdfs"))
    yield server
    server.close()


@pytest.fixture
def hdfs(cluster: Cluster) -> dict[str, str]:
    """The options of a catalog in a new directory."""
    return {"warehouse": f"hdfs://lake/{uuid.uuid4()}", "hadoop-conf-dir": str(cluster.site)}


@pytest.fixture(scope="session")
def running_kdc(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kdc]:
    server = Kdc(tmp_path_factory.mktemp("kdc"))
    yield server
    server.close()


@pytest.fixture
def kdc(running_kdc: Kdc, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Kdc:
    """The process's ticket cache is `tmp_path / "tickets"`, and is empty."""
    monkeypatch.setenv("KRB5_CONFIG", str(running_kdc.settings))
    monkeypatch.setenv("KRB5CCNAME", str(tmp_path / "tickets"))
    return running_kdc
