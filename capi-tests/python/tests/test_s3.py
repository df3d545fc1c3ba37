"""Tables on a real S3 server, through a proxy that records requests and injects faults."""

import os
import random
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from libpaimon import (
    Branches,
    Code,
    Commit,
    Compaction,
    FileSystem,
    Maintenance,
    PaimonError,
    Predicate,
    Read,
    Runtime,
    Scan,
    Scope,
    Table,
    Write,
    write_and_commit,
)
from libpaimon.catalog import identifier
from libpaimon.native import call
from stores.lake import Lake, batch, keys, read, s3_options
from stores.mock import refusal
from stores.server import Fault, Reply, Request, Rule, Server, proxy_to

KEYED = {"primary-key": "k", "bucket": "1"}
FAULTS: list[Fault | Reply] = [
    Reply(500),
    refusal(503, "SlowDown"),
    Fault.LATE_500,
    Fault.DROP_REPLY,
    Fault.CUT_BODY,
]


@pytest.fixture
def address() -> str:
    return os.environ.get("PAIMON_TEST_S3") or pytest.skip("S3 NOT TESTED: use `make test`")


@pytest.fixture
def proxy(address: str) -> Iterator[Server]:
    with proxy_to(address) as server:
        yield server


@pytest.fixture
def lake(proxy: Server) -> Lake:
    return Lake(s3_options(proxy.url))


def code_of(work: Callable[[], object]) -> Code:
    """An Arrow stream gives only the text of its error."""
    with pytest.raises(Exception) as raised:
        work()
    return Code[str(raised.value).split(":")[0]]


def on(method: str, fragment: str, fault: Fault | Reply, times: int = 1000) -> Rule:
    left = iter(range(times))

    def rule(request: Request) -> Fault | Reply | None:
        matches = request.method == method and fragment in request.target
        return fault if matches and next(left, None) is not None else None

    return rule


def test_a_branch_is_renamed_published_and_deleted(lake: Lake) -> None:
    main = lake.create(KEYED)
    write_and_commit(main, [batch([1])])
    Maintenance(main).create_tag("base")
    branches = Branches(main)
    branches.create("d", "base")
    branches.create("dév 2")
    branches.rename("d", "dev")
    assert branches.names() == ["dev", "dév 2"]
    dev = lake.catalog.load_table("db", "t$branch_dev")
    write_and_commit(dev, [batch([2])])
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
        write_and_commit(table, [batch(ids, partition) for partition in partitions])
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


@pytest.mark.parametrize("seed", range(3))
def test_passing_faults_lose_and_double_nothing(proxy: Server, seed: int) -> None:
    chance = random.Random(seed)
    proxy.rule = lambda _: chance.choice(FAULTS) if chance.random() < 0.25 else None
    patient = {"s3.retry.limit": "40", "s3.retry.interval": "0"}
    lake, scope = Lake(s3_options(proxy.url) | patient), Scope()
    table = scope.over(lake.create({"compaction.min.file-num": "2"}))
    for key in range(4):
        assert write_and_commit(table, [batch([key])]) == key + 1
    write_and_commit(table, [batch(range(4, 16), value_size=1 << 20)])
    assert Compaction(table, full=True).apply() == 6
    retain_one = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
    assert Maintenance(table.copy(retain_one)).expire_snapshots() == 5
    assert keys(lake.cold()) == list(range(16))
    assert scope.metrics()["io.retried.requests"] > 10


@pytest.mark.parametrize("fault", [Fault.DROP_REPLY, Fault.LATE_500])
def test_a_lost_reply_to_a_commit_is_settled_by_reading_back(
    proxy: Server, lake: Lake, fault: Fault
) -> None:
    proxy.rule = on("PUT", "/schema-0", fault)
    table = lake.create()
    proxy.rule = on("PUT", "/snapshot-", fault)
    assert write_and_commit(table, [batch([1])]) == 1
    assert sum(r.method == "PUT" and "/snapshot-" in r.target for r in proxy.take()) == 1
    assert keys(lake.cold()) == [1]


