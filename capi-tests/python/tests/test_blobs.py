"""BLOB tables, shared with pypaimon and paimon-rust. Java 0.9 predates them."""

import random
import time
from pathlib import Path

import pyarrow as pa
import pytest

from catalogs.mock import MockCatalog, route
from catalogs.rest import Rest
from libpaimon import (
    Blob,
    BlobDescriptor,
    Catalog,
    Commit,
    Maintenance,
    PaimonError,
    Read,
    Scan,
    SchemaChanges,
    Scope,
    Table,
    TableDefinition,
    Update,
)
from peers import Ours, PaimonRust, PyPaimon
from peers.values import Row, batch_of, rows_of
from stores.lake import Lake
from stores.mock import MockStore
from stores.server import Server

KEYED = {"primary-key": "k", "bucket": "2"}
APPEND = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
SCALAR = {"k": "INT", "v": "BLOB"}
EVERY_SHAPE = SCALAR | {"a": "ARRAY<BLOB>", "m": "MAP<STRING, BLOB>"}
ROWS: list[Row] = [
    (1, b"one", [b"a", None, b"", b"bcd"], [("z", b"last"), ("", None), ("é", b"")]),
    (2, None, None, None),
    (3, b"", [], []),
    (4, bytes(range(256)) * 300, [None], [("k", b"y" * 40_000)]),
]


