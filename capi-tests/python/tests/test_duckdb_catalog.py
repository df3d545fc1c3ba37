"""An attached warehouse: its names, history, definitions and secrets."""

import datetime
import json
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from catalogs.rest import Rest
from duck import Database, another, attach, rows, value
from peers import Java, Ours, stored
from sql import connect, quoted
from stores.server import Server


def test_javas_tables_have_their_names_in_any_letter_case(
    database: Database, java: Java, tmp_path: Path
) -> None:
    path = tmp_path / "Shop 湖.db" / "Orders"
    java.create(path, {"Id": "INT", "item": "STRING NOT NULL"}, ["Id"], options={"bucket": "1"})
    java.write(path, [(1, "tea")])
    database.execute(f"ATTACH {quoted(f'{tmp_path}/')} AS lake (TYPE paimon)")
    assert rows(database, 'SELECT id, ITEM FROM LAKE."shop 湖".orders') == [(1, "tea")]
    assert rows(database, 'SELECT snapshot_id FROM lake."SHOP 湖".orders$SNAPSHOTS') == [(1,)]
    assert rows(database, "SELECT table_name FROM lake.sys.tables") == [("Orders",)]
    listed = "SELECT database, schema, name, column_names FROM (SHOW ALL TABLES)"
    assert rows(database, listed) == [("lake", "Shop 湖", "Orders", ["Id", "item"])]
    described = 'SELECT column_name, "null", key FROM (DESCRIBE lake."Shop 湖".Orders)'
    assert rows(database, described) == [("Id", "NO", "PRI"), ("item", "NO", None)]
    with pytest.raises(duckdb.CatalogException, match=r'(?s)order does not exist.*"Orders"'):
        database.execute('FROM lake."Shop 湖"."order"')

    java.create(path.with_name("ORDERS"), {"k": "INT"})
    assert rows(database, 'FROM lake."Shop 湖".ORDERS') == []
    with pytest.raises(duckdb.CatalogException, match="may mean ORDERS or Orders"):
        database.execute('FROM lake."Shop 湖".orders')


def test_the_default_schema_comes_with_its_first_table(database: Database, tmp_path: Path) -> None:
    database.execute(f"ATTACH {quoted(tmp_path / 'new')} AS lake (TYPE paimon); USE lake")
    assert rows(database, "SHOW TABLES") == []
    assert value(database, "CREATE TABLE t AS SELECT 42 AS k") == 1
    assert rows(database, "FROM lake.t") == rows(database, 'FROM lake."default".t') == [(42,)]
    assert (tmp_path / "new" / "default.db" / "t").is_dir()
    (tmp_path / "rows.csv").write_text("k\n7\n")
    assert rows(database, f"FROM {quoted(tmp_path / 'rows.csv')}") == [(7,)]


def test_at_gives_the_rows_and_columns_of_the_time(attached: Database, path: Path) -> None:
    attached.execute("""
        CREATE TABLE t AS SELECT 1 AS k; CALL paimon_create_tag('t', 'first');
        ALTER TABLE t ADD COLUMN v VARCHAR; INSERT INTO t VALUES (2, 'two')""")
    first = stored.snapshot(path, 1)["timeMillis"]
    assert first < stored.snapshot(path, 2)["timeMillis"]
    moment = f"make_timestamptz({first}000)"
    for at in ("VERSION => 1", "VERSION => 'first'", f"TIMESTAMP => {moment}"):
        assert rows(attached, f"FROM t AT ({at})") == [(1,)]
    assert rows(attached, f"FROM t AT (TIMESTAMP => {moment}::TIMESTAMP)") == [(1,)]
    assert rows(attached, "SELECT k FROM t EXCEPT FROM t AT (VERSION => 1)") == [(2,)]
    assert value(attached, "SELECT count(*) FROM t$files AT (VERSION => 1)") == 1
    for missing in ("9", "'other'"):
        with pytest.raises(duckdb.IOException, match="NOT_FOUND"):
            rows(attached, f"FROM t AT (VERSION => {missing})")


