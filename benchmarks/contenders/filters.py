"""The filters of the benchmarks: comparisons that must all hold."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc


class Comparison(NamedTuple):
    operator: str
    column: str
    literal: Any


Filter = Sequence[Comparison]

# Both peers use these names.
PEER_METHODS = {"=": "equal", "<": "lessThan", ">=": "greaterOrEqual"}
_OPERATORS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}
_KERNELS = {"=": pc.equal, "<": pc.less, ">=": pc.greater_equal}


def expression(filter: Filter, column: Callable[[str], Any] = pc.field) -> Any:
    """For pyarrow, or for polars with its `col`."""
    tests = (_OPERATORS[it.operator](column(it.column), it.literal) for it in filter)
    return functools.reduce(operator.and_, tests)


def exactly(batches: Iterable[pa.RecordBatch], filter: Filter) -> Iterator[pa.RecordBatch]:
    """The peers' filters may only prune, so this finishes their work."""
    for batch in batches:
        if not filter:
            yield batch
            continue
        masks = (_KERNELS[it.operator](batch[it.column], it.literal) for it in filter)
        mask = functools.reduce(pc.and_kleene, masks)
        yield batch if mask.true_count == batch.num_rows else batch.filter(mask)
