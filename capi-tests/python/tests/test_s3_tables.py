"""Tables, credentials and endpoints on S3."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bindings.file_system import FileSystem
from libpaimon import (
    Branches,
    Code,
    Commit,
    Compaction,
    Maintenance,
    PaimonError,
    Read,
    Runtime,
    Scan,
    Table,
    Write,
)
from libpaimon.catalog import identifier
from libpaimon.native import call
from stores.lake import KEYED, Lake, batch, code_of, keys, read, s3_options
from stores.mock import refusal
from stores.server import Reply, Server, proxy_to


def test_a_branch_is_renamed_published_and_deleted(lake: Lake) -> None:
    main = lake.create(KEYED)
    main.write([batch([1])])
    Maintenance(main).create_tag("base")
    branches = Branches(main)
    branches.create("d", "base")
    branches.create("dév 2")
    branches.rename("d", "dev")
    assert branches.names() == ["dev", "dév 2"]
    dev = lake.catalog.load_table("db", "t$branch_dev")
    dev.write([batch([2])])
    assert (keys(main), keys(dev)) == ([1], [1, 2])
    branches.fast_forward("dev")
    branches.delete("dev")
    assert (branches.names(), keys(lake.cold())) == (["dév 2"], [1, 2])
    assert code_of(lambda: keys(dev)) == Code.NOT_FOUND


def test_pypaimon_reads_escaped_partitions_after_compaction_and_expiry(address: str) -> None:
    from pyarrow import fs
    from pypaimon import CatalogFactory

    lake = Lake(s3_options(f"http://{address}"))
    table = lake.create({"primary-key": "p,k", "partition": "p", "bucket": "1"})
    partitions = ["a/b", "100%", "x=y:z", "a b+c", "é?#", "%2F"]
    for ids in ([1, 2], [2, 3]):
        table.write([batch(ids, partition) for partition in partitions])
    Compaction(table, full=True).apply()
    retain_one = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
    assert Maintenance(table.copy(retain_one)).expire_snapshots() == 2

    expected = sorted((key, partition) for key in (1, 2, 3) for partition in partitions)
    assert sorted((row["k"], row["p"]) for row in read(lake.cold()).to_pylist()) == expected
    peer = {"warehouse": lake.warehouse, **lake.options, "s3.region": "us-east-1"}
    builder = CatalogFactory.create(peer).get_table("db.t").new_read_builder()
    rows = builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist()
    assert sorted((row["k"], row["p"]) for row in rows) == expected

    s3 = fs.S3FileSystem(
        access_key="testkey",
        secret_key="testsecret",
        region="us-east-1",
        endpoint_override=f"http://{address}",
    )
    stored = s3.get_file_info(fs.FileSelector(lake.location.removeprefix("s3://"), recursive=True))
    names = ["a%2Fb", "100%25", "x%3Dy%3Az", "a b+c", "é%3F%23", "%252F"]
    directories = [file.path.split("/")[-3] for file in stored if file.extension == "parquet"]
    assert sorted(directories) == sorted(f"p={name}" for name in names)


def test_racing_committers_each_land_once(address: str) -> None:
    lake = Lake(s3_options(f"http://{address}"))
    lake.create({"commit.max-retries": "100", "commit.max-retry-wait": "50 ms"})
    together = threading.Barrier(4)

    def commit(racer: int) -> list[int]:
        table, ids = lake.cold(), []
        for round in range(3):
            writer = Write(table)
            writer.batch(batch([4 * round + racer]))
            messages = writer.prepare_commit()
            together.wait(60)
            ids.append(Commit(table).apply(messages))
        return ids

    with ThreadPoolExecutor(4) as pool:
        ids = [id for some in pool.map(commit, range(4)) for id in some]
    assert sorted(ids) == list(range(1, 13))
    assert keys(lake.cold()) == list(range(12))


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_format_table_is_written_and_overwritten(lake: Lake, format: str) -> None:
    table = lake.create({"type": "format-table", "file.format": format, "partition": "p"})
    table.write([batch([1], "a/b"), batch([2], "c")])
    writer = Write(table)
    writer.batch(batch([3, 4], "c", value_size=1_200_000))
    messages = writer.prepare_commit()
    assert keys(table) == [1, 2]
    Commit(table, overwrite={}).apply(messages)
    assert keys(lake.cold()) == [1, 3, 4]


def test_a_table_is_renamed_and_dropped(lake: Lake) -> None:
    lake.create_fragmented(2)
    call("catalog_rename_table", lake.catalog, identifier("db", "t"), identifier("db", "u"))
    assert (lake.catalog.list_tables("db"), keys(lake.catalog.load_table("db", "u"))) == (
        ["u"],
        [0, 1],
    )
    call("catalog_remove_database", lake.catalog, "db", False, True)
    assert lake.catalog.list_databases() == []


def test_wrong_keys_are_denied_without_showing_them(proxy: Server, lake: Lake) -> None:
    lake.create()
    for wrong in ({"s3.secret-key": "hush-1"}, {"s3.access-key": "hush-2"}):
        with pytest.raises(PaimonError) as raised:
            Table.open(Runtime(), lake.location, lake.options | wrong)
        assert raised.value.code == Code.PERMISSION_DENIED
        assert "hush" not in str(raised.value) and "testkey" not in str(raised.value)


def test_credentials_are_renewed_under_an_open_stream(proxy: Server, lake: Lake) -> None:
    lake.create_fragmented(3)
    file_system = FileSystem(lake.options)
    table = Table.open(file_system.under(Runtime({"threads": "0"})), lake.location)
    stream = Read(table).plan(Scan(table).next_plan())
    assert stream.read_next_batch().num_rows == 1
    proxy.rule = lambda r: Reply(403) if "=testkey/" in r.headers["authorization"] else None
    assert code_of(lambda: keys(table)) == Code.PERMISSION_DENIED
    renewed = {"fs.s3a.access.key": "secondkey", "fs.s3a.secret.key": "secondsecret"}
    file_system.renew_credentials(renewed)
    assert (stream.read_all().num_rows, keys(table)) == (2, [0, 1, 2])
    assert code_of(lambda: file_system.renew_credentials(lake.options)) == Code.INVALID_ARGUMENT


def test_a_region_that_was_not_given_is_learned(proxy: Server, lake: Lake) -> None:
    lake.create_fragmented(1)
    moved = refusal(400, "AuthorizationHeaderMalformed", "<Region>eu-west-3</Region>")
    proxy.rule = lambda r: None if "/eu-west-3/" in r.headers["authorization"] else moved
    proxy.take()
    assert keys(lake.cold()) == [0]
    assert sum("/eu-west-3/" not in r.headers["authorization"] for r in proxy.take()) == 1
    with pytest.raises(PaimonError, match="eu-west-3"):
        Table.open(Runtime(), lake.location, lake.options | {"s3.region": "us-east-2"})


def test_caches_follow_the_runtime_and_the_endpoint(
    address: str, proxy: Server, lake: Lake
) -> None:
    lake.create_fragmented(2)

    def manifests_read(server: Server, table: Table) -> int:
        server.take()
        assert keys(table) == [0, 1]
        return sum("/manifest/" in request.target for request in server.take())

    runtime = Runtime()
    table = Table.open(runtime, lake.location, lake.options)
    assert manifests_read(proxy, table) == 4
    assert manifests_read(proxy, table.copy({"read.batch-size": "7"})) == 0
    assert manifests_read(proxy, Table.open(runtime, lake.location, lake.options)) == 0
    assert manifests_read(proxy, lake.cold()) == 4
    with proxy_to(address) as other:
        elsewhere = table.copy({"s3.endpoint": other.url})
        proxy.take()
        assert (manifests_read(other, elsewhere), proxy.take()) == (4, [])


def test_the_schemas_endpoint_and_keys_serve_unless_a_file_system_is_given(
    address: str, proxy: Server, tmp_path: Path
) -> None:
    lake = Lake(s3_options(f"http://{address}"))
    table = lake.create(s3_options(proxy.url))
    table.write([batch([1])])
    assert any(".parquet" in request.target for request in proxy.take())
    assert (keys(FileSystem(lake.options).under(table)), proxy.take()) == ([1], [])
    local = Lake({}, str(tmp_path)).create(s3_options(proxy.url))
    local.write([batch([2])])
    assert (keys(local), proxy.take()) == ([2], [])
