"""Altering tables, and what others read afterwards."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

from libpaimon import Branches, Catalog, PaimonError, Position, Runtime, SchemaChanges
from peers import Java, Ours, PaimonRust, PyPaimon, ordered

Edit = Callable[[SchemaChanges], SchemaChanges]
Alter = Callable[[Edit], None]
Record = dict[str, Any]


@pytest.fixture
def catalog(tmp_path: Path) -> Catalog:
    return Catalog(Runtime({"threads": "2"}), {"warehouse": str(tmp_path)})


@pytest.fixture
def alter(catalog: Catalog) -> Alter:
    return lambda edit: catalog.alter_table("db", "t", edit(SchemaChanges()))


NOT_NULL_GUARD = "alter-column-null-to-not-null.disabled"
# Each change, the columns after it, and how an older row's values follow from it.
STEPS: list[tuple[Edit, str, Callable[[Record], Record]]] = [
    (lambda c: c.add_column("c", "INT"), "k a b c", lambda _: {"c": None}),
    (lambda c: c.add_column("d", "INT", Position.FIRST), "d k a b c", lambda _: {"d": None}),
    (lambda c: c.rename_column("a", "e"), "d k e b c", lambda row: {"e": row["a"]}),
    (lambda c: c.rename_column("k", "j"), "d j e b c", lambda row: {"j": row["k"]}),
    (lambda c: c.drop_column("b"), "d j e c", lambda _: {}),
    (lambda c: c.add_column("b", "INT", Position.BEFORE, "e"), "d j b e c", lambda _: {"b": None}),
    (lambda c: c.move_column("d", Position.AFTER, "e"), "j b e d c", lambda _: {}),
    (lambda c: c.move_column("j", Position.LAST), "b e d c j", lambda _: {}),
    (lambda c: c.set_type("e", "BIGINT"), "b e d c j", lambda _: {}),
    (lambda c: c.set_type("c", "DOUBLE"), "b e d c j", lambda _: {}),
    (lambda c: c.set_option(NOT_NULL_GUARD, "false"), "b e d c j", lambda _: {}),
    (lambda c: c.set_nullable("e", False), "b e d c j", lambda _: {}),
    (lambda c: c.set_nullable("e", True).remove_option(NOT_NULL_GUARD), "b e d c j", lambda _: {}),
    (lambda c: c.set_comment("né").set_column_comment("e", "x"), "b e d c j", lambda _: {}),
    (lambda c: c.set_default("d", "7"), "b e d c j", lambda _: {}),
]


@pytest.mark.parametrize("keys", [[], ["k"]], ids=["append", "keyed"])
def test_java_reads_after_each_kind_of_change(
    ours: Ours, java: Java, path: Path, alter: Alter, keys: list[str]
) -> None:
    options = {"bucket": "2", "bucket-key": "k", "write-only": "true"}
    ours.create(path, dict.fromkeys("kab", "INT"), keys, options=options)
    ours.write(path, [(0, 1, 2)])
    model: list[Record] = [{"k": 0, "a": 1, "b": 2}]
    for number, (edit, columns, follow) in enumerate(STEPS, 1):
        alter(edit)
        names = columns.split()
        assert ours.table(path).schema().names == names
        new = {name: number * 10 + index for index, name in enumerate(names)}
        ours.write(path, [tuple(new.values())])
        model = [*(row | follow(row) for row in model), new]
        expected = ordered(tuple(row[name] for name in names) for row in model)
        assert ours.read(path) == expected, number
        assert java.read(path) == expected, number
    java.compact(path)
    assert ours.read(path) == expected


def test_schemas_equal_those_of_javas_alters(
    ours: Ours, java: Java, path: Path, alter: Alter
) -> None:
    twin, columns = path.with_name("twin"), {"k": "INT", "a": "ROW<x INT>", "b": "INT", "c": "INT"}
    for table in (path, twin):
        java.create(table, columns, ["k"], options={"bucket": "1", "gone": "1"})
    nested = "MAP<STRING, ROW<x INT, y ROW<z INT>>>"
    alter(lambda c: c.drop_column("c").add_column("n", nested).rename_column("a", "e"))
    alter(lambda c: c.set_type("b", "DECIMAL(20, 2)").set_option("x", "y").remove_option("gone"))
    java.alter(twin, ("drop_column", "c"), ("add_column", "n", nested), ("rename_column", "a", "e"))
    retype = ("change_type", "b", "DECIMAL(20, 2)")
    java.alter(twin, retype, ("set_option", "x", "y"), ("remove_option", "gone"))
    schemas = [ours.table(table).schema_json() for table in (path, twin)]
    for key in ("id", "fields", "highestFieldId", "primaryKeys"):
        assert schemas[0][key] == schemas[1][key]
    assert schemas[0]["options"].items() <= schemas[1]["options"].items()


def test_nested_fields_change(
    ours: Ours, pypaimon: PyPaimon, paimon_rust: PaimonRust, path: Path, catalog: Catalog
) -> None:
    """Java 0.9 predates nested changes."""
    row = "ROW<x INT, y INT>"
    ours.create(path, {"r": row, "l": f"ARRAY<{row}>", "m": f"MAP<STRING, {row}>"})
    old, new = {"x": 1, "y": 2}, {"y": None, "z": 1}
    ours.write(path, [(old, [old], [("a", old)])])
    for parent in (["r"], ["l", "element"], ["m", "value"]):
        changes = SchemaChanges().drop_column([*parent, "y"]).rename_column([*parent, "x"], "z")
        changes.set_type([*parent, "z"], "BIGINT").add_column([*parent, "y"], "INT", Position.FIRST)
        catalog.alter_table("db", "t", changes)
    expected = [(new, [new], [("a", new)])]
    assert ours.read(path) == expected
    assert pypaimon.read(path) == expected
    assert paimon_rust.read(path) == expected


def test_options_follow_a_renamed_column(ours: Ours, java: Java, path: Path, alter: Alter) -> None:
    options = {"bucket": "1", "merge-engine": "partial-update"}
    groups = {"fields.s.sequence-group": "v", "fields.v.aggregate-function": "sum"}
    ours.create(path, dict.fromkeys("ksv", "INT"), ["k"], options=options | groups)
    ours.write(path, [(1, 1, 10)])
    alter(lambda c: c.rename_column("s", "t").rename_column("v", "w"))
    ours.write(path, [(1, 2, 5)])
    renamed = {"fields.t.sequence-group": "w", "fields.w.aggregate-function": "sum"}
    assert ours.table(path).schema_json()["options"] == options | renamed
    assert ours.read(path) == java.read(path) == [(1, 2, 15)]


REFUSALS: list[tuple[Edit, str]] = [
    (lambda c: c.add_column("v", "INT"), "ALREADY_EXISTS.*'v'"),
    (lambda c: c.add_column("n", "INT NOT NULL"), "INVALID.*NOT NULL"),
    (lambda c: c.add_column("_KEY_n", "INT"), "INVALID.*reserves"),
    (lambda c: c.add_column("n", "INT", Position.AFTER, "none"), "NOT_FOUND.*'none'"),
    (lambda c: c.add_column(["v", "n"], "INT"), "INVALID.*no ROW"),
    (lambda c: c.add_column("n", "INTT"), "UNSUPPORTED.*INTT"),
    (lambda c: c.add_column([], "INT"), "INVALID.*empty"),
    (lambda c: c.add_column("n", "BYTES", comment="__BLOB_FEILD"), "INVALID.*directive"),
    (lambda c: c.drop_column("none"), "NOT_FOUND.*'none'"),
    (lambda c: c.drop_column("k"), "INVALID.*primary key"),
    (lambda c: c.drop_column("p"), "INVALID.*partition"),
    (lambda c: c.drop_column("s"), "INVALID.*sequence.field"),
    (lambda c: c.drop_column(["r", "x"]), "INVALID.*only field"),
    (lambda c: c.rename_column("p", "q"), "INVALID.*partition"),
    (lambda c: c.rename_column("v", "s"), "ALREADY_EXISTS.*'s'"),
    (lambda c: c.rename_column("v", " "), "INVALID.*blank"),
    (lambda c: c.set_type("k", "BIGINT"), "INVALID.*primary key"),
    (lambda c: c.set_type("v", "DATE"), "INVALID.*no such cast"),
    (lambda c: c.set_type("r", "ROW<x BIGINT>"), "INVALID.*cannot become"),
    (lambda c: c.set_type("v", "BIGINT NOT NULL"), "INVALID.*nulls"),
    (lambda c: c.set_nullable("k", True), "INVALID.*primary key"),
    (lambda c: c.set_option(NOT_NULL_GUARD, "false").set_nullable("v", False), "INVALID.*nulls"),
    (lambda c: c.set_default("v", "seven"), "INVALID.*seven"),
    (lambda c: c.move_column("k", Position.FIRST), "INVALID.*itself"),
    (lambda c: c.drop_primary_key(), "INVALID.*snapshots"),
    (lambda c: c.set_option("merge-engine", "first-row"), "INVALID.*immutable"),
    (lambda c: c.set_option("bucket", "-1"), "INVALID.*-1"),
    (lambda c: c.set_option("type", "format-table"), "INVALID.*'type'"),
    (lambda c: c.set_option("path", "/x"), "INVALID.*'path'"),
    (lambda c: c.set_option("target-file-size", "big"), "INVALID.*target-file-size"),
    (lambda c: c.set_option("deletion-vectors.enabled", "true"), "INVALID.*modifiable"),
    (lambda c: c.set_option("scan.fallback-branch", "none"), "INVALID.*exists"),
    (lambda c: c.set_option("pk-btree.index.columns", "v"), "INVALID.*deletion-vectors"),
    (lambda c: c.set_option("vector.file.format", "lance"), "INVALID.*data-evolution"),
    (
        lambda c: c.set_option("file.format", "avro").add_column("n", "TIMESTAMP(9)"),
        "INVALID.*avro",
    ),
    (lambda c: c.remove_option("bucket"), "INVALID.*'bucket'"),
]


def test_a_refused_change_takes_the_others_with_it(
    ours: Ours, path: Path, catalog: Catalog
) -> None:
    columns = {"k": "INT", "p": "INT", "s": "INT", "v": "INT", "r": "ROW<x INT>"}
    ours.create(path, columns, ["k", "p"], ["p"], {"bucket": "1", "sequence.field": "s"})
    ours.write(path, [(1, 1, 1, 1, None)])
    for edit, cause in REFUSALS:
        with pytest.raises(PaimonError, match=cause):
            catalog.alter_table("db", "t", edit(SchemaChanges().add_column("fine", "INT")))
    assert [file.name for file in (path / "schema").iterdir()] == ["schema-0"]


def test_a_table_without_snapshots_may_change_more(ours: Ours, path: Path, alter: Alter) -> None:
    ours.create(path, {"k": "INT", "v": "INT"}, ["k"])
    alter(lambda c: c.set_option("merge-engine", "first-row").set_option("bucket", "2"))
    alter(lambda c: c.drop_primary_key().remove_option("merge-engine").remove_option("bucket"))
    assert ours.table(path).primary_keys() == []
    alter(lambda c: c.set_option("primary-key", "v"))
    assert ours.table(path).primary_keys() == ["v"]
    assert not ours.table(path).schema().field("v").nullable


def test_a_comment_can_add_a_blob_column(ours: Ours, path: Path, alter: Alter) -> None:
    options = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
    ours.create(path, {"k": "INT"}, options=options)
    alter(lambda c: c.add_column("photo", "BYTES", comment="__BLOB_FIELD; a face"))
    schema = ours.table(path).schema_json()
    assert schema["fields"][1] == {
        "id": 1,
        "name": "photo",
        "type": "BLOB",
        "description": "a face",
    }
    assert schema["options"]["blob-field"] == "photo"
    alter(lambda c: c.drop_column("photo"))
    assert ours.table(path).schema_json()["options"] == options


def test_a_branch_is_altered_alone(ours: Ours, path: Path, catalog: Catalog) -> None:
    ours.create(path, {"k": "INT"})
    Branches(ours.table(path)).create("dev")
    catalog.alter_table("db", "t$branch_dev", SchemaChanges().add_column("v", "INT"))
    assert catalog.load_table("db", "t", "dev").schema().names == ["k", "v"]
    assert catalog.load_table("db", "t").schema().names == ["k"]
    for name, code in (("t$branch_qa", "NOT_FOUND"), ("u", "NOT_FOUND"), ("t$files", "INVALID")):
        with pytest.raises(PaimonError, match=code):
            catalog.alter_table("db", name, SchemaChanges().set_comment("x"))


def test_concurrent_changes_each_apply_once(ours: Ours, path: Path, alter: Alter) -> None:
    ours.create(path, {"k": "INT"})
    names = [f"c{number}" for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: alter(lambda c: c.add_column(name, "INT")), names))
    schema = ours.table(path).schema_json()
    assert sorted(field["name"] for field in schema["fields"]) == sorted(["k", *names])
    assert [field["id"] for field in schema["fields"]] == list(range(41))
    assert schema["id"] == 40
