"""Kinds of table in a REST catalog, and tables that depend on others."""

from pathlib import Path

from catalogs.mock import query, route
from catalogs.rest import Rest, column, insert
from libpaimon import Branches, TableDefinition, Write


def test_the_system_database_is_built_from_all_pages(rest: Rest) -> None:
    names = list("abcde")
    for name in names:
        rest.create(name)
    catalog = rest.open({"token": "made-up", "catalog-options-table.enabled": "true"})
    rest.take()
    assert "tables" in catalog.list_tables("sys")
    tables = catalog.load_table("sys", "tables")
    values = column(catalog.load_table("sys", "catalog_options"), "value")
    assert rest.url in values and "made-up" not in values
    assert rest.take() == []
    assert column(tables, "table_name") == names
    requests = rest.take()
    assert sum("pageToken" in query(request) for request in requests) == 2
    assert not any("sys" in route(request) for request in requests)
    assert column(tables, "owner") == ["me"] * 5


def test_a_header_of_a_load_reaches_a_dependent_table(rest: Rest) -> None:
    rest.create("source")
    catalog = rest.open({"header.x-both": "catalog"})
    fields = [{"name": "k", "type": "INT"}, {"name": "v", "type": "BLOB"}]
    options = {"primary-key": "k", "bucket": "1", "blob-descriptor.source-table": "db.source"}
    catalog.create_table(
        "db", "t", TableDefinition.from_json({"fields": fields, "options": options})
    )
    rest.take()
    Write(catalog.load_table("db", "t", options={"header.x-query": "7", "header.x-both": "load"}))
    requests = rest.take()
    assert {route(request)[3] for request in requests} == {"t", "source"}
    assert {(sent.headers["x-query"], sent.headers["x-both"]) for sent in requests} == {
        ("7", "load")
    }
    catalog.load_table("db", "source")
    assert "x-query" not in rest.take()[0].headers


def test_a_format_table_commits_to_its_directory(rest: Rest, path: Path) -> None:
    table = rest.create(options={"type": "format-table", "file.format": "csv", "partition": "p"})
    insert(table, 1, 2)
    assert (column(table), rest.changes()) == ([1, 2], [])
    assert [file.read_text() for file in path.glob("p=a/*")] == ["1\n2\n"]
    assert rest.open().list_partitions("db", "t")["spec"].to_pylist() == [[("p", "a")]]


def test_a_fallback_branch_is_asked_for_by_name(rest: Rest) -> None:
    rest.mock.snapshots = {}
    main = rest.create(options={"partition": "p"})
    Branches(main).create("old")
    insert(main, 1, partition="a")
    for key, partition in ((2, "a"), (3, "b")):
        insert(main.switch_to_branch("old"), key, partition=partition)
    assert column(main.copy({"scan.fallback-branch": "old"})) == [1, 3]
