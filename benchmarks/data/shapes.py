"""Tables of other shapes than the workloads have. libpaimon writes them."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..contenders.implementation import Options
from ..contenders.ours import Ours
from .dataset import Dataset, Expected
from .digest import Digest
from .rows import Ids, Mask, noise, orders, overlapping_runs, ranges, uniform, words

# Makes the rows of a run from their ids and the run's number.
MakeRows = Callable[[Ids, int], pa.Table]

_KEYED = {"bucket": "2", "write-only": "true"}
_PARTITIONS = 500


def _holds(rows: int) -> Expected:
    return {"all": Digest(rows)}


def append(data: Dataset, file_format: str = "parquet") -> Expected:
    rows = data.count(4_000_000)
    data.fill(Ours(), map(orders, ranges(rows, 4)), options={"file.format": file_format})
    return _holds(rows)


def wide(data: Dataset) -> Expected:
    def commit(ids: Ids) -> pa.Table:
        return pa.table({f"c{at}": noise(ids, at) % (10 + 97 * at) for at in range(500)})

    rows = data.count(60_000)
    data.fill(Ours(), map(commit, ranges(rows, 2)))
    return _holds(rows)


def nested(data: Dataset) -> Expected:
    def commit(ids: Ids) -> pa.Table:
        offsets = np.concatenate([[0], np.cumsum(noise(ids, 10) % 5)]).astype(np.int32)
        items = np.arange(offsets[-1])
        columns = {
            "id": ids,
            "tags": pa.ListArray.from_arrays(offsets, words(noise(items, 11) % 100)),
            "counts": pa.MapArray.from_arrays(offsets, words(items % 7), noise(items, 12) % 99),
            "order": orders(ids).select(["customer", "status"]).to_struct_array(),
        }
        return pa.table(columns)

    rows = data.count(2_000_000)
    data.fill(Ours(), map(commit, ranges(rows, 4)))
    return _holds(rows)


def disjoint(data: Dataset) -> Expected:
    """Sorted runs whose keys do not overlap."""
    rows = data.count(4_000_000)
    data.fill(Ours(), map(orders, ranges(rows, 5)), ["id"], options=_KEYED)
    return _holds(rows)


def overlapping(
    data: Dataset,
    keys: int = 2_000_000,
    runs: int = 5,
    make: MakeRows = orders,
    key: tuple[str, ...] = ("id",),
    options: Options | None = None,
) -> Expected:
    """Each run holds a random 40% of the keys."""
    return _keyed(data, overlapping_runs(data.count(keys), runs, 40), make, key, options)


def many_runs(data: Dataset) -> Expected:
    runs = overlapping_runs(data.count(200_000), data.count(500, least=10), 10)
    return _keyed(data, runs, options={"bucket": "1"})


def skewed(data: Dataset) -> Expected:
    """A run with half of the keys, and seven that mostly update the lowest."""
    ids = np.arange(data.count(4_000_000))
    updates = [uniform(ids, 31 + run) < 1 / (1 + 40 * ids / len(ids)) for run in range(7)]
    return _keyed(data, [uniform(ids, 30) < 0.5, *updates])


def small_files(data: Dataset, files: int) -> Expected:
    """Each commit writes ten rows into every partition."""
    partitions = data.count(_PARTITIONS, least=5)
    commits = files // _PARTITIONS
    rows = 10 * partitions * commits
    parts = (orders(ids).append_column("part", [ids % partitions]) for ids in ranges(rows, commits))
    data.fill(Ours(), parts, partitions=["part"])
    return _holds(rows)


def snapshots(data: Dataset, commits: int) -> Expected:
    commits = data.count(commits, least=2)
    data.fill(Ours(), map(orders, ranges(10 * commits, commits)))
    return _holds(10 * commits)


def with_region(ids: Ids, version: int) -> pa.Table:
    return orders(ids, version).append_column("region", words(ids % 20))


def scattered_keys(ids: Ids, version: int) -> pa.Table:
    """Spreads them over all 64 bits."""
    return orders(ids, version).set_column(0, "id", [ids * np.int64(0x1E37_79B9_7F4A_7C15)])


def long_keys(ids: Ids, version: int) -> pa.Table:
    """URLs of about 60 bytes, in which most bytes are shared."""
    hosts, pages = words(ids % 9), pa.array(ids).cast(pa.string())
    parts = ["https://", hosts, ".example.com/a/rather/long/path/to/", pages]
    return orders(ids, version).set_column(0, "id", pc.binary_join_element_wise(*parts, ""))


def mostly_null(ids: Ids, version: int) -> pa.Table:
    """Each column but the key keeps one value in five."""
    rows = orders(ids, version)
    for index, field in list(enumerate(rows.schema))[1:]:
        is_kept = noise(ids, 100 + 10 * version + index) % 5 == 0
        nulls = pa.scalar(None, field.type)
        rows = rows.set_column(index, field, pc.if_else(is_kept, rows[index], nulls))
    return rows


def _keyed(
    data: Dataset,
    runs: list[Mask],
    make: MakeRows = orders,
    key: Iterable[str] = ("id",),
    options: Options | None = None,
) -> Expected:
    commits = (make(np.flatnonzero(run), version) for version, run in enumerate(runs))
    data.fill(Ours(), commits, list(key), options={**_KEYED, **(options or {})})
    return _holds(int(np.any(runs, axis=0).sum()))