def test_a_transaction_reads_each_table_at_one_snapshot(attached: Database) -> None:
    attached.execute("CREATE TABLE t AS SELECT 1 AS k; CREATE TABLE empty (k INTEGER)")
    attached.execute("PREPARE counted AS SELECT count(*) FROM t")
    attached.execute("BEGIN; FROM t; FROM empty").fetchall()
    another(attached).execute("""
        INSERT INTO t VALUES (2); INSERT INTO empty VALUES (2); ALTER TABLE t ADD v INTEGER""")
    assert rows(attached, "FROM T WHERE k > 0") == [(1,)]
    assert value(attached, "EXECUTE counted") == 1
    assert rows(attached, "FROM empty") == []
    with pytest.raises(duckdb.TransactionException, match="altered or replaced"):
        attached.execute("INSERT INTO t VALUES (3)")
    attached.execute("ROLLBACK")
    assert rows(attached, "FROM t") == [(1, None), (2, None)]
    assert value(attached, "EXECUTE counted") == 2


def test_java_reads_every_type(attached: Database, java: Java, path: Path) -> None:
    noon, name = datetime.datetime(1969, 7, 20, 12, 0, 1, 250000), uuid.UUID(int=7)
    columns = [
        ("true", "BOOLEAN", True),
        ("-8::TINYINT", "TINYINT", -8),
        ("255::UTINYINT", "SMALLINT", 255),
        ("4294967295::UINTEGER", "BIGINT", 2**32 - 1),
        ("18446744073709551615::UBIGINT", "DECIMAL(20, 0)", 2**64 - 1),
        ("sum(5)", "DECIMAL(38, 0)", 5),
        ("1.5::FLOAT", "FLOAT", 1.5),
        ("-1.25::DECIMAL(4, 2)", "DECIMAL(4, 2)", Decimal("-1.25")),
        ("'longer than twelve bytes: 湖'", "STRING", "longer than twelve bytes: 湖"),
        (f"'{name}'::UUID", "STRING", str(name)),
        ("'b'::ENUM('a', 'b')", "STRING", "b"),
        ("'[1]'::JSON", "STRING", "[1]"),
        (r"'\x00\xFF'::BLOB", "BYTES", b"\x00\xff"),
        (f"'{noon}'::DATE", "DATE", noon.date()),
        (f"'{noon}'::TIME", "TIME(3)", noon.time()),
        (f"'{noon}'::TIMESTAMP", "TIMESTAMP(6)", noon),
        (f"'{noon}'::TIMESTAMP_MS", "TIMESTAMP(3)", noon),
        (
            f"'{noon}+00'::TIMESTAMPTZ",
            "TIMESTAMP(6) WITH LOCAL TIME ZONE",
            noon.replace(tzinfo=datetime.UTC),
        ),
        ("NULL", "INT", None),
        ("[1, NULL]", "ARRAY", [1, None]),
        ("[1, 2]::INTEGER[2]", "ARRAY", [1, 2]),
        ("MAP {'a': 1}", "MAP", [("a", 1)]),
        ("{'x `y': 1}", "ROW", {"x `y": 1}),
    ]
    listed = ", ".join(f"{text} AS c{i}" for i, (text, _, _) in enumerate(columns))
    attached.execute(f"SET arrow_lossless_conversion = true; CREATE TABLE t AS SELECT {listed}")
    attached.execute("INSERT INTO t FROM t")
    types = [field["type"] for field in stored.schema(path)["fields"]]
    assert [one if isinstance(one, str) else one["type"] for one in types] == [
        stored_type for _, stored_type, _ in columns
    ]
    assert java.read(path) == [tuple(expected for _, _, expected in columns)] * 2


