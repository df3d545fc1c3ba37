"""Times vector search beside pypaimon and brute force, and measures its recall.

Usage: search.py DIRECTORY [--rows N] [--types ivf-flat,...] [--native vector_queries]
"""

import argparse
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

import adapter
from libpaimon import Maintenance, Read, Runtime, Scan, Search, Table
from peers import PyPaimon

Matrix = npt.NDArray[np.float32]
Searcher = Callable[[Matrix], Iterable[int]]

DIMENSION = 128
K = 10
ROWS_PER_CLUSTER = 200
# Of the points around a centre, where the centres have 1.
SPREAD = 0.5
TYPES = ["ivf-flat", "ivf-pq", "ivf-sq", "ivf-rq", "diskann"]
OPTIONS = {
    "row-tracking.enabled": "true",
    "data-evolution.enabled": "true",
    "fields.v.distance.metric": "l2",
    "fields.v.dimension": str(DIMENSION),
}


class Outcome(NamedTuple):
    recall: float
    per_second: float


class Trial:
    """Queries that are drawn like the rows but are none of them, and their true neighbours."""

    def __init__(self, rows: int, queries: int, seconds: float) -> None:
        random = np.random.default_rng(1)
        centres = random.standard_normal((max(rows // ROWS_PER_CLUSTER, 1), DIMENSION), np.float32)
        points = centres[random.integers(0, len(centres), rows + queries)]
        points += SPREAD * random.standard_normal(points.shape, np.float32)
        self.vectors, self.queries, self.seconds = points[:rows], points[rows:], seconds
        self.norms = (self.vectors**2).sum(axis=1)
        self.truth = [set(self.nearest(query)) for query in self.queries]

    def nearest(self, query: Matrix) -> list[int]:
        return list(np.argpartition(self.norms - 2 * (self.vectors @ query), K)[:K].tolist())

    def recall(self, search: Searcher) -> float:
        pairs = zip(self.queries, self.truth, strict=True)
        return sum(len(truth & set(search(query))) for query, truth in pairs) / K / len(self.truth)

    def run(self, search: Searcher) -> Outcome:
        """Finding the recall also warms the caches."""
        recall, done, start = self.recall(search), 0, time.perf_counter()
        while time.perf_counter() - start < self.seconds:
            search(self.queries[done % len(self.queries)])
            done += 1
        return Outcome(recall, done / (time.perf_counter() - start))


def ours(table: Table) -> Searcher:
    read = Read(table, ["_ROW_ID"])

    def search(query: Matrix) -> list[int]:
        plan = Scan(table, search=Search("v", query[None], K)).next_plan()
        return [row for batch in read.plan(plan) for row in batch[0].to_pylist()]

    return search


def theirs(table: Any, options: dict[str, int]) -> Searcher:
    def search(query: Matrix) -> list[int]:
        builder = table.new_vector_search_builder().with_vector_column("v").with_limit(K)
        for key, value in options.items():
            builder = builder.with_option(key, str(value))
        return list(builder.with_query_vector(query.tolist()).execute_local().results())

    return search


def least_effort(trial: Trial, table: Any, index_type: str, recall: float) -> dict[str, int]:
    """The cheapest of pypaimon's settings that come within 0.005 of a recall, or else the best."""
    widths = {"ivf.nprobe": [1, 2, 4, 8, 16, 32]}
    if index_type == "diskann":
        widths = {"diskann.l_search": [20, 50, 100, 200]}
    ((key, values),) = widths.items()
    refinements: list[dict[str, int]] = [{}]
    if index_type != "ivf-flat":
        refinements += [{"refine_factor": factor} for factor in (2, 4, 8, 16, 32)]
    for refinement in refinements:
        if trial.recall(theirs(table, {key: values[-1]} | refinement)) < recall - 0.005:
            continue
        settings = ({key: value} | refinement for value in values)
        return next(it for it in settings if trial.recall(theirs(table, it)) >= recall - 0.005)
    return {key: values[-1]} | refinements[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    parser.add_argument("--types", default=TYPES[0], help=f"of {','.join(TYPES)}")
    parser.add_argument("--native", type=Path, help="the program of vector_queries.cpp")
    parser.add_argument("--without-pypaimon", action="store_true")
    arguments = parser.parse_args()

    trial = Trial(arguments.rows, arguments.queries, arguments.seconds)
    path = arguments.directory.resolve() / "search.db" / "vectors"
    shutil.rmtree(path, ignore_errors=True)
    offsets = np.arange(arguments.rows + 1, dtype=np.int32) * DIMENSION
    rows = pa.table({"v": pa.ListArray.from_arrays(offsets, trial.vectors.ravel())})
    adapter.create(str(path), rows.schema, (), (), OPTIONS)
    adapter.write(str(path), rows.to_batches(16_384))

    def show(name: str, outcome: Outcome, *remarks: str) -> None:
        figures = f"recall@{K} {outcome.recall:.3f} {outcome.per_second:9.1f} queries/s"
        print(f"{name:28}{figures}", *remarks, sep="  ", flush=True)

    def from_cpp(recall: float) -> Outcome:
        queries = path.parent / "queries"
        trial.queries.tofile(queries)
        command = [arguments.native, path, queries, str(DIMENSION), str(trial.seconds)]
        return Outcome(recall, float(subprocess.check_output(command)))

    show("numpy, brute force", trial.run(trial.nearest))
    brute = trial.run(ours(Table.open(Runtime(), path)))
    show("libpaimon, brute force", brute)
    if arguments.native:
        native_brute = from_cpp(brute.recall)
        show("  from C++", native_brute)
    for index_type in arguments.types.split(","):
        table, start = Table.open(Runtime(), path), time.perf_counter()
        Maintenance(table).build_global_index("v", index_type)
        built = f"built in {time.perf_counter() - start:.1f} s"
        own = trial.run(ours(table))
        ratio = f"{own.per_second / brute.per_second:.1f} times brute force"
        show(f"libpaimon, {index_type}", own, ratio, built)
        if arguments.native:
            native = from_cpp(own.recall)
            ratio = f"{native.per_second / native_brute.per_second:.1f} times brute force"
            show("  from C++", native, ratio)
        if not arguments.without_pypaimon:
            peer = PyPaimon().table(path)
            effort = least_effort(trial, peer, index_type, own.recall)
            other = trial.run(theirs(peer, effort))
            ratio = f"libpaimon is {own.per_second / other.per_second:.1f} times as fast"
            show(f"pypaimon, {index_type}", other, ratio, str(effort))
        Maintenance(table).drop_global_index("v", index_type)


if __name__ == "__main__":
    main()
