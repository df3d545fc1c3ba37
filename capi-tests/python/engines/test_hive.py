"""The Hive catalog on a real metastore, beside Java's HiveCatalog."""

import json
import re
from pathlib import Path
from typing import Any

import pytest

from catalogs.hive import Metastore, Relay
from catalogs.steps import COLUMNS, create, read, write
from libpaimon import Branches, Catalog, Commit, Maintenance, PaimonError, Runtime, SchemaChanges
from peers import Java

Options = dict[str, str]
PARTITIONED = {"partition": "p", "metastore.partitioned-table": "true"}
TYPES = [
    *("BOOLEAN", "TINYINT", "SMALLINT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(12, 3)", "DATE"),
    *("CHAR(3)", "CHAR(300)", "VARCHAR(9)", "BYTES", "TIME(0)", "TIMESTAMP(3)"),
    *("TIMESTAMP(6) WITH LOCAL TIME ZONE", "MULTISET<INT>", "MAP<INT, ARRAY<ROW<x INT, y DATE>>>"),
]


def described(metastore: Metastore, command: str, name: str) -> Any:
    """A table's records, without its name and times, and the sizes of its files."""
    text = json.dumps(metastore.ask(command, "db", name)).replace(name, "NAME")
    text = re.sub(r'(?<="totalSize": ")[1-9]\d*', "SOME", text)
    return json.loads(re.sub(r"\b\d{10}\b", "0", text))


def partitions(metastore: Metastore) -> list[str]:
    return sorted(partition["values"][0] for partition in metastore.ask("partitions", "db", "t"))


@pytest.mark.parametrize("more", [{}, {"location-in-properties": "true", "table.type": "external"}])
def test_the_records_are_those_that_java_writes(
    java_with_catalogs: Java, metastore: Metastore, hive: Options, tmp_path: Path, more: Options
) -> None:
    options = hive | more | {"sync-all-properties": "true", "warehouse": f"file:{tmp_path}"}
    java, catalog = java_with_catalogs.through(options), Catalog(Runtime(), options)
    path = tmp_path / "db.db" / "of_java"
    # Java 0.9 cannot write a MULTISET to Avro.
    types = [sql for sql in TYPES if not (java.is_0_9 and "MULTISET" in sql)]
    columns = COLUMNS | {f"c{number}": sql for number, sql in enumerate(types)}
    settings = PARTITIONED | {"primary-key": "k,p", "bucket": "2", "file.format": "avro"}
    table = create(catalog, "of_ours", settings, columns)
    java.create(path, columns, options=settings)
    rows = [(1, value, *[None] * len(types)) for value in ("a", "x/y=z: %")]
    write(table, rows)
    java.write(path, rows)
    java.alter(path, ("add_column", "n", "INT"), ("set_option", "note", "x"))
    catalog.alter_table(
        "db", "of_ours", SchemaChanges().add_column("n", "INT").set_option("note", "x")
    )
    # Java 0.9 does not yet put the location of a partition in its properties.
    for command in ["table"] if java.is_0_9 and more else ["table", "partitions"]:
        ours, theirs = (described(metastore, command, name) for name in ("of_ours", "of_java"))
        assert ours == theirs and len(ours) == (1 if command == "table" else 2)


def test_java_and_we_list_alter_read_and_write_each_others_tables(
    java_with_catalogs: Java, hive: Options, tmp_path: Path
) -> None:
    java, catalog = java_with_catalogs.through(hive), Catalog(Runtime(), hive)
    database = tmp_path / "db.db"
    settings = PARTITIONED | {"primary-key": "k,p", "bucket": "1"}
    java.create(database / "of_java", COLUMNS, options=settings)
    create(catalog, "of_ours", settings)
    names = ["of_java", "of_ours"]
    assert catalog.list_tables("db") == sorted(java.call("list_tables", database / "t")) == names
    for name in names:
        path = database / name
        java.write(path, [(1, "a")])
        catalog.alter_table("db", name, SchemaChanges().add_column("n", "INT"))
        java.write(path, [(2, "b", 2)])
        java.alter(path, ("add_column", "s", "STRING"))
        write(catalog.load_table("db", name), [(1, "a", 1, "new"), (3, "c", 3, "x")])
        rows = [(1, "a", 1, "new"), (2, "b", 2, None), (3, "c", 3, "x")]
        assert java.read(path) == read(catalog.load_table("db", name)) == rows

        Branches(catalog.load_table("db", name)).create("dev")
        java.write(database / f"{name}$branch_dev", [(4, "d", 4, "java")])
        write(catalog.load_table("db", name, "dev"), [(5, "d", 5, "ours")])
        assert [row[0] for row in java.read(database / f"{name}$branch_dev")] == [4, 5]

        catalog.rename_table(("db", name), ("db", "moved"))
        assert java.read(database / "moved") == rows
        java.call("drop", database / "moved")
    assert catalog.list_tables("db") == []


def test_partitions_follow_the_commits_of_all_branches(metastore: Metastore, hive: Options) -> None:
    table = create(Catalog(Runtime(), hive), options=PARTITIONED)
    write(table, [(1, "a"), (2, "b"), (3, None)])
    Branches(table).create("dev")
    write(Catalog(Runtime(), hive).load_table("db", "t", "dev"), [(4, "b"), (5, "c")])
    assert partitions(metastore) == ["__DEFAULT_PARTITION__", "a", "b", "c"]
    Commit(table).drop_partitions([{"p": "a"}, {"p": "b"}])
    assert partitions(metastore) == ["__DEFAULT_PARTITION__", "b", "c"]
    past = Catalog(Runtime(), hive).load_table("db", "t", options={"scan.snapshot-id": "1"})
    assert len(read(past)) == 3


