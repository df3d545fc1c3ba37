"""Each part measures what one section of docs/performance.md reports."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..bench import Bench
from ..report import Figures
from . import (
    clustering,
    deletes,
    large_blob,
    large_tables,
    native,
    plans,
    queries,
    search,
    shapes,
    variant_paths,
    wide_write,
    workloads,
)


class Part(NamedTuple):
    """`run` gets the chosen cases. A part that runs whole has only one, of its own name."""

    name: str
    run: Callable[[Bench, Sequence[str]], Iterable[Figures]]
    cases: Sequence[str]
    # These run only when they are asked for.
    slow: Sequence[str] = ()

    def usual_cases(self) -> list[str]:
        return [case for case in self.cases if case not in self.slow]


def _whole(name: str, run: Callable[[Bench], Iterable[Figures]], slow: bool = False) -> Part:
    return Part(name, lambda bench, _: run(bench), [name], [name] if slow else [])


_IN_ORDER = [
    _whole("duckdb", queries.SCANS.run),
    _whole("tpch", queries.TPCH.run, slow=True),
    Part("workloads", workloads.run, list(workloads.WORKLOADS)),
    Part("shapes", shapes.run, list(shapes.SHAPES)),
    _whole("variant-paths", variant_paths.run),
    _whole("lookups", native.lookups),
    _whole("plans", plans.run),
    _whole("streaming", native.streaming),
    Part("search", search.run, search.INDEX_TYPES, slow=search.INDEX_TYPES[1:]),
    _whole("large-tables", large_tables.run),
    _whole("deletes", deletes.run),
    _whole("clustering", clustering.run),
    _whole("slow-storage", native.slow_storage),
    _whole("wide-write", wide_write.run),
    _whole("large-blob", large_blob.run, slow=True),
]
PARTS = {part.name: part for part in _IN_ORDER}