def test_paimon_rust_reads_our_packs_after_updates_compaction_and_collection(
    ours: Ours, paimon_rust: PaimonRust, path: Path
) -> None:
    ours.create(path, EVERY_SHAPE, options=KEYED | {"blob.target-file-size": "1 b"})
    ours.write(path, ROWS)
    assert paimon_rust.read(path) == ROWS
    newer = (2, b"two", [b"2"], [("k", b"v")])
    ours.write(path, [newer, ROWS[3]], ["+U", "-D"])
    expected = [ROWS[0], newer, ROWS[2]]
    assert paimon_rust.read(path) == expected
    ours.compact(path)
    assert paimon_rust.read(path) == expected
    retained = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
    maintenance = Maintenance(ours.table(path, retained))
    maintenance.expire_snapshots()
    time.sleep(0.002)
    packs, size = maintenance.collect_blob_packs(time.time_ns() // 10**6)
    assert len(packs) == 2 and size > 76_800 + 40_000
    assert paimon_rust.read(path) == ours.read(path) == expected


@pytest.mark.parametrize("columns", [SCALAR, EVERY_SHAPE], ids=["scalar", "nested"])
def test_both_peers_read_our_blob_files_after_updates_and_compaction(
    ours: Ours, pypaimon: PyPaimon, paimon_rust: PaimonRust, path: Path, columns: dict[str, str]
) -> None:
    def check() -> None:
        assert ours.read(path) == rows
        assert pypaimon.read(path) == rows
        assert paimon_rust.read(path) == rows

    ours.create(path, columns, options=APPEND)
    rows = [row[: len(columns)] for row in ROWS]
    ours.write(path, rows[:3], options={"blob.target-file-size": "18 b"})
    ours.write(path, rows[3:])
    check()
    update = Update(ours.table(path))
    values = pa.array([None, b"two"], pa.large_binary())
    update.batch(pa.record_batch({"_ROW_ID": pa.array([0, 1], pa.int64()), "v": values}))
    Commit(ours.table(path)).apply(update.prepare_commit())
    rows[:2] = [(1, None, *rows[0][2:]), (2, b"two", *rows[1][2:])]
    check()
    for merges_blobs in ("false", "true"):
        ours.compact(path, options={"blob-compaction.enabled": merges_blobs})
        check()


@pytest.mark.parametrize(
    ("peer", "options"), [("pypaimon", APPEND), ("paimon_rust", APPEND), ("paimon_rust", KEYED)]
)
def test_we_read_what_peers_write(
    ours: Ours, path: Path, peer: str, options: dict[str, str], request: pytest.FixtureRequest
) -> None:
    ours.create(path, EVERY_SHAPE, options=options)
    request.getfixturevalue(peer).write(path, ROWS)
    assert ours.read(path) == ROWS
    ours.write(path, [(5, b"five", None, None)])
    ours.compact(path, options={"blob-compaction.enabled": "true"})
    assert ours.read(path) == [*ROWS, (5, b"five", None, None)]


def test_system_tables_show_payloads(ours: Ours, tmp_path: Path) -> None:
    catalog = Catalog(ours.runtime, {"warehouse": str(tmp_path)})
    table = create_in(catalog, "t", SCALAR, KEYED)
    table.write([batch_of(table.schema(), [(1, b"one")])])
    assert read(catalog.load_table("db", "t$audit_log")) == [("+I", 1, b"one")]
    assert read(catalog.load_table("db", "t$binlog")) == [("+I", [1], [b"one"])]


def test_pypaimon_follows_our_inline_descriptors(
    ours: Ours, pypaimon: PyPaimon, path: Path, tmp_path: Path
) -> None:
    (tmp_path / "outside").write_bytes(b"0123456789")
    ours.create(path, SCALAR, options=APPEND | {"blob-descriptor-field": "v"})
    ours.write(path, [(1, BlobDescriptor(f"file://{tmp_path}/outside", 2, 3).encode()), (2, None)])
    assert pypaimon.read(path) == ours.read(path) == [(1, b"234"), (2, None)]
    assert not list(path.rglob("*.blob"))


def create_in(
    catalog: Catalog, name: str, columns: dict[str, str], options: dict[str, str]
) -> Table:
    fields = [{"name": column, "type": sql} for column, sql in columns.items()]
    catalog.create_database("db", ignore_if_exists=True)
    definition = TableDefinition.from_json({"fields": fields, "options": options})
    catalog.create_table("db", name, definition)
    return catalog.load_table("db", name)


def oss_options(server: Server, key: str) -> dict[str, str]:
    options = {"endpoint": server.url, "accessKeyId": key, "accessKeySecret": "secret"}
    return {f"fs.oss.{name}": value for name, value in options.items()}


def read(table: Table, columns: list[str] | None = None) -> list[Row]:
    return rows_of(Read(table, columns).plan(Scan(table).next_plan()))


@pytest.mark.parametrize("options", [KEYED | {"bucket": "1"}, APPEND], ids=["packs", "files"])
def test_neighbouring_payloads_share_their_requests(options: dict[str, str]) -> None:
    def blob_requests() -> int:
        return sum(
            "blob" in request.target and request.method != "PUT" for request in server.take()
        )

    rows = [(k, random.Random(k).randbytes(10_000), [b"%d" % k]) for k in range(600)]
    with Server(MockStore("oss")) as server:
        lake = Lake(oss_options(server, "own"), "oss://lake")
        table = create_in(lake.catalog, "t", SCALAR | {"a": "ARRAY<BLOB>"}, options)
        table.write([batch_of(table.schema(), rows)])
        server.take()
        assert len(read(table, ["k"])) == 600 and blob_requests() == 0
        assert read(table) == rows and blob_requests() <= 8
        assert read(Scope(memory_limit=3 << 20).over(table)) == rows

        by_descriptor = table.copy({"blob-as-descriptor": "true"})
        described = read(by_descriptor)
        assert Blob(table, described[7][1]).read_at(9_000, 2_000) == rows[7][1][9_000:]
        server.take()
        copies = [(600 + k, v, None) for k, v, _ in described]
        by_descriptor.write([batch_of(table.schema(), copies)])
        assert blob_requests() < 25
        assert read(table, ["k", "v"])[600:] == [(600 + k, v) for k, v, _ in rows]


@pytest.mark.parametrize("from_table", [False, True])
def test_the_sources_credentials_read_the_sources_and_nothing_else(from_table: bool) -> None:
    store = MockStore("oss")
    store.objects["outside"] = b"payload"
    with Server(store) as server:
        lake, other = Lake(oss_options(server, "own"), "oss://lake"), oss_options(server, "other")
        create_in(lake.catalog, "source", SCALAR, KEYED | other)
        table = create_in(lake.catalog, "t", SCALAR, KEYED)
        source = {"source-table": "db.source"} if from_table else other
        options = {f"blob-descriptor.{key}": value for key, value in source.items()}
        copying = table.copy(options | {"blob-as-descriptor": "true"})
        server.take()
        row = (1, BlobDescriptor("oss://lake/outside").encode())
        copying.write([batch_of(table.schema(), [row])])
        assert read(table) == [(1, b"payload")]
        for request in (each for each in server.take() if "source" not in each.target):
            key = "other" if request.target.endswith("outside") else "own"
            assert f"Credential={key}/" in request.headers["authorization"]


def test_a_source_table_of_a_rest_catalog_gets_our_headers_and_lends_its_token() -> None:
    objects = MockStore("oss")
    with (
        Server(objects) as store,
        Rest(MockCatalog("oss://lake/w", oss_options(store, "admin"))) as rest,
    ):
        rest.mock.snapshots, rest.mock.config["overrides"] = {}, {"data-token.enabled": "true"}
        rest.mock.token_of = lambda table: (oss_options(store, table), 7200)
        catalog = rest.open()
        source = create_in(catalog, "source", SCALAR, KEYED | {"blob-as-descriptor": "true"})
        source.write([batch_of(source.schema(), [(1, b"payload")])])
        described = read(source)
        create_in(catalog, "t", SCALAR, KEYED | {"blob-descriptor.source-table": "db.source"})
        options = {"blob-as-descriptor": "true", "header.X-Job": "7"}
        table = rest.open().load_table("db", "t", options=options)
        rest.take(), store.take()
        table.write([batch_of(table.schema(), described)])

        about_source = [request for request in rest.take() if "source" in route(request)]
        assert about_source and all(request.headers["x-job"] == "7" for request in about_source)
        for request in (each for each in store.take() if "blob" in each.target):
            key = "source" if "source" in request.target else "t"
            assert f"Credential={key}/" in request.headers["authorization"]
        del objects.objects[BlobDescriptor.decode(described[0][1]).uri.removeprefix("oss://lake/")]
        assert read(catalog.load_table("db", "t")) == [(1, b"payload")]


def test_alters_and_renames_that_would_lose_payloads_are_refused(
    ours: Ours, tmp_path: Path
) -> None:
    catalog = Catalog(ours.runtime, {"warehouse": str(tmp_path)})
    table = create_in(catalog, "t", EVERY_SHAPE | {"b": "BYTES"}, KEYED)
    table.write([batch_of(table.schema(), [(*ROWS[0], None)])])
    for changes, named in [
        (SchemaChanges().rename_column("v", "w"), "v"),
        (SchemaChanges().rename_column("a", "w"), "a"),
        (SchemaChanges().set_type("v", "BYTES"), "v"),
        (SchemaChanges().set_type("b", "BLOB"), "b"),
        (SchemaChanges().set_option("changelog-producer", "input"), "changelog-producer"),
        (SchemaChanges().set_option("blob-descriptor-field", "v"), "blob-descriptor-field"),
    ]:
        with pytest.raises(PaimonError, match=f"'{named}'"):
            catalog.alter_table("db", "t", changes)
    with pytest.raises(PaimonError, match=r"UNSUPPORTED.*managed BLOBs"):
        catalog.rename_table(("db", "t"), ("db", "u"))
    assert read(catalog.load_table("db", "t"), list(EVERY_SHAPE)) == ROWS[:1]
