"""The suite of all catalogs on those that need a server, and DuckDB on top of them."""

from pathlib import Path

import pytest

from catalogs.steps import create, read, write
from catalogs.suite import Suite, open_catalog
from duck import Database, attach, rows
from libpaimon import Catalog, Runtime
from sql import quoted
from stores.mock import MockStore
from stores.server import Server


class TestCatalogs(Suite):
    @pytest.fixture(params=["hive", "hive with locks", "postgresql", "postgresql with locks"])
    def catalog(self, request: pytest.FixtureRequest, tmp_path: Path) -> Catalog:
        options = request.getfixturevalue(request.param.split()[0])
        return open_catalog(options, request.param, tmp_path)


@pytest.mark.parametrize("kind", ["hive", "sqlite", "postgresql", "hdfs"])
def test_duckdb_attaches_it(database: Database, request: pytest.FixtureRequest, kind: str) -> None:
    options = request.getfixturevalue(kind) | {"lock.enabled": str(kind != "hdfs")}
    catalog = Catalog(Runtime(), options)
    write(create(catalog, options={"primary-key": "k"}), [(1, "a"), (2, "b")])
    warehouse = options.pop("warehouse")
    attach(database, warehouse, *(f'"{key}" {quoted(text)}' for key, text in options.items()))
    database.execute("""
        INSERT INTO t VALUES (3, 'c'); DELETE FROM t WHERE k = 1;
        CREATE TABLE Copied AS SELECT * FROM t; ALTER TABLE copied ADD COLUMN n INT;
        ALTER TABLE COPIED RENAME TO moved; DROP TABLE t;
        BEGIN; CREATE TABLE undone (k INT); ROLLBACK""")
    expected = [(2, "b", None), (3, "c", None)]
    assert rows(database, "FROM moved") == read(catalog.load_table("db", "moved")) == expected
    assert rows(database, "SHOW TABLES") == [("moved",)] and catalog.list_tables("db") == ["moved"]


def test_duckdb_finds_the_secrets_of_the_server_and_of_the_warehouse(
    database: Database, postgresql: dict[str, str]
) -> None:
    uri = quoted(postgresql["uri"])
    login = {key: value for key, value in postgresql.items() if key.startswith("jdbc.")}
    with Server(MockStore("s3")) as store:
        database.execute(f"""
            CREATE SECRET server (TYPE paimon, OPTIONS MAP {login}, SCOPE {uri});
            CREATE SECRET (TYPE paimon, KEY_ID 'made', SECRET 'up', ENDPOINT '{store.url}')""")
        attach(database, "s3://lake/w", "metastore 'jdbc'", f"uri {uri}")
        database.execute("CREATE TABLE t AS FROM range(2)")
        assert rows(database, "FROM t") == [(0,), (1,)]
