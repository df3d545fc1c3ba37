"""The file-system catalog: names, partitions and dropping."""

from pathlib import Path

import pytest

from libpaimon import Branches, Catalog, Commit, Maintenance, PaimonError, SchemaChanges
from peers import Java, Ours


def catalog_of(ours: Ours, table: Path) -> Catalog:
    return Catalog(ours.runtime, {"warehouse": str(table.parents[1])})


def files_in(directory: Path) -> set[Path]:
    return {file for file in directory.rglob("*") if file.is_file()}


def test_odd_names_stay_inside_their_table(ours: Ours, java: Java, tmp_path: Path) -> None:
    values = ["..", "../../x", "/x", "a$b", "50%2F", "a b", "größe", "a=b", "a\nb"]
    for name in ("a b", "50%2F", "..a", "a.b"):
        path = tmp_path / "lake" / f"{name}.db" / name
        before = files_in(tmp_path)
        ours.create(path, {"k": "INT", "p": "STRING"}, partition_keys=["p"])
        rows = [(1, value) for value in sorted(values) if value.isascii()]
        ours.write(path, rows)
        Maintenance(ours.table(path)).create_tag(f"{name}$")
        assert java.read(path, options={"scan.tag-name": f"{name}$"}) == rows
        ours.write(path, [(2, "größe")])
        specs = catalog_of(ours, path).list_partitions(name, name)["spec"].to_pylist()
        assert specs == [[("p", value)] for value in sorted(values)]
        assert all(file.is_relative_to(path) for file in files_in(tmp_path) - before)
    for tag in ("", "../x", "a/b", "a\\b"):
        with pytest.raises(PaimonError, match="INVALID_ARGUMENT"):
            Maintenance(ours.table(path)).create_tag(tag)


def test_partitions_are_counted_as_java_counts(ours: Ours, java: Java, path: Path) -> None:
    java.create(path, {"k": "INT", "p": "STRING"}, partition_keys=["p"])
    assert catalog_of(ours, path).list_partitions("db", "t").num_rows == 0
    java.write(path, [(1, "a"), (2, "a"), (3, "b"), (4, None)])
    java.write(path, [(5, "a"), (6, "gone")])
    Commit(ours.table(path)).drop_partitions([{"p": "gone"}])
    listed = catalog_of(ours, path).list_partitions("db", "t")
    assert [spec[0][1] for spec in listed["spec"].to_pylist()] == [
        "__DEFAULT_PARTITION__",
        "a",
        "b",
    ]
    columns = ["record_count", "file_size_in_bytes", "file_count"]
    counts = sorted(tuple(row.values()) for row in listed.select(columns).to_pylist())
    assert counts == java.read(path, columns=columns, system="partitions")


@pytest.mark.parametrize("with_database", [False, True])
def test_dropping_deletes_only_the_tables_own_external_files(
    ours: Ours, tmp_path: Path, with_database: bool
) -> None:
    shared, own = tmp_path / "shared", tmp_path / "own"
    path, other = (tmp_path / "lake" / f"{database}.db" / "t" for database in ("db", "other"))
    key = "data-file.external-paths"
    options = {key: shared.as_uri(), f"{key}.strategy": "round-robin"}
    for table in (path, other):
        ours.create(table, {"k": "INT", "p": "INT"}, partition_keys=["p"], options=options)
    ours.write(other, [(1, 1)])
    (shared / "notes.txt").write_text("mine")
    kept = set(shared.rglob("*"))

    catalog = catalog_of(ours, path)
    ours.write(path, [(2, 1), (3, 2)])
    Branches(ours.table(path)).create("dev")
    catalog.alter_table("db", "t$branch_dev", SchemaChanges().set_option(key, own.as_uri()))
    ours.write(path, [(4, 1)], options={"branch": "dev"})
    assert len(files_in(own)) == 1 and len(files_in(shared)) == 4
    if with_database:
        catalog.drop_database("db", cascade=True)
    else:
        catalog.drop_table("db", "t")
    assert not path.exists() and not own.exists()
    assert set(shared.rglob("*")) == kept
    assert ours.read(other) == [(1, 1)]


def test_a_damaged_table_can_be_dropped(ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT"})
    (path / "schema/schema-0").write_text("{")
    catalog_of(ours, path).drop_table("db", "t")
    assert not path.exists()


INDEXED = {"primary-key": "k", "bucket": "1", "deletion-vectors.enabled": "true"}
SHREDDED = {"fields.v.map.storage-layout": "shared-shredding"}
VECTOR_INDEX = {"pk-vector.index.columns": "v", "fields.v.pk-vector.index.type": "ivf-flat"}
TEXT_KEYS = "MAP<STRING NOT NULL, INT>"
# The type of `v`, options that are valid with it, an option that spoils them, and the reason.
DEFINITIONS = [
    ("INT", INDEXED | {"pk-btree.index.columns": "v"}, {"bucket": "-1"}, "fixed or postponed"),
    (
        "INT",
        INDEXED | {"pk-btree.index.columns": "v"},
        {"pk-bitmap.index.columns": "v"},
        "only one",
    ),
    ("STRING", INDEXED, {"pk-multivalue.index.columns": "v"}, "cannot be in"),
    ("STRING", INDEXED, {"pk-full-text.index.columns": "k, v"}, "only one column"),
    ("VECTOR<FLOAT, 2>", INDEXED | VECTOR_INDEX, {"fields.v.pk-vector.distance.metric": "x"}, "l2"),
    ("VECTOR<FLOAT, 2>", {}, {"file.format": "ORC"}, "orc files"),
    ("TIMESTAMP(9)", INDEXED, {"file.format.per.level": "0:avro"}, "avro files"),
    ("VARIANT", {}, {"variant.shredding.minFieldCardinalityRatio": "2"}, "from 0 to 1"),
    ("MAP<STRING, INT>", {}, SHREDDED, "STRING NOT NULL"),
    (TEXT_KEYS, SHREDDED, {"file.compression": "snappy"}, "none, lz4 or zstd"),
    (TEXT_KEYS, SHREDDED, {"file.format": "avro"}, "Parquet or ORC"),
]


def test_indexes_and_layouts_are_validated(ours: Ours, path: Path) -> None:
    for number, (type, valid, spoiler, reason) in enumerate(DEFINITIONS):
        table, columns = path.with_name(f"t{number}"), {"k": "INT", "v": type}
        with pytest.raises(PaimonError, match=f"INVALID_ARGUMENT.*{reason}"):
            ours.create(table, columns, options=valid | spoiler)
        assert not table.exists()
        ours.create(table, columns, options=valid)
