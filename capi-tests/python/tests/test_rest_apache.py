"""The REST catalog against Apache's own test server, and pypaimon through the same server."""

from pathlib import Path

import pytest

from catalogs.rest import SCHEMA, batch, column, insert
from libpaimon import (
    Catalog,
    Code,
    Maintenance,
    PaimonError,
    Position,
    Predicate,
    Read,
    Runtime,
    Scan,
    SchemaChanges,
    TableDefinition,
)
from peers import Row, rows_of

Options = dict[str, str]


@pytest.fixture
def catalog(apache_rest: Options) -> Catalog:
    return Catalog(Runtime({"threads": "2"}), apache_rest)


def read_by_pypaimon(options: Options, name: str) -> list[Row]:
    from pypaimon import CatalogFactory

    builder = CatalogFactory.create(options).get_table(name).new_read_builder()
    return rows_of(builder.new_read().to_arrow(builder.new_scan().plan().splits()))


@pytest.mark.parametrize("keys", [[], ["p", "k"]], ids=["append", "keyed"])
def test_both_write_and_read_one_table(
    catalog: Catalog, apache_rest: Options, keys: list[str]
) -> None:
    from pypaimon import CatalogFactory

    database, options = f"both{len(keys)}", {"bucket": "2", "bucket-key": "k"}
    catalog.create_database(database)
    catalog.create_table(database, "t", TableDefinition(SCHEMA, keys, ["p"], options))
    assert database in catalog.list_databases()
    assert catalog.list_tables(database) == ["t"]
    table = catalog.load_table(database, "t")
    assert column(table) == []
    assert (insert(table, 1, 2), insert(table, 2, 3)) == (1, 2)
    expected = [1, 2, 3] if keys else [1, 2, 2, 3]
    assert column(table) == expected
    assert read_by_pypaimon(apache_rest, f"{database}.t") == [(key, "a") for key in expected]

    builder = (
        CatalogFactory.create(apache_rest).get_table(f"{database}.t").new_batch_write_builder()
    )
    writer = builder.new_write()
    writer.write_arrow_batch(batch([4], "b").cast(table.schema()))
    builder.new_commit().commit(writer.prepare_commit())
    assert column(table) == [*expected, 4]
    assert column(catalog.load_table(database, "t$snapshots"), "snapshot_id") == [1, 2, 3]

    # This server has no routes for tags, so they are files.
    Maintenance(table).create_tag("first", 1)
    assert Maintenance(table).tags() == {"first": 1}
    Maintenance(table).rollback_to_snapshot(2)
    assert column(table) == expected
    Maintenance(table).rollback_to_tag("first")
    assert column(table) == [1, 2]


def test_the_server_understands_our_alters(catalog: Catalog, apache_rest: Options) -> None:
    catalog.create_database("alters")
    catalog.create_table("alters", "t", TableDefinition(SCHEMA, options={"gone": "1"}))
    insert(catalog.load_table("alters", "t"), 1)
    changes = SchemaChanges().add_column("n", "ARRAY<INT>", Position.AFTER, "k", "new")
    changes.add_column("x", "INT").drop_column("x").rename_column("p", "q")
    changes.set_type("k", "BIGINT").set_nullable("k", True).set_column_comment("k", "key")
    changes.move_column("q", Position.FIRST).set_option("a", "b").remove_option("gone")
    catalog.alter_table("alters", "t", changes.set_comment("note"))

    table = catalog.load_table("alters", "t")
    schema = table.schema_json()
    described = [(field["name"], field.get("description")) for field in schema["fields"]]
    assert described == [("q", None), ("k", "key"), ("n", "new")]
    assert (schema["id"], schema["comment"], schema["fields"][1]["type"]) == (1, "note", "BIGINT")
    assert table.options()["a"] == "b" and "gone" not in table.options()
    assert rows_of(Read(table).plan(Scan(table).next_plan())) == [("a", 1, None)]
    assert read_by_pypaimon(apache_rest, "alters.t") == [("a", 1, None)]


def test_names_come_and_go(catalog: Catalog) -> None:
    # This server finds no database whose name needs escaping.
    database, name = "names", "größe 50% a+b?#"
    catalog.create_database(database, properties={"team": "x"})
    assert catalog.database_properties(database).items() >= {("team", "x"), ("owner", "owner")}
    catalog.create_table(database, name, TableDefinition(SCHEMA))
    table = catalog.load_table(database, name)
    assert insert(table, 1) == 1
    assert Path(table.location()).parts[-2:] == (database, name)
    for code, refused in (
        (Code.ALREADY_EXISTS, lambda: catalog.create_database(database)),
        (
            Code.ALREADY_EXISTS,
            lambda: catalog.create_table(database, name, TableDefinition(SCHEMA)),
        ),
        (Code.NOT_FOUND, lambda: catalog.load_table(database, "none")),
        (Code.NOT_FOUND, lambda: catalog.list_tables("none")),
        (Code.INVALID_STATE, lambda: catalog.drop_database(database)),
    ):
        with pytest.raises(PaimonError, match=code.name):
            refused()
    catalog.rename_table((database, name), (database, "new"))
    assert column(catalog.load_table(database, "new")) == [1]
    catalog.drop_table(database, "new")
    assert "new" not in catalog.list_tables(database)
    catalog.drop_database(database, cascade=True)
    assert database not in catalog.list_databases()


def test_a_list_is_longer_than_the_servers_page(catalog: Catalog) -> None:
    names = [f"many{number:03}" for number in range(105)]
    for name in names:
        catalog.create_database(name)
    assert [name for name in catalog.list_databases() if name.startswith("many")] == names


def test_a_format_table_and_the_database_sys(catalog: Catalog, apache_rest: Options) -> None:
    catalog.create_database("kinds")
    for name, options in [("plain", {"type": "format-table"}), ("t", {})]:
        catalog.create_table("kinds", name, TableDefinition(SCHEMA, options=options))
        insert(catalog.load_table("kinds", name), 1, 2)
    assert column(catalog.load_table("kinds", "plain")) == [1, 2]
    assert read_by_pypaimon(apache_rest, "kinds.plain") == [(1, "a"), (2, "a")]
    tables, here = (
        catalog.load_table("sys", "tables"),
        Predicate.parse(["=", "database_name", "kinds"]),
    )
    read = Read(tables, ["table_name", "table_type", "record_count"], here)
    expected = [("plain", "format-table", None), ("t", "table", 2)]
    assert rows_of(read.plan(Scan(tables).next_plan())) == expected
