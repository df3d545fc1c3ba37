"""The ways in which real stores differ from a file system, and where credentials may go."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pytest

from libpaimon import (
    BlobDescriptor,
    Code,
    Maintenance,
    PaimonError,
    Read,
    Runtime,
    Scan,
    Table,
    TableDefinition,
)
from stores.lake import Lake, batch, code_of, keys, s3_options
from stores.mock import STAMP, HierarchicalStore, MockStore, refusal
from stores.server import Reply, Request, Server

CONTAINER = "abfs://lake@acme.dfs.core.windows.net"


@pytest.fixture
def store() -> MockStore:
    return MockStore("s3")


@pytest.fixture
def server(store: MockStore) -> Iterator[Server]:
    with Server(store) as server:
        yield server


@pytest.fixture
def lake(server: Server) -> Lake:
    return Lake(s3_options(server.url))


def azure_lake(server: Server) -> Lake:
    options = {"endpoint": server.url, "account.key": "a2V5", "retry.interval": "0"}
    return Lake({f"azure.{key}": value for key, value in options.items()}, CONTAINER)


def root_of(lake: Lake) -> str:
    return lake.warehouse.rsplit("/", 1)[1]


def test_a_store_is_asked_once_whether_it_honours_conditions(
    store: MockStore, server: Server, lake: Lake
) -> None:
    lake.create_fragmented(3)
    assert sum(r.method == "PUT" and ".probe." in r.target for r in server.take()) == 2
    assert not [key for key in store.objects if "probe" in key]


@pytest.mark.parametrize("refuses", [False, True])
def test_nothing_is_committed_where_conditions_do_not_hold(
    store: MockStore, server: Server, lake: Lake, refuses: bool
) -> None:
    lake.create_fragmented(1)
    store.honours_conditions = False
    if refuses:
        server.rule = lambda r: Reply(501) if "if-none-match" in r.headers else None
    table = lake.cold()
    with pytest.raises(PaimonError, match=r"UNSUPPORTED.*conditional creates"):
        table.write([batch([1])])
    assert code_of(lambda: Maintenance(table).create_tag("first")) == Code.UNSUPPORTED
    assert keys(table) == [0]


def test_a_schema_cannot_send_the_hosts_keys_elsewhere(
    server: Server, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ambient")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    with Server(MockStore("s3")) as other:
        lake = Lake(s3_options(server.url), str(tmp_path))
        external = {
            "data-file.external-paths": "s3://lake/t",
            "data-file.external-paths.strategy": "round-robin",
        }
        table = lake.create({"s3.endpoint": other.url, **external})
        with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*'s3.endpoint'"):
            table.write([batch([1])])
        assert other.take() == []
        named = table.copy({"s3.endpoint": other.url})
        named.write([batch([1])])
        assert keys(named) == [1]
        assert all("=testkey/" in request.headers["authorization"] for request in other.take())


def test_a_schema_cannot_redirect_the_reading_of_blob_descriptors(
    server: Server, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ambient")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    route = {"blob-descriptor.s3.endpoint": server.url}
    switches = ["row-tracking.enabled", "data-evolution.enabled", "blob-as-descriptor"]
    fields = [{"name": "k", "type": "BIGINT"}, {"name": "v", "type": "BLOB"}]
    definition = {"fields": fields, "partitionKeys": [], "primaryKeys": []}
    catalog = Lake({}, str(tmp_path)).catalog
    catalog.create_database("db")
    catalog.create_table(
        "db",
        "t",
        TableDefinition.from_json(
            definition | {"options": dict.fromkeys(switches, "true") | route}
        ),
    )
    descriptor = BlobDescriptor("s3://lake/picture", 0, 1).encode()
    rows = pa.record_batch({"k": [1], "v": pa.array([descriptor], pa.large_binary())})
    with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*s3.endpoint"):
        catalog.load_table("db", "t").write([rows])
    assert server.take() == []
    with pytest.raises(PaimonError, match="404"):
        catalog.load_table("db", "t", options=route).write([rows])


def test_system_tables_hide_secrets_and_nothing_else(tmp_path: Path) -> None:
    plain = {"search.tokenizer": "x", "mirror": f"{CONTAINER}/a,s3://lake/b"}
    lake = Lake({}, str(tmp_path))
    lake.create({"s3.secret-key": "hush", "other": "s3://a/b,s3://id:hush@lake/t", **plain})
    for database, name in (("db", "t$options"), ("db", "t$schemas"), ("sys", "all_table_options")):
        table = lake.catalog.load_table(database, name)
        shown = str(Read(table).plan(Scan(table).next_plan()).read_all().to_pylist())
        assert "hush" not in shown and "s3.secret-key" in shown and plain["mirror"] in shown
        assert shown.count("******") == 1


def test_a_metadata_service_is_not_asked_through_the_proxy(monkeypatch: pytest.MonkeyPatch) -> None:
    token = Reply(200, json.dumps({"access_token": "t", "expires_in": 3600}).encode())
    with Server(lambda _: token) as metadata, Server(lambda _: refusal(403, "No")) as proxy:
        for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):
            monkeypatch.setenv(name, metadata.url.removeprefix("http://"))
        monkeypatch.setenv("HOME", "/nonexistent")
        options = {"gs.endpoint": "http://store.invalid", "gs.proxy.host": proxy.url}
        with pytest.raises(PaimonError, match="store answered 403"):
            Table.open(Runtime(), "gs://lake/t", options | {"gs.auth.type": "COMPUTE_ENGINE"})
        assert metadata.take()
        assert {request.headers["host"] for request in proxy.take()} == {"store.invalid"}


@pytest.mark.parametrize("ending", ["success", "failed", "short"])
def test_a_source_stays_until_its_copy_is_whole(ending: str) -> None:
    store = MockStore("azure")
    polls: dict[str, int] = {}

    def copy_slowly(request: Request) -> Reply | None:
        if "x-ms-copy-source" in request.headers:
            polls[request.target] = 0
        if "comp=batch" in request.target and ending == "success":
            assert all(count > 2 for count in polls.values())
        if request.method != "HEAD" or request.target not in polls:
            return None
        polls[request.target] += 1
        status = "pending" if polls[request.target] <= 2 else ending
        if status == "success":
            return None
        return Reply(200, b"?", STAMP | {"x-ms-copy-status": status.replace("short", "success")})

    with Server(store) as server:
        lake = azure_lake(server)
        lake.create_fragmented(1)
        server.rule = copy_slowly
        if ending == "success":
            lake.catalog.rename_table(("db", "t"), ("db", "u"))
            assert polls and all(count == 3 for count in polls.values())
        else:
            assert code_of(lambda: lake.catalog.rename_table(("db", "t"), ("db", "u"))) == Code.IO
        (name,) = lake.catalog.list_tables("db")
        assert name == ("u" if ending == "success" else "t")
        server.rule = lambda _: None
        assert keys(lake.catalog.load_table("db", name)) == [0]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (refusal(200, "InternalError"), Code.UNAVAILABLE),
        (refusal(200, "AccessDenied"), Code.PERMISSION_DENIED),
        (Reply(200), Code.IO),
    ],
)
def test_a_copy_that_fails_with_status_200_loses_nothing(
    server: Server, lake: Lake, reply: Reply, code: Code
) -> None:
    lake.create_fragmented(1)
    server.rule = lambda request: reply if "x-amz-copy-source" in request.headers else None
    assert code_of(lambda: lake.catalog.rename_table(("db", "t"), ("db", "u"))) == code
    assert (lake.catalog.list_tables("db"), keys(lake.cold())) == (["t"], [0])


def test_empty_directories_of_a_hierarchical_namespace_go_with_their_table() -> None:
    store = HierarchicalStore()
    with Server(store) as server:
        lake = azure_lake(server)
        for name in ("renamed", "t"):
            upkeep = Maintenance(lake.create_fragmented(1))
            upkeep.create_tag("once")
            upkeep.delete_tag("once")
            if name != "t":
                lake.catalog.rename_table(("db", "t"), ("db", name))
        assert keys(lake.catalog.load_table("db", "renamed")) == [0]
        lake.catalog.drop_database("db", cascade=True)
        assert store.directories == {root_of(lake)}


def test_a_database_without_a_marker_outlives_its_last_table(store: MockStore, lake: Lake) -> None:
    lake.create()
    lake.catalog.create_database("other")
    del store.objects[f"{root_of(lake)}/db.db/"]
    lake.catalog.rename_table(("db", "t"), ("other", "SlowDown"))
    del store.objects[f"{root_of(lake)}/other.db/"]
    lake.catalog.drop_table("other", "SlowDown")
    assert lake.catalog.list_databases() == ["db", "other"]


def test_odd_keys_are_passed_over_and_dropped_with_their_tree(store: MockStore, lake: Lake) -> None:
    table = lake.create_fragmented(1)
    root = root_of(lake)
    lasting = {f"{root}//a", f"{root}/../b", f"{root}/c\x01"}
    odd = {f"{root}/db.db//R&D", f"{root}/db.db/t//", f"{root}/db.db/t/snapshot///d"}
    store.objects |= dict.fromkeys(lasting | odd, b"x")
    assert (lake.catalog.list_databases(), lake.catalog.list_tables("db")) == (["db"], ["t"])
    assert Maintenance(table).remove_orphan_files(dry_run=True) == []
    lake.catalog.drop_database("db", cascade=True)
    assert store.objects.keys() == lasting | {f"{root}/"}


@pytest.mark.parametrize("code", ["NoSuchBucket", "ContainerNotFound"])
def test_a_missing_bucket_is_no_empty_lake(code: str) -> None:
    with Server(lambda _: refusal(404, code)) as server:
        lake = Lake(s3_options(server.url)) if code == "NoSuchBucket" else azure_lake(server)
        for work in (lake.catalog.list_databases, lake.cold, lake.create):
            with pytest.raises(PaimonError, match=f"INVALID_ARGUMENT.*{code}"):
                work()


def test_the_processs_region_is_only_a_first_guess(
    server: Server, lake: Lake, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("AWS_REGION", "us-west-2")
    moved = refusal(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>")
    server.rule = lambda r: None if "/eu-west-1/" in r.headers["authorization"] else moved
    assert keys(lake.create_fragmented(1)) == [0]
    assert "/us-west-2/" in server.take()[0].headers["authorization"]


def test_an_expired_token_is_named_though_a_head_has_no_body(server: Server, lake: Lake) -> None:
    server.rule = lambda _: refusal(400, "ExpiredToken")
    with pytest.raises(PaimonError, match=r"PERMISSION_DENIED.*ExpiredToken"):
        lake.catalog.create_database("db")
    assert server.take()[0].method == "HEAD"
