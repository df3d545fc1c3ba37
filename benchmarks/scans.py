"""Times scans of differently shaped tables, beside pyarrow reading the same files unmerged."""

import argparse
import fnmatch
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.orc
import pyarrow.parquet

import adapter
import tables

_SUM = {"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"}
_VECTORS = {"deletion-vectors.enabled": "true", "write-only": "false"}
_PARTIAL = {"merge-engine": "partial-update"}
_FIVE_RUNS = [lambda _: 0.4] * 5
_SKEWED_RUNS = [lambda _: 0.5] + [lambda ids: 1 / (1 + ids / 100_000)] * 7
_IN_LIST = range(0, 4_000_000, 40)


class Shape(NamedTuple):
    build: tables.Builder
    ids: range | None = None


SHAPES = {
    "500-columns": Shape(tables.wide),
    "nested": Shape(tables.nested),
    "orc": Shape(tables.append(4_000_000, "orc")),
    "in-100000": Shape(tables.append(4_000_000), _IN_LIST),
    "no-overlap": Shape(tables.disjoint),
    "composite-key": Shape(tables.overlapping(2_000_000, 5, composite=True)),
    "scattered-keys": Shape(tables.reshaped(2_000_000, _FIVE_RUNS, tables.scattered_keys)),
    "long-keys": Shape(tables.reshaped(2_000_000, _FIVE_RUNS, tables.long_keys)),
    "skewed-updates": Shape(tables.reshaped(4_000_000, _SKEWED_RUNS)),
    "sparse-partial": Shape(tables.reshaped(2_000_000, _FIVE_RUNS, tables.mostly_null, _PARTIAL)),
    "aggregation": Shape(tables.overlapping(2_000_000, 5, _SUM)),
    "deletion-vectors": Shape(tables.overlapping(2_000_000, 4, _VECTORS)),
    "one-bucket": Shape(tables.overlapping(2_000_000, 5, {"bucket": "1"})),
    "30-runs": Shape(tables.overlapping(350_000, 30)),
    "500-runs": Shape(tables.overlapping(200_000, 500, {"bucket": "1"}, share=0.1)),
    "rows-x1": Shape(tables.overlapping(1_000_000, 5)),
    "rows-x10": Shape(tables.overlapping(10_000_000, 5)),
    "files-1000": Shape(tables.small_files(1000)),
    "files-10000": Shape(tables.small_files(10_000)),
    "snapshots-100": Shape(tables.snapshots(100)),
    "snapshots-1000": Shape(tables.snapshots(1000)),
}


def _best_of_three(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def _resident_mib(name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10


def _build(name: str, path: str) -> int:
    return SHAPES[name].build(path)


def _scan(name: str, path: str, expected_rows: int) -> tuple[float, int]:
    """Seconds, and the growth of the peak resident set."""
    ids = SHAPES[name].ids
    wanted = None if ids is None else ["in", "id", list(ids)]

    def scan() -> None:
        rows = sum(batch.num_rows for batch in adapter.read(path, {}, None, None, wanted))
        if rows != (expected_rows if ids is None else len(ids)):
            raise RuntimeError(f"{name} gave {rows} rows")

    before = _resident_mib("VmRSS")
    return _best_of_three(scan), _resident_mib("VmHWM") - before


def _yardstick(path: str) -> float:
    def read(file: Path) -> None:
        if file.suffix == ".orc":
            pyarrow.orc.ORCFile(file).read()
        else:
            for _ in pyarrow.parquet.ParquetFile(file).iter_batches(use_threads=False):
                pass

    files = list(Path(path).rglob("data-*"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return _best_of_three(lambda: list(pool.map(read, files)))


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path, help="where tables are built on first use")
    parser.add_argument("--only", default="", help="a pattern of shape names")
    arguments = parser.parse_args()
    print(f"{'shape':<18}{'seconds':>9}{'peak MiB':>10}{'pyarrow':>9}{'ratio':>7}")
    for name in fnmatch.filter(SHAPES, arguments.only or "*"):
        path = arguments.warehouse.resolve() / "bench.db" / name
        built = path.with_suffix(".rows")
        if not built.exists():
            built.write_text(str(_in_new_process(_build, name, str(path))))
        seconds, mib = _in_new_process(_scan, name, str(path), int(built.read_text()))
        plain = _in_new_process(_yardstick, str(path))
        print(f"{name:<18}{seconds:>9.3f}{mib:>10}{plain:>9.3f}{seconds / plain:>7.2f}", flush=True)


if __name__ == "__main__":
    main()
