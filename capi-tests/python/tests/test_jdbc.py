"""The catalogs that need no server: the file system's, and JDBC on SQLite."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from catalogs.jdbc_suite import JdbcSuite, Options, Sql
from catalogs.steps import create, read
from catalogs.suite import Suite, open_catalog
from libpaimon import Catalog, PaimonError, Runtime, Scope


class TestCatalogs(Suite):
    @pytest.fixture(params=["filesystem", "sqlite", "sqlite with locks"])
    def catalog(self, request: pytest.FixtureRequest, sqlite: Options, tmp_path: Path) -> Catalog:
        return open_catalog(sqlite if "sqlite" in request.param else {}, request.param, tmp_path)


class TestSqlite(JdbcSuite):
    @pytest.fixture
    def jdbc(self, sqlite: Options) -> Options:
        return sqlite

    @pytest.fixture
    def sql(self, tmp_path: Path) -> Sql:
        def run(text: str) -> list[Any]:
            with closing(sqlite3.connect(tmp_path / "catalog.sqlite")) as database, database:
                return database.execute(text).fetchall()

        return run

    def test_a_rename_that_the_database_refuses_is_undone(self, jdbc: Options, sql: Sql) -> None:
        catalog = Catalog(Runtime(), jdbc)
        create(catalog)
        reader = Catalog(Runtime(), jdbc | {"uri": jdbc["uri"] + "?mode=ro"})
        with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
            reader.rename_table(("db", "t"), ("db", "u"))
        with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
            create(reader, "v")
        assert [path.name for path in Path(jdbc["warehouse"], "db.db").iterdir()] == ["t"]
        assert read(reader.load_table("db", "t")) == []


def test_spellings_of_a_file(
    sqlite: Options, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    escaped = "gr%C3%B6%C3%9Fe%20%231%2541"
    places = ["größe #1%41", f"{tmp_path}/größe #1%41?busy_timeout=500", f"file:{escaped}"]
    places += [f"file:{tmp_path}/{escaped}?mode=rw", f"file://{tmp_path}/{escaped}"]
    catalogs = [Catalog(Runtime(), sqlite | {"uri": f" JDBC:SQLite:{place}"}) for place in places]
    monkeypatch.chdir("/")
    catalogs[0].create_database("db")
    assert [catalog.list_databases() for catalog in catalogs] == [["db"]] * len(places)
    assert [path.name for path in tmp_path.iterdir()] == ["größe #1%41"]


HOLDER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("BEGIN EXCLUSIVE")
print(flush=True)
sys.stdin.read()
"""


def test_a_busy_file_is_waited_for(sqlite: Options, tmp_path: Path) -> None:
    catalog = Catalog(Runtime(), sqlite)
    command = [sys.executable, "-c", HOLDER, str(tmp_path / "catalog.sqlite")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout and holder.stdout.readline()
        with pytest.raises(PaimonError, match="DEADLINE_EXCEEDED"):
            Scope(timeout_millis=100).over(catalog).list_databases()
        with pytest.raises(PaimonError, match=r"UNAVAILABLE.*locked"):
            Catalog(Runtime(), sqlite | {"jdbc.busy_timeout": "50"}).list_databases()
    assert catalog.list_databases() == []


@pytest.mark.parametrize(
    "uri, error",
    [
        ("", "INVALID_ARGUMENT.*jdbc:sqlite:file"),
        ("postgresql://me:hush@localhost/db?password=hush", "INVALID_ARGUMENT.*jdbc:sqlite:file"),
        ("jdbc:mysql://localhost/db?password=hush", "UNSUPPORTED.*'mysql'"),
        ("jdbc:sqlite::memory:", "UNSUPPORTED.*not in a file"),
        ("jdbc:sqlite:/no/such/directory/file?password=hush", "INVALID_ARGUMENT.*/no/such"),
        (f"jdbc:sqlite:{__file__}?mode=ro", "CORRUPT.*not a database"),
        ("jdbc:postgresql://me:hush@localhost/db", "INVALID_ARGUMENT.*jdbc.user"),
        ("jdbc:postgresql:db?sslmode=never&password=hush", "INVALID_ARGUMENT.*verify-full"),
        ("jdbc:postgresql:db?sslCert=/a.crt", "UNSUPPORTED.*sslcert"),
    ],
    ids=range(9),
)
def test_refused_addresses(sqlite: Options, uri: str, error: str) -> None:
    with pytest.raises(PaimonError, match=error) as raised:
        Catalog(Runtime(), sqlite | {"uri": uri}).list_databases()
    assert "hush" not in str(raised.value)


def test_the_catalogs_options_show_no_password(sqlite: Options) -> None:
    more = {"uri": sqlite["uri"] + "?password=hush", "jdbc.password": "hush"}
    catalog = Catalog(Runtime(), sqlite | more | {"catalog-options-table.enabled": "true"})
    listed = read(catalog.load_table("sys", "catalog_options"))
    assert ("uri", sqlite["uri"]) in listed and "hush" not in str(listed)