def test_a_definition_is_stored_in_paimons_terms(attached: Database, path: Path) -> None:
    attached.execute("""
        CREATE TABLE t (Id BIGINT, Day DATE, note VARCHAR NOT NULL DEFAULT '''a"b''',
                        n DECIMAL(5, 2) DEFAULT 1 + 0.5, PRIMARY KEY (day, id))
        PARTITIONED BY (DAY) WITH (bucket = 2, 'write-only' = true, file.format = 'orc');
        COMMENT ON TABLE t IS 'Orders'; COMMENT ON COLUMN t.NOTE IS 'Free text';
        INSERT INTO t (id, day) VALUES (1, '2030-01-02')""")
    schema = stored.schema(path)
    assert (schema["primaryKeys"], schema["partitionKeys"]) == (["Day", "Id"], ["Day"])
    assert schema["options"] == {"bucket": "2", "write-only": "true", "file.format": "orc"}
    assert schema["comment"] == value(attached, "SELECT comment FROM duckdb_tables()") == "Orders"
    comments = "SELECT column_name, comment FROM duckdb_columns() WHERE comment IS NOT NULL"
    assert rows(attached, comments) == [("note", "Free text")]
    assert rows(attached, "SELECT note, n FROM t") == [("'a\"b'", Decimal("1.50"))]


