"""The fixtures of the tests against a Hive metastore."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from catalogs.hive import Metastore, Relay, jars
from consumer import TOOLS
from libpaimon import Catalog, Runtime
from peers import Java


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
def java_with_hive(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Java]:
    paimon = os.environ.get("PAIMON_JAVA_CLASS_PATH") or next((TOOLS / "java").glob("paimon*.jar"))
    peer = Java(f"{paimon}:{jars()}", tmp_path_factory.mktemp("java"))
    yield peer
    peer.close()