@pytest.mark.parametrize("fault", [Fault.DROP_REPLY, Reply(503)])
def test_an_outage_during_a_commit_is_unknown_and_a_retry_applies_it_once(
    proxy: Server, lake: Lake, fault: Fault | Reply
) -> None:
    table = lake.create()
    writer = Write(table, "job")
    writer.batch(batch([1]))
    messages = writer.prepare_commit(7)

    def break_down(request: Request) -> Fault | Reply | None:
        if request.method == "PUT" and "/snapshot-" in request.target:
            proxy.rule = lambda _: Reply(503)
            return fault
        return None

    proxy.rule = break_down
    assert code_of(lambda: Commit(table, "job").apply(messages, 7)) == Code.COMMIT_UNKNOWN
    proxy.rule = lambda _: None
    Commit(table, "job").filter_and_apply(messages, 7)
    assert (keys(lake.cold()), Scan(table).next_plan().snapshot_id()) == ([1], 1)


def test_lasting_failures_keep_their_class_in_mid_stream(proxy: Server, lake: Lake) -> None:
    table = lake.create_fragmented(2)
    cases: list[tuple[Fault | Reply, Code]] = [
        *((fault, Code.UNAVAILABLE) for fault in FAULTS),
        (refusal(403, "AccessDenied"), Code.PERMISSION_DENIED),
        (refusal(400, "ExpiredToken"), Code.PERMISSION_DENIED),
        (refusal(404, "NoSuchKey"), Code.NOT_FOUND),
        (refusal(416, "InvalidRange"), Code.CORRUPT),
    ]
    for fault, code in cases:
        proxy.rule = on("GET", ".parquet", fault)
        assert code_of(lambda: keys(table)) == code, fault
    proxy.rule = on("GET", ".parquet", Fault.STALL)
    impatient = table.copy({"s3.connection.timeout": "1 s", "s3.retry.limit": "0"})
    assert code_of(lambda: keys(impatient)) == Code.UNAVAILABLE


def test_a_failed_upload_is_aborted_and_a_lost_completion_is_not(proxy: Server, lake: Lake) -> None:
    table, rows = lake.create(), batch(range(12), value_size=1 << 20)
    proxy.rule = on("PUT", "partNumber=2", Reply(503))
    assert code_of(lambda: write_and_commit(table, [rows])) == Code.UNAVAILABLE
    assert sum(r.method == "DELETE" and "uploadId" in r.target for r in proxy.take()) == 1
    proxy.rule = on("POST", "uploadId", Fault.DROP_REPLY, times=1)
    write_and_commit(table, [rows])
    assert keys(table) == list(range(12))


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_format_table_is_written_and_overwritten(lake: Lake, format: str) -> None:
    table = lake.create({"type": "format-table", "file.format": format, "partition": "p"})
    write_and_commit(table, [batch([1], "a/b"), batch([2], "c")])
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


def test_the_schemas_endpoint_serves_unless_a_file_system_is_given(
    address: str, proxy: Server, tmp_path: Path
) -> None:
    lake = Lake(s3_options(f"http://{address}"))
    table = lake.create({"s3.endpoint": proxy.url})
    write_and_commit(table, [batch([1])])
    assert any(".parquet" in request.target for request in proxy.take())
    assert (keys(FileSystem(lake.options).under(table)), proxy.take()) == ([1], [])
    local = Lake({}, str(tmp_path)).create(s3_options(proxy.url))
    write_and_commit(local, [batch([2])])
    assert (keys(local), proxy.take()) == ([2], [])


class Gate:
    """Holds matching requests back until `width` of them wait together."""

    def __init__(self, fragment: str, width: int) -> None:
        self.fragment, self.arrivals = fragment, iter(range(1, 1 << 30))
        self.width, self.opened, self.was_full = width, threading.Event(), False

    def __call__(self, request: Request) -> None:
        if self.fragment in request.target and "manifest-list" not in request.target:
            if next(self.arrivals) == self.width and not self.opened.is_set():
                self.was_full = True
                self.opened.set()
            self.opened.wait(10)
            self.opened.set()


