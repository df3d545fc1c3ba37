"""What JDBC catalogs do on every database. A subclass has the fixtures `jdbc` and `sql`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from forking import passes_in_child
from libpaimon import Catalog, PaimonError, Runtime, SchemaChanges, Scope
from peers.values import rows_of

from .races import LOCKED
from .steps import create, read, write

Options = dict[str, str]
# Runs a statement in the catalog's database, and gives its rows.
Sql = Callable[[str], list[Any]]
HELD_BY_JAVA = """INSERT INTO paimon_distributed_locks (lock_id, expire_time_seconds)
                  VALUES ('jdbc.db.t', 480)"""


class JdbcSuite:
    def test_pypaimon_shares_the_catalog(self, jdbc: Options) -> None:
        from pypaimon import CatalogFactory, Schema

        for first in ("theirs", "ours"):
            options = jdbc | {"catalog-key": first, "warehouse": f"{jdbc['warehouse']}/{first}"}
            catalog = Catalog(Runtime(), options)
            if first == "ours":
                create(catalog)
            peer = CatalogFactory.create(options)
            schema = pa.schema([("k", pa.int32()), ("p", pa.string())])
            if first == "theirs":
                peer.create_database("db", False)
                peer.create_table("db.t", Schema.from_pyarrow_schema(schema), False)
            assert catalog.list_databases() == peer.list_databases() == ["db"]
            catalog.alter_database("db", {"owner": "größe"})
            assert catalog.database_properties("db") == peer.get_database("db").options

            builder = peer.get_table("db.t").new_batch_write_builder()
            writer = builder.new_write()
            writer.write_arrow(pa.table({"k": [1], "p": ["theirs"]}, schema))
            builder.new_commit().commit(writer.prepare_commit())
            write(catalog.load_table("db", "t"), [(2, "ours")])
            catalog.rename_table(("db", "t"), ("db", "u"))
            reading = peer.get_table("db.u").new_read_builder()
            rows = rows_of(reading.new_read().to_arrow(reading.new_scan().plan().splits()))
            assert rows == read(catalog.load_table("db", "u")) == [(1, "theirs"), (2, "ours")]
            peer.drop_table("db.u", False)
            assert catalog.list_tables("db") == []
            peer.close()

    def test_names_stay_text_and_secrets_stay_out(self, jdbc: Options, sql: Sql) -> None:
        catalog, name = Catalog(Runtime(), jdbc), "it's ?1 %; --"
        options = {"primary-key": "k", "old": "x", "s3.secret-key": "hush", "long": "x" * 1001}
        create(catalog, name, options)
        create(catalog, name.upper())
        catalog.alter_table(
            "db", name, SchemaChanges().remove_option("old").set_option("new", "$1")
        )
        assert catalog.list_tables("db") == [name.upper(), name]
        stored = sql("SELECT table_name, property_key, property_value FROM paimon_table_properties")
        expected = [("bucket-key", "k"), ("new", "$1"), ("primary-key", "k")]
        assert sorted(stored) == [(name, *pair) for pair in expected]
        catalog.drop_database("db", cascade=True)
        for table in ("tables", "table_properties", "database_properties"):
            assert sql(f"SELECT * FROM paimon_{table}") == []

    def test_what_is_refused_changes_nothing(self, jdbc: Options, tmp_path: Path) -> None:
        catalog = Catalog(Runtime(), jdbc)
        write(create(Catalog(Runtime(), {"warehouse": str(tmp_path)})), [(1, "unlisted")])
        refusals: dict[str, Callable[[], object]] = {
            "INVALID_STATE.*does not list": lambda: create(catalog),
            "UNSUPPORTED.*'path'": lambda: create(catalog, "u", {"path": str(tmp_path / "u")}),
            "UNSUPPORTED.*format tables": lambda: create(catalog, "u", {"type": "format-table"}),
            "INVALID_ARGUMENT.*255": lambda: create(catalog, "u" * 256),
            "INVALID_ARGUMENT.*1000": lambda: catalog.alter_database(
                "db", {"a": "", "b": "x" * 1001}
            ),
            "UNSUPPORTED.*outside": lambda: catalog.alter_database("db", {"location": "/there"}),
        }
        for error, call in refusals.items():
            with pytest.raises(PaimonError, match=error):
                call()
        assert catalog.database_properties("db") == {"location": f"{tmp_path}/db.db"}
        catalog.drop_database("db", cascade=True)
        assert [path.name for path in (tmp_path / "db.db").iterdir()] == ["t"]

    def test_javas_views_keep_their_names_and_their_database(self, jdbc: Options, sql: Sql) -> None:
        sql("CREATE TABLE paimon_views (catalog_key TEXT, database_name TEXT, view_name TEXT)")
        sql("INSERT INTO paimon_views VALUES ('jdbc', 'db', 't')")
        catalog = Catalog(Runtime(), jdbc)
        assert catalog.list_databases() == ["db"]
        with pytest.raises(PaimonError, match="ALREADY_EXISTS"):
            create(catalog)
        with pytest.raises(PaimonError, match="still has tables"):
            catalog.drop_database("db")
        catalog.drop_database("db", cascade=True)
        assert catalog.list_databases() == []

    def test_racing_processes_set_up_one_catalog(self, jdbc: Options, sql: Sql) -> None:
        def work(number: int) -> None:
            write(create(Catalog(Runtime(), jdbc | LOCKED), f"t{number}"), [(number, "a")])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        assert Catalog(Runtime(), jdbc).list_tables("db") == ["t0", "t1", "t2", "t3"]
        assert sql("SELECT * FROM paimon_distributed_locks") == []

    def test_anothers_lock_blocks_until_it_expires(self, jdbc: Options, sql: Sql) -> None:
        impatient = Catalog(Runtime(), jdbc | LOCKED | {"lock-acquire-timeout": "100 ms"})
        table = create(impatient)
        patient = Catalog(Runtime({"threads": "0"}), jdbc | LOCKED).load_table("db", "t")
        sql(HELD_BY_JAVA)
        with pytest.raises(PaimonError, match=r"UNAVAILABLE.*lock-acquire-timeout"):
            write(table, [(1, "early")])
        with pytest.raises(PaimonError, match="DEADLINE_EXCEEDED"):
            write(Scope(timeout_millis=300).over(patient), [(2, "stopped")])
        sql("UPDATE paimon_distributed_locks SET acquired_at = '2020-01-01 00:00:00'")
        write(table, [(3, "long dead")])
        sql(HELD_BY_JAVA.replace("480", "1"))
        write(patient, [(4, "just dead")])
        assert read(table) == [(3, "long dead"), (4, "just dead")]
        assert sql("SELECT * FROM paimon_distributed_locks") == []

    def test_a_child_leaves_the_parents_catalog_alone(self, jdbc: Options) -> None:
        catalog = Catalog(Runtime({"threads": "0"}), jdbc | LOCKED)
        table = create(catalog)

        def child() -> None:
            with pytest.raises(PaimonError, match=r"INVALID_STATE.*fork"):
                catalog.list_databases()
            table.close()
            catalog.close()
            write(Catalog(Runtime(), jdbc | LOCKED).load_table("db", "t"), [(1, "child")])

        assert passes_in_child(child)
        write(table, [(2, "parent")])
        assert read(catalog.load_table("db", "t")) == [(1, "child"), (2, "parent")]
