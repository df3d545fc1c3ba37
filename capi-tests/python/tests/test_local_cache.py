"""The cache on the local disk, in front of object stores."""

import itertools
import multiprocessing
import random
import resource
import signal
from collections.abc import Mapping
from multiprocessing.synchronize import Semaphore
from pathlib import Path

import pytest

from bindings.file_system import FileSystem
from catalogs.mock import MockCatalog
from catalogs.rest import Rest, column, insert
from libpaimon import Catalog, Code, Read, Runtime, Scan, Scope, Table
from stores.lake import KEYED, Lake, batch, code_of, keys
from stores.mock import MockStore, refusal
from stores.server import Reply, Request, Server

SPAWN = multiprocessing.get_context("spawn")
ROWS = list(range(300))
SECOND_KEYS = {"s3.access-key": "secondkey", "s3.secret-key": "secondsecret"}


def caching(directory: Path, max_size: str = "64 mb") -> dict[str, str]:
    return {
        "local-cache.enabled": "true",
        "local-cache.dir": str(directory),
        "local-cache.max-size": max_size,
    }


def requests_for_data(server: Server) -> list[str]:
    """All since the last call, but those for snapshots and schemas."""
    targets = (request.target for request in server.take())
    return [target for target in targets if "/snapshot" not in target and "/schema" not in target]


def fill(lake: Lake) -> None:
    table = lake.create()
    for start in ROWS[::100]:
        table.write([batch(range(start, start + 100), value_size=1000)])


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_a_second_scan_makes_no_request_for_data(
    proxy: Server, lake: Lake, tmp_path: Path, format: str
) -> None:
    table = lake.create({**KEYED, "file.format": format, "deletion-vectors.enabled": "true"})
    table.write([batch(range(600), value_size=10_000)])
    table.write([batch(range(590, 610))])
    proxy.take()
    assert keys(lake.cold(caching(tmp_path))) == list(range(610))
    assert len(requests_for_data(proxy)) > 5

    catalog = Catalog(Runtime(), {"warehouse": lake.warehouse, **lake.options, **caching(tmp_path)})
    serial = lake.cold({**caching(tmp_path), "threads": "0"})
    for again in (catalog.load_table("db", "t"), serial):
        scope = Scope()
        proxy.take()
        assert keys(scope.over(again)) == list(range(610))
        assert requests_for_data(proxy) == []
        metrics = scope.metrics()
        assert metrics["io.read.bytes"] < 10_000 < 6_000_000 < metrics["local-cache.read.bytes"]
        assert metrics["memory.reserved.bytes"] == 0


def test_a_table_that_is_made_again_is_read_anew(lake: Lake, tmp_path: Path) -> None:
    for key in (1, 2):
        lake.create().write([batch([key])])
        assert keys(lake.cold(caching(tmp_path))) == [key]
        lake.catalog.drop_table("db", "t")


def test_other_keys_and_other_stores_get_nothing(proxy: Server, lake: Lake, tmp_path: Path) -> None:
    fill(lake)
    table = lake.cold(caching(tmp_path))
    plan = Scan(table).next_plan()
    assert keys(table) == ROWS

    def code_with(options: Mapping[str, str]) -> Code:
        return code_of(lambda: Read(table.copy(options)).plan(plan).read_all())

    assert code_with({"s3.secret-key": "guessed"}) == Code.PERMISSION_DENIED
    with Server(lambda _: refusal(404, "NoSuchKey")) as other:
        # That store has neither the files nor their snapshot.
        assert code_with({"s3.endpoint": other.url}) == Code.SNAPSHOT_EXPIRED


def test_renewed_keys_start_cold_unless_their_principal_is_named(
    proxy: Server, lake: Lake, tmp_path: Path
) -> None:
    fill(lake)
    for name in ("", "analyst"):
        client = FileSystem({**lake.options, "local-cache.principal": name})
        table = client.under(lake.cold(caching(tmp_path)))
        assert keys(table) == ROWS
        client.renew_credentials(SECOND_KEYS)
        proxy.take()
        assert keys(table) == ROWS
        assert len(requests_for_data(proxy)) == (0 if name else 3)