def test_tags_become_partitions(metastore: Metastore, hive: Options) -> None:
    table = create(Catalog(Runtime(), hive), options={"metastore.tag-to-partition": "day"})
    write(table, [(1, "a")])
    for tag in ("monday", "tuesday"):
        Maintenance(table).create_tag(tag)
    Maintenance(table).delete_tag("monday")
    assert partitions(metastore) == ["tuesday"]


def test_external_tables_keep_their_files(hive: Options, tmp_path: Path) -> None:
    catalog, place = Catalog(Runtime(), hive), tmp_path / "db.db" / "place"
    write(create(catalog, options={"path": str(place)}), [(1, "a")])
    catalog.rename_table(("db", "t"), ("db", "u"))
    catalog.drop_database("db", cascade=True)
    with pytest.raises(PaimonError, match=r"INVALID_STATE.*does not list"):
        create(catalog, "place")
    with pytest.raises(PaimonError, match="other columns"):
        create(catalog, options={"path": str(place)}, columns={"k": "DATE"})
    assert read(create(catalog, options={"path": str(place)}, columns={})) == [(1, "a")]


def test_hives_own_tables_are_left_alone(metastore: Metastore, hive: Options) -> None:
    catalog = Catalog(Runtime(), hive)
    create(catalog)
    metastore.ask("plain_copy", "db", "t", "plain")
    catalog.drop_table("db", "t")
    assert catalog.list_tables("db") == []
    for call in (catalog.load_table, catalog.drop_table):
        with pytest.raises(PaimonError, match=r"UNSUPPORTED.*no Paimon table"):
            call("db", "plain")
    with pytest.raises(PaimonError, match="ALREADY_EXISTS"):
        create(catalog, "plain")
    with pytest.raises(PaimonError, match="still has tables"):
        catalog.drop_database("db")


def test_what_the_metastore_refuses_changes_nothing(hive: Options, tmp_path: Path) -> None:
    catalog = Catalog(Runtime(), hive)
    create(catalog, columns={"k": "INT", "a": "ARRAY<INT>", "d": "DATE"})
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*incompatible"):
        catalog.alter_table("db", "t", SchemaChanges().drop_column("a"))
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*not a valid"):
        create(catalog, "a b")
    with pytest.raises(PaimonError, match=r"UNSUPPORTED.*format tables"):
        create(catalog, "f", {"type": "format-table"})
    left = [path.name for path in sorted((tmp_path / "db.db").rglob("*"))]
    assert left == ["t", "schema", "schema-0"]


def test_properties(metastore: Metastore, hive: Options, tmp_path: Path) -> None:
    catalog = Catalog(Runtime(), hive)
    catalog.create_database("db", properties={"comment": "größe", "a": "1", "b": "2"})
    catalog.alter_database("db", {"c": "3"}, ["a"])
    with pytest.raises(PaimonError, match=r"UNSUPPORTED.*comment"):
        catalog.alter_database("db", {"comment": "new", "d": "4"})
    expected = {"comment": "größe", "b": "2", "c": "3", "location": f"file:{tmp_path}/db.db"}
    assert catalog.database_properties("db") == expected

    options = {"note": "x", "old": "y", "s3.secret-key": "hush", "paimon_location": "/elsewhere"}
    create(catalog, options=options)
    changes = SchemaChanges().remove_option("old").set_comment("about")
    catalog.alter_table("db", "t", changes.set_column_comment("k", "a\n" + "b" * 300))
    (table,) = metastore.ask("table", "db", "t")
    assert set(options) & set(table["parameters"]) == {"note"}
    assert table["parameters"]["comment"] == "about"
    assert table["sd"]["cols"][0]["comment"] == "a " + "b" * 250 + "..."


def test_a_metastore_without_the_newer_calls(relay: Relay, hive: Options) -> None:
    relay.hide_newer_calls()
    catalog = Catalog(Runtime(), hive | {"uri": relay.uri})
    create(catalog)
    assert catalog.list_tables("db") == ["t"]
    assert {"get_table", "get_table_objects_by_name"} <= set(relay.calls)


def test_lost_replies(relay: Relay, hive: Options) -> None:
    relay.lost_replies = {"get_database", "create_table", "add_partitions_req", "unlock"}
    catalog = Catalog(Runtime(), hive | {"uri": relay.uri, "lock.enabled": "true"})
    table = create(catalog, options=PARTITIONED)
    write(table, [(1, "a")])
    assert relay.lost_replies == set()
    relay.lost_replies = {"lock"}
    with pytest.raises(PaimonError, match=r"UNAVAILABLE.*the lock of 'db.t'"):
        write(table, [(2, "a")])
    assert read(table) == [(1, "a")]


def test_hive_site_names_several_metastores(
    metastore: Metastore, relay: Relay, tmp_path: Path
) -> None:
    relay.lost_replies = {"set_ugi"}
    (tmp_path / "hive-site.xml").write_text(f"""<configuration>
      <!-- <property><name>hive.metastore.sasl.enabled</name><value>true</value></property> -->
      <property>
        <name>hive.metastore.uris</name> <value>{relay.uri}/, {metastore.uri.upper()}</value>
      </property></configuration>""")
    catalog = Catalog(Runtime(), {"metastore": "Hive", "hive-conf-dir": str(tmp_path)})
    write(create(catalog), [(1, "a")])
    assert read(catalog.load_table("DB", "T")) == [(1, "a")]
    assert relay.calls == ["set_ugi"]
