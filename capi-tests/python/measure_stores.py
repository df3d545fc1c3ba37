"""Measures how well latency is hidden, and how fast a cancellation returns.

Run it under scripts/with_s3.py, with a release build.
"""

import os
import statistics
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from libpaimon import Commit, Compaction, Read, Scan, Scope, Table, Write
from stores.lake import Lake, batch, read, s3_options
from stores.server import Fault, Server, proxy_to

FILES, DELAY_SECONDS = 200, 0.030


def requests(proxy: Server) -> str:
    methods = Counter(request.method for request in proxy.take())
    return f"{methods.total()} requests {dict(methods)}"


def plan_and_read(table: Table) -> tuple[float, float]:
    start = time.perf_counter()
    plan = Scan(table).next_plan()
    planned = time.perf_counter()
    assert Read(table).plan(plan).read_all().num_rows == FILES
    return planned - start, time.perf_counter() - planned


def latency(proxy: Server, lake: Lake) -> None:
    proxy.rule = lambda _: time.sleep(DELAY_SECONDS)
    serial = plan_and_read(lake.cold({"threads": "0"}))
    runs = [plan_and_read(lake.cold()) for _ in range(5)]
    for step, name in enumerate(("plan", "read")):
        median = statistics.median(run[step] for run in runs)
        print(f"{name}: {serial[step]:.2f} s serial, {median:.2f} s by default")
    proxy.rule = lambda _: None
    proxy.take()
    table = lake.cold()
    plan_and_read(table)
    print("load and cold scan:", requests(proxy))
    writer = Write(table)
    writer.batch(batch([FILES]))
    messages = writer.prepare_commit()
    print("write of one file:", requests(proxy))
    Commit(table).apply(messages)
    print("its commit:", requests(proxy))


def cancellation(proxy: Server, lake: Lake, name: str, work: Callable[[Table], object]) -> None:
    proxy.rule = lambda _: None
    proxy.stalled.clear()
    scope, table = Scope(), lake.cold()
    proxy.rule = lambda r: Fault.STALL if proxy.stalled.is_set() or ".parquet" in r.target else None
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(work, scope.over(table))
        assert proxy.stalled.wait(30)
        time.sleep(0.3)
        start = time.perf_counter()
        scope.cancel()
        assert "CANCELLED" in str(outcome.exception())
        print(f"cancelled {name}: {(time.perf_counter() - start) * 1000:.0f} ms")


def main() -> None:
    with proxy_to(os.environ["PAIMON_TEST_S3"]) as proxy:
        lake = Lake(s3_options(proxy.url))
        lake.create_fragmented(FILES)
        latency(proxy, lake)
        cancellation(proxy, lake, "scan", read)
        cancellation(proxy, lake, "write", lambda table: table.write([batch([0])]))
        cancellation(proxy, lake, "compaction", lambda table: Compaction(table, True).apply())


if __name__ == "__main__":
    main()
