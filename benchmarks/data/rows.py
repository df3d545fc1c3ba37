"""Deterministic rows: every value is a function of its row's id and a version number."""

import functools
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Ids = npt.NDArray[np.int64]
Mask = npt.NDArray[np.bool_]

KEY = "orderkey"
BATCH_ROWS = 65_536
FIRST_SHIP_DAY = 8035  # 1992-01-01

_SHIP_DAYS = 2526
_FLAGS = ("A", "N", "R")
_MODES = ("AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK")
_SYLLABLES = "ac al an ar bo ca de er fi fu in la ly ne on pa qu re si sl th un ve xi"


def bits(ids: Ids, stream: int) -> npt.NDArray[np.uint64]:
    """Pseudo-random (SplitMix64), and independent between streams."""
    state: npt.NDArray[np.uint64] = ids.astype(np.uint64) + np.uint64(stream << 40)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state


def noise(ids: Ids, stream: int) -> Ids:
    """Never negative."""
    return (bits(ids, stream) >> np.uint64(1)).astype(np.int64)


def uniform(ids: Ids, stream: int) -> npt.NDArray[np.float64]:
    """From 0 up to 1."""
    return (bits(ids, stream) >> np.uint64(11)) / 2.0**53


def ranges(rows: int, count: int) -> list[Ids]:
    """The ids from 0 on, in so many equal parts."""
    return list(np.array_split(np.arange(rows), count))


def chunks(rows: int, size: int) -> Iterator[Ids]:
    """The ids from 0 on, in parts of this size."""
    return (np.arange(first, min(first + size, rows)) for first in range(0, rows, size))


def overlapping_runs(keys: int, count: int, percent: int) -> list[Mask]:
    """For each run, which keys it holds."""
    return [noise(np.arange(keys), 30 + run) % 100 < percent for run in range(count)]


def lineitems(ids: Ids, version: int | Ids = 0) -> pa.Table:
    """Ten columns in the style of TPC-H lineitem. The key is the row's id."""
    seeds = _seeds(ids, version)

    def draw(stream: int, choices: int) -> Ids:
        return noise(seeds, stream) % choices

    remark = [_invented_words().take(draw(stream, 512)) for stream in range(10, 14)]
    columns = {
        "partkey": pa.array(draw(1, 2_000_000)),
        "linenumber": pa.array((draw(2, 7) + 1).astype(np.int32)),
        "quantity": _money((draw(3, 50) + 1) * 100),
        "price": _money(draw(4, 10_000_000) + 90_000),
        "discount": pa.array(draw(5, 11) / 100, mask=draw(6, 20) == 0),
        "returnflag": pa.array(_FLAGS).take(draw(7, len(_FLAGS))),
        "shipdate": pa.array((draw(8, _SHIP_DAYS) + FIRST_SHIP_DAY).astype(np.int32), pa.date32()),
        "shipmode": pa.array(_MODES).take(draw(9, len(_MODES))),
        "remark": pc.binary_join_element_wise(*remark, " "),
    }
    return pa.table(columns).add_column(0, pa.field(KEY, pa.int64(), nullable=False), [ids])


def orders(ids: Ids, version: int = 0) -> pa.Table:
    """Five columns. The key is `id`."""
    seeds = _seeds(ids, version)
    note = [words(noise(seeds, stream) % 4096) for stream in range(4, 7)]
    columns = {
        "id": ids,
        "customer": noise(seeds, 1) % 1_000_000,
        "amount": noise(seeds, 2) % 100_000 / 100,
        "status": words(noise(seeds, 3) % 5),
        "note": pc.binary_join_element_wise(*note, " "),
    }
    return pa.table(columns)


def words(numbers: Ids) -> pa.Array:
    """Another word for each number below 4,096."""
    return _numbered_words().take(numbers)


def _seeds(ids: Ids, version: int | Ids) -> Ids:
    return ids + (np.asarray(version, dtype=np.int64) << 34)


@functools.cache
def _numbered_words() -> pa.Array:
    return pa.array([f"word{number:x}" for number in range(4096)])


@functools.cache
def _invented_words() -> pa.Array:
    syllables = _SYLLABLES.split()
    picks = noise(np.arange(3 * 512), 0).reshape(-1, 3) % len(syllables)
    return pa.array(["".join(syllables[index] for index in pick) for pick in picks])


def _money(cents: Ids) -> pa.Array:
    halves = np.stack([cents, np.zeros_like(cents)], axis=1)
    return pa.Array.from_buffers(pa.decimal128(15, 2), len(cents), [None, pa.py_buffer(halves)])
