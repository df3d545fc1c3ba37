"""Vector search beside brute force and pypaimon, and its recall."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

import peers
from libpaimon import Maintenance, Read, Runtime, Scan, Search, Table

from ..bench import Bench
from ..contenders.ours import Ours
from ..data.dataset import table_in
from ..data.lineitems import EVOLUTION_OPTIONS
from ..measure import expect_at_most, timer
from ..report import Cell, Figures, progress

Matrix = npt.NDArray[np.float32]
Searcher = Callable[[Matrix], Iterable[int]]

INDEX_TYPES = ["ivf-flat", "ivf-pq", "ivf-sq", "ivf-rq", "diskann"]

_DIMENSION = 128
_K = 10
_ROWS_PER_CLUSTER = 200
# Of the points around a centre, where the centres have 1.
_SPREAD = 0.5
_RECALL_SLACK = 0.005
_OPTIONS = {"fields.v.distance.metric": "l2", "fields.v.dimension": str(_DIMENSION)}


class _Trial:
    """Queries that are drawn like the rows but are none of them, and their true neighbours."""

    def __init__(self, rows: int, queries: int) -> None:
        random = np.random.default_rng(1)
        centres = random.standard_normal((rows // _ROWS_PER_CLUSTER, _DIMENSION), np.float32)
        points = centres[random.integers(0, len(centres), rows + queries)]
        points += _SPREAD * random.standard_normal(points.shape, np.float32)
        self.vectors, self.queries = points[:rows], points[rows:]
        norms = (self.vectors**2).sum(axis=1)
        distances = (norms - 2 * (self.vectors @ query) for query in self.queries)
        self._truth = [set(np.argpartition(it, _K)[:_K].tolist()) for it in distances]

    def write(self, table: Path) -> None:
        offsets = np.arange(len(self.vectors) + 1, dtype=np.int32) * _DIMENSION
        rows = pa.table({"v": pa.ListArray.from_arrays(offsets, self.vectors.ravel())})
        Ours().create(table, rows.schema, options=EVOLUTION_OPTIONS | _OPTIONS)
        Ours().write(table, rows.to_batches(16_384))

    def recall(self, search: Searcher) -> float:
        pairs = zip(self.queries, self._truth, strict=True)
        return statistics.mean(len(truth & set(search(query))) / _K for query, truth in pairs)

    def per_second(self, bench: Bench, *searchers: Searcher) -> list[float]:
        """Finding their recall has warmed the caches."""

        def ask_all(search: Searcher) -> None:
            for query in self.queries:
                search(query)

        timings = bench.time({it: timer(ask_all, it) for it in searchers}, warm_up=False)
        return [len(self.queries) / it.seconds for it in timings.values()]

    def per_second_from_cpp(self, bench: Bench, table: Path) -> float:
        file = table.parent / "queries"
        self.queries.tofile(file)
        arguments = table, file, _DIMENSION, bench.scale
        runs = (bench.program("vector_queries", *arguments) for _ in range(bench.runs))
        return statistics.median(run["Queries per second"][0] for run in runs)


def run(bench: Bench, index_types: Sequence[str]) -> Iterator[Figures]:
    trial = _Trial(bench.count(200_000), bench.count(100, least=10))
    rows: list[list[Cell]] = []
    with bench.scratch() as warehouse:
        path = table_in(warehouse)
        trial.write(path)
        exact = _ours(Table.open(Runtime(), path))
        expect_at_most("neighbours that brute force misses", 1 - trial.recall(exact), _RECALL_SLACK)
        (brute,) = trial.per_second(bench, exact)
        cpp_brute = trial.per_second_from_cpp(bench, path) if bench.programs else None

        for index_type in index_types:
            table = Table.open(Runtime(), path)
            built = timer(Maintenance(table).build_global_index, "v", index_type)()
            ours, peer = _ours(table), peers.PyPaimon().table(path)
            recall = trial.recall(ours)
            effort = _least_effort(trial, peer, index_type, recall)
            progress(f"{index_type}: pypaimon searches with {effort}")
            own, other = trial.per_second(bench, ours, _theirs(peer, effort))
            index: list[Cell] = [f"`{index_type}`", built, f"{recall:.3f}"]
            if cpp_brute:
                cpp = trial.per_second_from_cpp(bench, path)
                rows.append([*index, "C++", cpp, cpp / cpp_brute, ""])
            rows.append([*index, "Python", own, own / brute, own / other])
            Maintenance(table).drop_global_index("v", index_type)

    header = ["Index", "Seconds to build", f"Recall@{_K}", "From"]
    header += ["Queries per second", "Times brute force", "Times pypaimon"]
    yield Figures("Vector search", header, rows)


def _ours(table: Table) -> Searcher:
    read = Read(table, ["_ROW_ID"])

    def search(query: Matrix) -> list[int]:
        plan = Scan(table, search=Search("v", query[None], _K)).next_plan()
        return [row for batch in read.plan(plan) for row in batch[0].to_pylist()]

    return search


def _theirs(table: Any, options: dict[str, int]) -> Searcher:
    def search(query: Matrix) -> list[int]:
        builder = table.new_vector_search_builder().with_vector_column("v").with_limit(_K)
        for key, value in options.items():
            builder = builder.with_option(key, str(value))
        return list(builder.with_query_vector(query.tolist()).execute_local().results())

    return search


def _least_effort(trial: _Trial, table: Any, index_type: str, recall: float) -> dict[str, int]:
    """The cheapest of pypaimon's settings that come close to a recall, or else the best."""

    def suffices(settings: dict[str, int]) -> bool:
        return trial.recall(_theirs(table, settings)) >= recall - _RECALL_SLACK

    key, widths = "ivf.nprobe", [1, 2, 4, 8, 16, 32]
    if index_type == "diskann":
        key, widths = "diskann.l_search", [20, 50, 100, 200]
    refinements: list[dict[str, int]] = [{}]
    if index_type != "ivf-flat":
        refinements += [{"refine_factor": factor} for factor in (2, 4, 8, 16, 32)]
    for refinement in refinements:
        if suffices({key: widths[-1]} | refinement):
            return next(filter(suffices, ({key: width} | refinement for width in widths)))
    return {key: widths[-1]} | refinements[-1]