def test_a_callbacks_keys_start_cold_unless_their_principal_is_named(
    proxy: Server, lake: Lake, tmp_path: Path
) -> None:
    fill(lake)
    first_keys = {key: lake.options[key] for key in SECOND_KEYS}
    for name, issued, is_cold in (
        ("", first_keys, True),
        ("", SECOND_KEYS, True),
        ("analyst", first_keys, True),
        ("analyst", SECOND_KEYS, False),
        ("auditor", SECOND_KEYS, True),
    ):
        options = {"s3.endpoint": proxy.url, "local-cache.principal": name}
        client = FileSystem.with_credentials(options, issued.copy)
        table = client.under(lake.cold(caching(tmp_path)))
        proxy.take()
        assert keys(table) == ROWS
        assert bool(requests_for_data(proxy)) == is_cold


def test_a_reply_to_other_keys_is_not_kept(proxy: Server, lake: Lake, tmp_path: Path) -> None:
    lake.create().write([batch([1])])
    client = FileSystem(lake.options)
    table = client.under(lake.cold(caching(tmp_path)))

    def renew_before_the_retry(request: Request) -> Reply | None:
        if ".parquet" in request.target and "testkey" in request.headers["authorization"]:
            client.renew_credentials(SECOND_KEYS)
            return refusal(503, "SlowDown")
        return None

    proxy.rule = renew_before_the_retry
    assert keys(table) == [1]
    client.renew_credentials({})
    proxy.rule = lambda sent: refusal(403, "AccessDenied") if ".parquet" in sent.target else None
    assert code_of(lambda: keys(table)) == Code.PERMISSION_DENIED


def test_data_tokens_share_within_one_catalog_and_its_server_places_no_cache(
    tmp_path: Path,
) -> None:
    def token(id: str) -> dict[str, str]:
        secret = {"fs.oss.accessKeySecret": "made-up"}
        return {"fs.oss.endpoint": store.url, "fs.oss.accessKeyId": id, **secret}

    serial = itertools.count()
    with (
        Server(MockStore("oss")) as store,
        Rest(MockCatalog("oss://lake/w", token("admin"))) as rest,
    ):
        rest.mock.snapshots = {}
        rest.mock.config["overrides"] = {"data-token.enabled": "true", **caching(tmp_path / "its")}
        rest.mock.token_of = lambda _: (token(f"key{next(serial)}"), 7200)
        insert(rest.create(), 1)
        first, second = (rest.open(caching(tmp_path / "ours")) for _ in range(2))
        for catalog, fetches in ((first, True), (first, False), (second, True)):
            store.take()
            assert column(catalog.load_table("db", "t")) == [1]
            assert any(".parquet" in request.target for request in store.take()) == fetches
    assert [path.name for path in tmp_path.iterdir()] == ["ours"]


def scan_for_ever(
    location: str, options: Mapping[str, str], cache: Mapping[str, str], scans: Semaphore
) -> None:
    while keys(Table.open(Runtime(cache), location, options)) == ROWS:
        scans.release()


def test_processes_that_are_killed_and_damage_change_no_result(lake: Lake, tmp_path: Path) -> None:
    fill(lake)
    # It holds half of the table, so every scan writes.
    cache, scans, chance = caching(tmp_path, "160 kb"), SPAWN.Semaphore(0), random.Random(1)
    arguments = (lake.location, lake.options, cache, scans)
    readers = [SPAWN.Process(target=scan_for_ever, args=arguments, daemon=True) for _ in range(2)]
    for reader in readers:
        reader.start()
    for _ in range(12):
        assert scans.acquire(timeout=60)
        (file,) = tmp_path.iterdir()
        with file.open("r+b") as damaged:
            damaged.seek(chance.randrange(150_000))
            damaged.write(chance.randbytes(100))
    for reader in readers:
        reader.kill()
        reader.join()
        assert reader.exitcode == -signal.SIGKILL
    assert keys(lake.cold(cache)) == ROWS
    assert [file.stat().st_size <= 160 << 10 for file in tmp_path.iterdir()] == [True]


def scan_without_room(location: str, options: Mapping[str, str], cache: Mapping[str, str]) -> None:
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    for room in (0, 200_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        scope = Scope()
        assert keys(scope.over(Table.open(Runtime(cache), location, options))) == ROWS
        assert scope.metrics()["local-cache.failed.attempts"] > 0


def test_a_cache_that_cannot_grow_changes_no_result(lake: Lake, tmp_path: Path) -> None:
    fill(lake)
    arguments = (lake.location, lake.options, caching(tmp_path, "1 mb"))
    reader = SPAWN.Process(target=scan_without_room, args=arguments)
    reader.start()
    reader.join()
    assert reader.exitcode == 0
