"""The tables that the benchmark scans. Each builder returns the number of rows to expect."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

import adapter

Ids = npt.NDArray[np.int64]
Builder = Callable[[str], int]

_KEYED = {"bucket": "2", "write-only": "true"}
_WORDS = pa.array([f"word{number:x}" for number in range(4096)])


def _random(ids: Ids, choices: int) -> Ids:
    return np.random.default_rng([len(ids), int(ids[0]), choices]).integers(0, choices, len(ids))


def orders(ids: Ids) -> pa.Table:
    words = [_WORDS.take(_random(ids, len(_WORDS) - index)) for index in range(3)]
    return pa.table(
        {
            "id": ids,
            "customer": _random(ids, 1_000_000),
            "amount": _random(ids, 100_000) / 100,
            "status": _WORDS.take(_random(ids, 5)),
            "note": pc.binary_join_element_wise(*words, " "),
        }
    )


def _fill(
    path: str,
    commits: Iterable[pa.Table],
    keys: Sequence[str] = (),
    options: dict[str, str] | None = None,
    partitions: Sequence[str] = (),
) -> None:
    for number, rows in enumerate(commits):
        if number == 0:
            adapter.create(path, rows.schema, keys, partitions, options or {})
        adapter.write(path, rows.to_batches(65_536))


def _ranges(rows: int, count: int) -> list[Ids]:
    return list(np.array_split(np.arange(rows), count))


def append(rows: int, file_format: str = "parquet") -> Builder:
    def build(path: str) -> int:
        _fill(path, map(orders, _ranges(rows, 4)), options={"file.format": file_format})
        return rows

    return build


def wide(path: str) -> int:
    """500 columns."""

    def commit(ids: Ids) -> pa.Table:
        return pa.table({f"c{index}": _random(ids, 10 + 97 * index) for index in range(500)})

    _fill(path, map(commit, _ranges(60_000, 2)))
    return 60_000


def nested(path: str) -> int:
    def commit(ids: Ids) -> pa.Table:
        offsets = np.concatenate([[0], np.cumsum(_random(ids, 5))]).astype(np.int32)
        items = np.arange(offsets[-1])
        flat = orders(ids)
        columns = {
            "tags": pa.ListArray.from_arrays(offsets, _WORDS.take(_random(items, 100))),
            "counts": pa.MapArray.from_arrays(offsets, _WORDS.take(items % 7), _random(items, 99)),
            "order": flat.select(["customer", "status"]).to_struct_array(),
        }
        return pa.table({"id": ids, **columns})

    _fill(path, map(commit, _ranges(2_000_000, 4)))
    return 2_000_000


def overlapping(
    keys: int,
    runs: int,
    options: dict[str, str] | None = None,
    composite: bool = False,
    share: float = 0.4,
) -> Builder:
    """Each run holds a random share of the keys."""

    def build(path: str) -> int:
        random, seen = np.random.default_rng(1), np.zeros(keys, dtype=bool)

        def run(_: int) -> pa.Table:
            ids = np.flatnonzero(random.random(keys) < share)
            seen[ids] = True
            rows = orders(ids)
            return rows.append_column("region", _WORDS.take(ids % 20)) if composite else rows

        key = ["region", "id"] if composite else ["id"]
        _fill(path, map(run, range(runs)), key, _KEYED | (options or {}))
        return int(seen.sum())

    return build


def reshaped(
    keys: int,
    shares: Sequence[Callable[[Ids], float | npt.NDArray[np.float64]]],
    change: Callable[[pa.Table, Ids], pa.Table] = lambda rows, _: rows,
    options: dict[str, str] | None = None,
) -> Builder:
    """A run for each of the shares, which gives the chance of each id to be in it."""

    def build(path: str) -> int:
        random, all_ids = np.random.default_rng(1), np.arange(keys)
        runs = [np.flatnonzero(random.random(keys) < share(all_ids)) for share in shares]
        _fill(path, (change(orders(ids), ids) for ids in runs), ["id"], _KEYED | (options or {}))
        return len(np.unique(np.concatenate(runs)))

    return build


def scattered_keys(rows: pa.Table, ids: Ids) -> pa.Table:
    """Spreads them over all 64 bits."""
    return rows.set_column(0, "id", [ids * np.int64(0x1E37_79B9_7F4A_7C15)])


def long_keys(rows: pa.Table, ids: Ids) -> pa.Table:
    """URLs of about 60 bytes, in which most bytes are shared."""
    hosts, pages = _WORDS.take(ids % 9), pa.array(ids).cast(pa.string())
    parts = ["https://", hosts, ".example.com/a/rather/long/path/to/", pages]
    return rows.set_column(0, "id", pc.binary_join_element_wise(*parts, ""))


def mostly_null(rows: pa.Table, ids: Ids) -> pa.Table:
    """Each column but the key keeps one value in five."""
    for index, field in list(enumerate(rows.schema))[1:]:
        is_kept = _random(ids, 5 * (1000 + index)) % 5 == 0
        nulls = pa.scalar(None, field.type)
        rows = rows.set_column(index, field, pc.if_else(is_kept, rows[index], nulls))
    return rows


def disjoint(path: str) -> int:
    """Sorted runs whose keys do not overlap."""
    _fill(path, map(orders, _ranges(4_000_000, 5)), ["id"], _KEYED)
    return 4_000_000


def small_files(count: int) -> Builder:
    def build(path: str) -> int:
        commits = (orders(ids) for ids in _ranges(count * 10, count // 500))
        parted = (rows.append_column("part", [np.arange(len(rows)) % 500]) for rows in commits)
        _fill(path, parted, partitions=["part"])
        return count * 10

    return build


def snapshots(count: int) -> Builder:
    def build(path: str) -> int:
        _fill(path, map(orders, _ranges(count * 10, count)))
        return count * 10

    return build
