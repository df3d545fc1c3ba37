"""Failures and stalls of S3."""

import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from libpaimon import Code, Commit, Compaction, Maintenance, Runtime, Scan, Scope, Table, Write
from stores.lake import KEYED, Lake, batch, code_of, keys, read, s3_options
from stores.mock import refusal
from stores.server import Fault, Reply, Request, Rule, Server

FAULTS: list[Fault | Reply] = [
    Reply(500),
    refusal(503, "SlowDown"),
    Fault.LATE_500,
    Fault.DROP_REPLY,
    Fault.CUT_BODY,
]


def on(method: str, fragment: str, fault: Fault | Reply, times: int = 1000) -> Rule:
    left = iter(range(times))

    def rule(request: Request) -> Fault | Reply | None:
        matches = request.method == method and fragment in request.target
        return fault if matches and next(left, None) is not None else None

    return rule


@pytest.mark.parametrize("seed", range(3))
def test_passing_faults_lose_and_double_nothing(proxy: Server, seed: int) -> None:
    chance = random.Random(seed)
    proxy.rule = lambda _: chance.choice(FAULTS) if chance.random() < 0.25 else None
    patient = {"s3.retry.limit": "40", "s3.retry.interval": "0"}
    lake, scope = Lake(s3_options(proxy.url) | patient), Scope()
    table = scope.over(lake.create({"compaction.min.file-num": "2"}))
    for key in range(4):
        assert table.write([batch([key])]) == key + 1
    table.write([batch(range(4, 16), value_size=1 << 20)])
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
    assert table.write([batch([1])]) == 1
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
    assert code_of(lambda: table.write([rows])) == Code.UNAVAILABLE
    assert sum(r.method == "DELETE" and "uploadId" in r.target for r in proxy.take()) == 1
    proxy.rule = on("POST", "uploadId", Fault.DROP_REPLY, times=1)
    table.write([rows])
    assert keys(table) == list(range(12))


WORK: dict[str, tuple[str, Callable[[Table], object]]] = {
    "plan": ("/manifest/", lambda table: Scan(table).next_plan()),
    "read": (".parquet", read),
    "write": (".parquet", lambda table: table.write([batch([9])])),
    "upload": ("partNumber", lambda t: t.write([batch(range(12), "p", 1 << 20)])),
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
        keyed.write([batch([key])])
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
