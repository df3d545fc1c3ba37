"""Spreads files, splits or batches over the cores, as a query engine would."""

import itertools
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
U = TypeVar("U")

CORES = len(os.sched_getaffinity(0))


def on_all_cores(function: Callable[[T], U], items: Sequence[T]) -> list[U]:
    if len(items) == 1:
        return [function(items[0])]
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


def shares(items: Sequence[T]) -> list[Sequence[T]]:
    """One for each core, unless there are fewer items."""
    count = min(CORES, len(items))
    bounds = [len(items) * share // count for share in range(count + 1)]
    return [items[start:end] for start, end in itertools.pairwise(bounds)]


def read_in_parallel(
    splits: Sequence[T], read_split: Callable[[T], Iterable[pa.RecordBatch]]
) -> Iterator[pa.RecordBatch]:
    """Streams the batches of all splits in any order, holding a few of them at a time."""
    pending, workers = iter(splits), min(CORES, len(splits))
    if workers <= 1:
        yield from itertools.chain.from_iterable(map(read_split, pending))
        return
    ready: queue.Queue[pa.RecordBatch | BaseException | None] = queue.Queue(2 * workers)

    def work() -> None:
        try:
            for batch in itertools.chain.from_iterable(map(read_split, pending)):
                ready.put(batch)
        except BaseException as error:  # A peer's panic is not an Exception.
            ready.put(error)
        ready.put(None)

    for _ in range(workers):
        threading.Thread(target=work, daemon=True).start()
    while workers:
        item = ready.get()
        if item is None:
            workers -= 1
        elif isinstance(item, BaseException):
            raise item
        else:
            yield item