def test_alter_changes_the_schema_and_no_file(attached: Database, java: Java, path: Path) -> None:
    attached.execute("""
        CREATE TABLE u (k INTEGER NOT NULL, old VARCHAR, gone INTEGER, s STRUCT(a INTEGER, b DATE));
        INSERT INTO u VALUES (1, 'x', 2, {a: 3, b: NULL});
        ALTER TABLE U RENAME TO t;
        ALTER TABLE t ALTER K TYPE BIGINT;
        ALTER TABLE t RENAME OLD TO new;
        ALTER TABLE t DROP COLUMN IF EXISTS never;
        ALTER TABLE t ADD COLUMN IF NOT EXISTS NEW INTEGER;
        BEGIN;
        ALTER TABLE t DROP gone;
        ALTER TABLE t ADD added INTEGER;
        ALTER TABLE t ALTER added SET DEFAULT 9;
        ALTER TABLE t ADD s.c INTEGER;
        ALTER TABLE t RENAME S.A TO z;
        ALTER TABLE t DROP s.b;
        ALTER TABLE t SET ('target-file-size' = '1 MB', 'write-only' = true);
        ALTER TABLE t RESET ('write-only');
        COMMIT;
        INSERT INTO t (k) VALUES (5000000000)""")
    schema = stored.schema(path)
    assert (schema["id"], schema["options"]) == (3, {"target-file-size": "1 MB"})
    assert schema["fields"][0]["type"] == "BIGINT NOT NULL"
    expected = [(1, "x", {"z": 3, "c": None}, None), (5000000000, None, None, 9)]
    assert rows(attached, "FROM t") == expected
    if not java.is_0_9:  # It follows no change inside a ROW.
        assert java.read(path) == expected


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE TABLE T (k INTEGER)", "already exists"),
        ("CREATE OR REPLACE TABLE t AS FROM t", "cannot be replaced"),
        ("CREATE TABLE u (k INTERVAL)", "no type for INTERVAL"),
        ("CREATE TABLE u (k INTEGER UNIQUE)", "no UNIQUE"),
        ("CREATE TABLE u (k INTEGER CHECK (k > 0))", "CHECK"),
        ("CREATE TABLE u (k VARCHAR COLLATE nocase)", "collations"),
        ("CREATE TABLE u (k INTEGER, g AS (k + 1))", "generated"),
        ("CREATE TABLE u (k TIMESTAMP DEFAULT now())", "must be a constant"),
        ("CREATE TABLE u (k DATE DEFAULT current_date + 1)", "must be a constant"),
        ("CREATE TABLE u (k DATE) PARTITIONED BY (year(k))", "partitions by columns"),
        ("CREATE TABLE u (k DATE, v DATE) PARTITIONED BY (other)", "other"),
        ("CREATE TABLE u (k DATE) SORTED BY (k)", "clustering.columns"),
        ("CREATE TABLE u (k INTEGER) WITH (bucket = 'many')", "bucket"),
        ('CREATE TABLE "../u" (k INTEGER)', "INVALID_ARGUMENT"),
        (
            "CREATE TABLE u AS SELECT if(i < 99999, i, error('late')) FROM range(100000) r(i)",
            "late",
        ),
        ("CREATE VIEW v AS FROM t", "no views"),
        ("CREATE INDEX i ON t (k)", "file-index"),
        ("CREATE SCHEMA DB", "already exists"),
        ("DROP SCHEMA db", "INVALID_STATE"),
        ("DROP TABLE t$snapshots", "snapshots"),
        ("ALTER TABLE t ADD n INTEGER NOT NULL", "null"),
        ("ALTER TABLE t ADD n INTEGER DEFAULT 5", "SET DEFAULT"),
        ("ALTER TABLE t ADD n DOUBLE DEFAULT random()", "SET DEFAULT"),
        ("ALTER TABLE t ADD K INTEGER", "already"),
        ("ALTER TABLE t RENAME k TO V", "already"),
        ("ALTER TABLE t ALTER k TYPE TINYINT", "may not fit"),
        ("ALTER TABLE t ALTER k TYPE BIGINT USING k * 2", "USING"),
        ("ALTER TABLE t ADD PRIMARY KEY (k)", "when it is created"),
        ("ALTER TABLE t SET PARTITIONED BY (k)", "Paimon cannot"),
        ("INSERT INTO t VALUES (1, 1) RETURNING k", "RETURNING"),
        ("INSERT INTO t VALUES (1, 1), (NULL, 2)", "(?i)null"),
        ("INSERT INTO t$snapshots FROM t$snapshots", "UNSUPPORTED"),
        ("DELETE FROM t$files", "UNSUPPORTED"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_no_file(
    attached: Database, tmp_path: Path, statement: str, cause: str
) -> None:
    attached.execute(
        "CREATE TABLE t (k INTEGER NOT NULL, v INTEGER); INSERT INTO t VALUES (383, 1)"
    )
    before = set(tmp_path.rglob("*"))
    with pytest.raises(duckdb.Error, match=cause):
        attached.execute(statement)
    assert set(tmp_path.rglob("*")) == before
    assert rows(attached, "FROM t") == [(383, 1)]


def test_tables_and_schemas_are_dropped(attached: Database, tmp_path: Path) -> None:
    attached.execute("""
        CREATE TABLE t AS SELECT 1 AS k; CREATE TABLE IF NOT EXISTS t AS SELECT 2 AS k;
        CREATE SCHEMA other; CREATE TABLE other.t AS FROM t;
        BEGIN; DROP TABLE t; ROLLBACK; BEGIN; DROP SCHEMA other CASCADE; ROLLBACK""")
    assert rows(attached, "FROM t, other.t") == [(1, 1)]
    attached.execute("""
        DROP TABLE T; DROP TABLE IF EXISTS t; DROP SCHEMA Other CASCADE;
        DROP SCHEMA IF EXISTS other""")
    assert list(tmp_path.rglob("*")) == [tmp_path / "db.db"]


def test_a_table_that_does_not_load_is_listed_and_dropped(
    attached: Database, ours: Ours, path: Path
) -> None:
    ours.create(path, {"k": "INT"})
    schema = {**stored.schema(path), "options": {"type": "lance-table"}}
    (path / "schema" / "schema-0").write_text(json.dumps(schema))
    assert rows(attached, "SELECT table_name FROM duckdb_tables()") == [("t",)]
    for statement in ("FROM t", "INSERT INTO t VALUES (1)", "DELETE FROM t"):
        with pytest.raises(duckdb.NotImplementedException, match="lance"):
            attached.execute(statement)
    attached.execute("DROP TABLE t")
    assert not path.exists()


def test_duckdbs_restrictions_hold(attached: Database, tmp_path: Path) -> None:
    attached.execute("CREATE TABLE t AS SELECT 1 AS k")
    attached.execute(f"ATTACH {quoted(tmp_path)} AS sealed (TYPE paimon, READ_ONLY)")
    assert rows(attached, "FROM sealed.db.t") == [(1,)]
    for statement in ("DELETE FROM {}", "DROP TABLE {}", "CALL paimon_create_tag('{}', 'a')"):
        with pytest.raises(duckdb.InvalidInputException, match="read-only"):
            attached.execute(statement.format("sealed.db.t"))
    attached.execute("SET enable_external_access = false")
    for statement in ("FROM t", "CREATE SCHEMA s", f"ATTACH {quoted(tmp_path)} AS a (TYPE paimon)"):
        with pytest.raises(duckdb.PermissionException, match="enable_external_access"):
            attached.execute(statement)


def s3_secret(proxy: Server, key: str = "test", more: str = "") -> str:
    endpoint = proxy.url.removeprefix("http://")
    return f"""SECRET keys (TYPE paimon, KEY_ID '{key}key', SECRET '{key}secret', {more}
        ENDPOINT '{endpoint}', USE_SSL false, URL_STYLE 'path', REGION 'us-east-1')"""


def test_the_keys_of_a_store_come_from_a_secret(database: Database, proxy: Server) -> None:
    warehouse = f"s3://lake/{uuid.uuid4()}"
    database.execute(f"CREATE {s3_secret(proxy, 'wrong')}")
    with pytest.raises(duckdb.PermissionException):
        attach(database, warehouse)
    database.execute(f"CREATE OR REPLACE {s3_secret(proxy)}")
    attach(database, warehouse)
    database.execute("CREATE TABLE t AS FROM range(5) r(k); DELETE FROM t WHERE k % 2 = 1")
    assert rows(database, f"FROM paimon_scan('{warehouse}/db.db/t')") == [(0,), (2,), (4,)]
    shown = "FROM duckdb_secrets(); FROM duckdb_databases(); FROM t$options; FROM t$schemas"
    assert not any("testsecret" in str(rows(database, one)) for one in shown.split(";"))

    database.execute(f"CREATE OR REPLACE {s3_secret(proxy, 'second')}")
    proxy.take()
    assert value(database, "UPDATE t SET k = k + 1") == 3
    assert {"secondkey" in str(request.headers) for request in proxy.take()} == {True}


def test_a_secret_that_httpfs_stored_serves_too(
    extension: Path, proxy: Server, tmp_path: Path
) -> None:
    """Without httpfs only its file can be made, which differs from ours in the type."""
    directory = f"SET secret_directory = {quoted(tmp_path)}"
    with connect(extension) as database:
        database.execute(f"{directory}; CREATE PERSISTENT {s3_secret(proxy)}")
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes().replace(b"\x06paimon", b"\x02s3"))
    with connect(extension) as database:
        assert value(database, f"{directory}; SELECT type FROM duckdb_secrets()") == "s3"
        attach(database, f"s3://lake/{uuid.uuid4()}")
        assert value(database, "CREATE TABLE t AS FROM range(5)") == 5


