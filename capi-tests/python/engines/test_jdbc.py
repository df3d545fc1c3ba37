"""The JDBC catalog on a real PostgreSQL, and beside Java's JdbcCatalog."""

import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from catalogs.jdbc_suite import HELD_BY_JAVA, JdbcSuite, Options, Sql
from catalogs.postgres import PASSWORD, Postgres
from catalogs.races import LOCKED, lost_in_a_race
from catalogs.steps import COLUMNS, create, read, write
from consumer import ROOT
from libpaimon import Branches, Catalog, PaimonError, Runtime, SchemaChanges, Scope
from peers import Java

OTHER_SESSIONS = (
    "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


@pytest.fixture
def sql(postgres: Postgres, postgresql: Options) -> Sql:
    return partial(postgres.execute, postgresql["uri"].rsplit("/", 1)[1])


class TestPostgres(JdbcSuite):
    @pytest.fixture
    def jdbc(self, postgresql: Options) -> Options:
        return postgresql


@pytest.fixture
def locking_java(java_with_catalogs: Java) -> Java:
    if java_with_catalogs.is_0_9:
        pytest.skip("Java 0.9 has no lock in PostgreSQL; set PAIMON_JAVA_CLASS_PATH")
    return java_with_catalogs


@pytest.fixture(params=["sqlite", "postgresql"])
def shared(request: pytest.FixtureRequest, java_with_catalogs: Java) -> Options:
    """With its lock, Java never ends one read of an SQLite file, and so shuts out all writers."""
    locks = request.param == "postgresql" and not java_with_catalogs.is_0_9
    return dict(request.getfixturevalue(request.param) | (LOCKED if locks else {}))


@pytest.mark.parametrize("first", ["java", "ours"])
def test_java_and_we_list_alter_read_and_write_each_others_tables(
    java_with_catalogs: Java, shared: Options, path: Path, first: str
) -> None:
    if java_with_catalogs.is_0_9 and first == "ours" and shared["uri"].startswith("jdbc:sqlite"):
        pytest.skip("Java 0.9 never ends its first read of an SQLite catalog that exists")
    java, catalog = java_with_catalogs.through(shared), Catalog(Runtime(), shared)
    options = {"primary-key": "k", "bucket": "1"}
    if first == "java":
        java.create(path, COLUMNS, options=options)
    else:
        create(catalog, options=options)
    assert catalog.list_tables("db") == java.call("list_tables", path) == ["t"]
    java.write(path, [(1, "a")])
    catalog.alter_table("db", "t", SchemaChanges().add_column("n", "INT"))
    java.alter(path, ("add_column", "s", "STRING"))
    write(catalog.load_table("db", "t"), [(2, "b", 2, "x")])
    catalog.rename_table(("db", "t"), ("db", "moved"))
    rows = [(1, "a", None, None), (2, "b", 2, "x")]
    assert java.read(path.with_name("moved")) == read(catalog.load_table("db", "moved")) == rows
    java.call("drop", path.with_name("moved"))
    assert catalog.list_tables("db") == []


def test_the_tables_and_rows_are_those_that_java_writes(
    locking_java: Java, postgres: Postgres, tmp_path: Path
) -> None:
    options = {"primary-key": "k,p", "partition": "p", "bucket": "2"}
    tables = ["paimon_tables", "paimon_database_properties", "paimon_distributed_locks"]
    tables.append("paimon_table_properties")
    queries = [f"TABLE {table}" for table in tables]
    queries.append(f"SELECT indexdef FROM pg_indexes WHERE tablename IN {tuple(tables)}")
    queries.append(f"""SELECT table_name, column_name, ordinal_position, data_type, is_nullable,
        character_maximum_length, column_default FROM information_schema.columns
        WHERE table_name IN {tuple(tables)}""")
    found = []
    for writer in ("java", "ours"):
        catalog = {"metastore": "jdbc", "warehouse": f"{tmp_path}/{writer}"} | LOCKED
        catalog |= postgres.new_database()
        if writer == "java":
            locking_java.through(catalog).create(Path("db.db/t"), COLUMNS, options=options)
        else:
            create(Catalog(Runtime(), catalog), options=options)
        run = partial(postgres.execute, catalog["uri"].rsplit("/", 1)[1])
        rows = (str(row).replace(f"/{writer}/", "/") for query in queries for row in run(query))
        found.append(sorted(rows))
    assert found[0] == found[1] and len(found[0]) > 10


def test_racing_java_loses_no_commit_where_rename_overwrites(
    locking_java: Java, postgresql: Options, path: Path
) -> None:
    assert lost_in_a_race(locking_java, postgresql, path, rounds=100) == []


def test_without_our_lock_that_race_loses_commits(
    locking_java: Java, postgresql: Options, path: Path
) -> None:
    lost = lost_in_a_race(locking_java, postgresql, path, rounds=100, we_lock=False)
    assert {writer for _, writer in lost} == {"ours"}


def test_a_lock_from_a_time_zone_to_the_west_has_not_expired(postgresql: Options, sql: Sql) -> None:
    table = create(Catalog(Runtime(), postgresql | LOCKED | {"lock-acquire-timeout": "100 ms"}))
    sql(f"SET TimeZone = 'America/Los_Angeles'; {HELD_BY_JAVA}")
    with pytest.raises(PaimonError, match="lock-acquire-timeout"):
        write(table, [(1, "a")])


COMMITTER = """
import ast, sys
from catalogs.steps import write
from libpaimon import Catalog, Runtime
write(Catalog(Runtime(), ast.literal_eval(sys.argv[1])).load_table("db", "t", "dev"), [(1, "a")])
"""


@pytest.mark.parametrize("end", ["killed", "disconnected"])
def test_a_lock_goes_with_its_holders_connection(postgresql: Options, sql: Sql, end: str) -> None:
    catalog = Catalog(Runtime(), postgresql | LOCKED | {"lock-acquire-timeout": "1 s"})
    table = create(catalog)
    Branches(table).create("dev")
    # It holds the table's lock while it waits for that of the branch.
    sql(HELD_BY_JAVA.replace("db.t", "db.t$branch_dev"))
    command = [sys.executable, "-c", COMMITTER, str(postgresql | LOCKED)]
    holding = f"{OTHER_SESSIONS} AND backend_xid IS NOT NULL AND now() - xact_start > '0.5 s'"
    with subprocess.Popen(command, cwd=ROOT / "capi-tests" / "python") as holder:
        while not sql(f"SELECT 1 {holding}"):
            assert holder.poll() is None
            time.sleep(0.05)
        with pytest.raises(PaimonError, match="lock-acquire-timeout"):
            write(table, [(2, "early")])
        if end == "killed":
            holder.kill()
        else:
            sql(f"SELECT pg_terminate_backend(pid) {holding}")
        write(table, [(3, "late")])
        sql("DELETE FROM paimon_distributed_locks")
    assert read(table) == [(3, "late")]
    assert read(catalog.load_table("db", "t", "dev")) == ([] if end == "killed" else [(1, "a")])


def test_connections_that_the_server_closed_are_replaced(postgresql: Options, sql: Sql) -> None:
    for threads in ("0", "2"):
        catalog = Catalog(Runtime({"threads": threads}), postgresql)
        catalog.list_databases()
        assert sql(f"SELECT pg_terminate_backend(pid, 5000) {OTHER_SESSIONS}")
        catalog.create_database(f"db{threads}")
    assert catalog.list_databases() == ["db0", "db2"]


def test_a_stopped_change_is_undone(postgresql: Options, sql: Sql, tmp_path: Path) -> None:
    catalog = Catalog(Runtime({"threads": "0"}), postgresql)
    catalog.create_database("db")
    sql("""CREATE FUNCTION slow() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(2); RETURN NEW; END'
           LANGUAGE plpgsql;
           CREATE TRIGGER slow AFTER INSERT ON paimon_tables EXECUTE FUNCTION slow()""")
    with pytest.raises(PaimonError, match="DEADLINE_EXCEEDED"):
        create(Scope(timeout_millis=1000).over(catalog))
    sql("DROP TRIGGER slow ON paimon_tables")
    assert catalog.list_tables("db") == [] and not (tmp_path / "db.db" / "t").exists()
    assert read(create(catalog)) == []


def test_tls(postgres: Postgres, postgresql: Options) -> None:
    def connect(host: str, user: str, query: str) -> None:
        uri = f"{postgresql['uri'].replace('127.0.0.1', host)}?user={user}&{query}"
        Catalog(Runtime(), postgresql | {"uri": uri}).list_databases()

    ours, other = (f"sslrootcert={it}" for it in (postgres.certificate, postgres.other_certificate))
    connect("127.0.0.1", "plain", "sslmode=disable")
    for query in ("", "sslmode=require&channelBinding=require", f"sslmode=verify-ca&{ours}"):
        connect("127.0.0.1", "guarded", query)
    connect("localhost", "guarded", f"sslmode=verify-full&{ours}")
    untrusted = [("127.0.0.1", ours), ("127.0.0.1", f"ssl=true&{ours}"), ("localhost", "ssl=true")]
    for mode in ("require", "verify-ca", "verify-full"):
        untrusted.append(("localhost", f"sslmode={mode}&{other}"))
    for host, query in untrusted:
        with pytest.raises(PaimonError, match=r"IO.*invalid peer certificate"):
            connect(host, "guarded", query)
    with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
        connect("127.0.0.1", "guarded", "sslmode=disable")


def test_logins_schemas_and_several_hosts(postgresql: Options, sql: Sql) -> None:
    with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*password") as raised:
        Catalog(Runtime(), postgresql | {"jdbc.password": "guessed"}).list_databases()
    assert "guessed" not in str(raised.value)
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*does not exist"):
        Catalog(Runtime(), postgresql | {"uri": postgresql["uri"] + "x"}).list_databases()

    sql('CREATE SCHEMA "my lake"')
    in_schema = postgresql | {"jdbc.currentSchema": '"my lake"'}
    create(Catalog(Runtime(), in_schema))
    sql(f"""CREATE USER reader PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA "my lake" TO reader;
            GRANT SELECT ON ALL TABLES IN SCHEMA "my lake" TO reader""")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = postgresql["uri"].replace("//", f"//127.0.0.1:{closed.getsockname()[1]},")
        uri += "?user=reader&password=hush+%26+100%25"
        reader = Catalog(Runtime(), in_schema | {"uri": uri, "jdbc.password": "overruled"})
        assert reader.list_tables("db") == ["t"]
        with pytest.raises(PaimonError, match="PERMISSION_DENIED"):
            reader.drop_table("db", "t")
        assert read(reader.load_table("db", "t")) == []


def test_a_silent_server(postgresql: Options) -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"jdbc:postgresql://127.0.0.1:{silent.getsockname()[1]}/db?connectTimeout=1"
        catalog = Catalog(Runtime({"threads": "0"}), postgresql | {"uri": uri})
        with pytest.raises(PaimonError, match="DEADLINE_EXCEEDED"):
            Scope(timeout_millis=50).over(catalog).list_databases()
        with pytest.raises(PaimonError, match=r"UNAVAILABLE.*no answer"):
            catalog.list_databases()
