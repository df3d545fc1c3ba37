"""What all catalogs but REST have in common. A subclass of `Suite` has a fixture `catalog`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from catalogs.steps import create, read, write
from libpaimon import Branches, Catalog, PaimonError, Runtime, SchemaChanges, TableDefinition


def open_catalog(options: dict[str, str], kind: str, tmp_path: Path) -> Catalog:
    more = {"warehouse": f"{tmp_path}/größe 1/", "table-default.note": "usual"}
    more["lock.enabled"] = str("locks" in kind)
    return Catalog(Runtime({"threads": "0"}), options | more)


class Suite:
    def test_a_tables_whole_life(self, catalog: Catalog, tmp_path: Path) -> None:
        directory = tmp_path / "größe 1" / "db.db"
        table = create(catalog, options={"partition": "p"})
        assert "db" in catalog.list_databases() and catalog.list_tables("db") == ["t"]
        write(table, [(1, "a"), (2, "b")])
        assert catalog.list_partitions("db", "t").num_rows == 2
        assert len(read(catalog.load_table("db", "t$snapshots"))) == 1
        assert ("db", "t", "note", "usual") in read(catalog.load_table("sys", "all_table_options"))

        Branches(table).create("dev")
        catalog.alter_table("db", "t$branch_dev", SchemaChanges().add_column("d", "DOUBLE"))
        write(catalog.load_table("db", "t", "dev"), [(3, "c", 0.5)])
        catalog.alter_table("db", "t", SchemaChanges().add_column("n", "INT"))

        catalog.rename_table(("db", "t"), ("db", "u"))
        assert [path.name for path in directory.iterdir()] == catalog.list_tables("db") == ["u"]
        assert read(catalog.load_table("db", "u")) == [(1, "a", None), (2, "b", None)]
        assert read(catalog.load_table("db", "u$branch_dev")) == [(3, "c", 0.5)]
        assert read(create(catalog)) == []

        catalog.drop_table("db", "u")
        assert [path.name for path in directory.iterdir()] == ["t"]
        with pytest.raises(PaimonError, match=r"INVALID_STATE.*still has tables"):
            catalog.drop_database("db")
        catalog.drop_database("db", cascade=True)
        assert "db" not in catalog.list_databases() and not directory.exists()

    def test_missing_taken_and_bad_names(self, catalog: Catalog) -> None:
        create(catalog)
        create(catalog, "u")
        definition = TableDefinition.from_json({"fields": [{"name": "k", "type": "INT"}]})
        refusals: dict[str, list[Callable[[], object]]] = {
            "NOT_FOUND": [
                lambda: catalog.list_tables("nowhere"),
                lambda: catalog.drop_database("nowhere"),
                lambda: catalog.create_table("nowhere", "t", definition),
                lambda: catalog.load_table("db", "none"),
                lambda: catalog.load_table("db", "t", "none"),
                lambda: catalog.drop_table("db", "none"),
                lambda: catalog.alter_table("db", "none", SchemaChanges().set_comment("x")),
                lambda: catalog.rename_table(("db", "none"), ("db", "v")),
                lambda: catalog.rename_table(("db", "t"), ("nowhere", "t")),
            ],
            "ALREADY_EXISTS": [
                lambda: catalog.create_database("db"),
                lambda: catalog.create_table("db", "t", definition),
                lambda: catalog.rename_table(("db", "t"), ("db", "u")),
            ],
            "INVALID_ARGUMENT": [
                lambda: catalog.create_database("../up"),
                lambda: catalog.create_table("db", "a/b", definition),
                lambda: catalog.drop_table("db", "t$branch_dev"),
                lambda: catalog.alter_table(
                    "db", "t", SchemaChanges().set_option("bucket", "many")
                ),
            ],
        }
        for code, calls in refusals.items():
            for call in calls:
                with pytest.raises(PaimonError, match=code):
                    call()
        assert catalog.list_tables("db") == ["t", "u"]

    def test_racing_alters_all_apply(self, catalog: Catalog) -> None:
        create(catalog)
        names = [f"o{number}" for number in range(6)]
        changes = [SchemaChanges().set_option(name, "set") for name in names]
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda change: catalog.alter_table("db", "t", change), changes))
        assert {(name, "set") for name in names} <= set(read(catalog.load_table("db", "t$options")))