def test_a_rest_catalog_gets_only_the_secret_that_is_meant_for_it(
    database: Database, rest: Rest
) -> None:
    options = f"TYPE paimon, metastore 'rest', uri '{rest.url}'"

    def tokens() -> set[str | None]:
        return {request.headers.get("authorization") for request in rest.take()}

    database.execute("CREATE SECRET loose (TYPE paimon, TOKEN 'named')")
    database.execute(f"ATTACH 'sales' AS a ({options}, token 'typed', \"token.provider\" 'bear')")
    assert tokens() == {"Bearer typed"}
    assert "typed" not in str(rows(database, "FROM duckdb_databases()"))
    database.execute(f"ATTACH 'sales' AS b ({options}, SECRET loose)")
    assert tokens() == {"Bearer named"}
    database.execute(f"ATTACH 'sales' AS c ({options})")
    assert tokens() == {None}
    database.execute(f"CREATE SECRET scoped (TYPE paimon, TOKEN 'scoped', SCOPE '{rest.url}')")
    database.execute("""
        CREATE SCHEMA c.own WITH (owner = 'me'); USE c.own;
        CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER); INSERT INTO t VALUES (1, 1), (2, 2);
        UPDATE t SET v = 9 WHERE k = 2""")
    assert rows(database, "FROM t") == [(1, 1), (2, 9)]
    assert tokens() == {"Bearer scoped"}
    with pytest.raises(duckdb.InvalidInputException, match="named missing"):
        database.execute(f"ATTACH 'sales' AS d ({options}, SECRET missing)")