def test_small_files_cost_one_request_each_and_go_together(proxy: Server, lake: Lake) -> None:
    table = lake.create_fragmented(40)
    proxy.take()
    write_and_commit(table, [batch([40])])
    assert len(proxy.take()) <= 13

    cold = lake.cold()
    proxy.take()
    proxy.rule = gate = Gate("/manifest/", 30)
    plan = Scan(cold).next_plan()
    # The hint, a look beyond it, the snapshot and its two lists.
    assert (len(proxy.take()), gate.was_full) == (5 + 41, True)
    proxy.rule = gate = Gate(".parquet", 30)
    assert Read(cold).plan(plan).read_all().num_rows == 41
    assert (len(proxy.take()), gate.was_full) == (41, True)


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_a_large_file_is_read_in_few_parallel_ranges(
    proxy: Server, lake: Lake, format: str
) -> None:
    table = lake.create({"file.format": format, "parquet.page.size": "65536"})
    write_and_commit(table, [batch(range(20_000), value_size=1000)])

    def fetched(columns: list[str], filter: Predicate | None = None) -> tuple[int, int]:
        scope, plan = Scope(), Scan(table).next_plan()
        rows = Read(scope.over(table), columns, filter).plan(plan).read_all()
        assert rows.num_rows == (20_000 if filter is None else 1)
        assert scope.metrics()["memory.reserved.bytes"] == 0
        return scope.metrics()["io.http.requests"], scope.metrics()["io.read.bytes"]

    gate = Gate(f".{format}", 3)

    def hold_long_ranges(request: Request) -> None:
        first, _, last = request.headers.get("range", "=0-0").split("=")[1].partition("-")
        if int(last) - int(first) > 1 << 20:
            gate(request)

    proxy.rule = hold_long_ranges
    requests, size = fetched(["k", "p", "v"])
    assert requests <= 8 and size < 22_000_000 and gate.was_full
    if format != "avro":
        assert fetched(["k"])[1] < 1_000_000
    if format == "parquet":
        # The matching page of `k` spans a third of the rows.
        requests, size = fetched(["k", "v"], Predicate.parse(["=", "k", 10_000]))
        assert requests <= 5 and size < 8_000_000
    assert keys(table) == list(range(20_000))


def test_readers_slow_down_under_a_memory_limit(lake: Lake) -> None:
    table = lake.create({"read.batch-size": "4096"})
    for start in range(0, 120_000, 30_000):
        write_and_commit(table, [batch(range(start, start + 30_000), value_size=200)])
    free, tight = Scope(), Scope(memory_limit=2 << 20)
    for scope in (free, tight):
        assert read(scope.over(table))["k"].to_pylist() == list(range(120_000))
        assert scope.metrics()["memory.reserved.bytes"] == 0
    assert (
        tight.metrics()["memory.peak.bytes"] <= 2 << 20 < free.metrics()["memory.peak.bytes"] // 2
    )
    assert code_of(lambda: read(Scope(memory_limit=1000).over(table))) == Code.MEMORY_LIMIT


WORK: dict[str, tuple[str, Callable[[Table], object]]] = {
    "plan": ("/manifest/", lambda table: Scan(table).next_plan()),
    "read": (".parquet", read),
    "write": (".parquet", lambda table: write_and_commit(table, [batch([9])])),
    "upload": ("partNumber", lambda t: write_and_commit(t, [batch(range(12), "p", 1 << 20)])),
    "commit": ("/manifest/", lambda table: Commit(table).truncate()),
    "compact": (".parquet", lambda table: Compaction(table, full=True).apply()),
}


@pytest.mark.parametrize("threads", ["0", "2"])
@pytest.mark.parametrize("name", WORK)
def test_work_on_a_stalled_store_can_be_cancelled(
    proxy: Server, lake: Lake, name: str, threads: str
) -> None:
    (fragment, work), scope = WORK[name], Scope()
    keyed = lake.create(KEYED)
    for key in range(2):
        write_and_commit(keyed, [batch([key])])
    table = lake.cold({"threads": threads})
    # From then on nothing answers, so cleaning up must not wait either.
    proxy.rule = lambda r: Fault.STALL if proxy.stalled.is_set() or fragment in r.target else None
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(code_of, lambda: work(scope.over(table)))
        assert proxy.stalled.wait(30)
        scope.cancel()
        # Half of the timeout that would end the wait without a cancellation.
        assert outcome.result(30) == Code.CANCELLED
    proxy.rule = lambda _: None
    assert (keys(table), scope.metrics()["memory.reserved.bytes"]) == ([0, 1], 0)


def test_a_deadline_ends_a_stalled_load(proxy: Server, lake: Lake) -> None:
    proxy.rule = lambda _: Fault.STALL
    runtime = Scope(timeout_millis=50).over(Runtime())
    assert (
        code_of(lambda: Table.open(runtime, lake.location, lake.options)) == Code.DEADLINE_EXCEEDED
    )
