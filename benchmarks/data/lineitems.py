"""The inputs of the workloads. paimon-rust writes the tables; no expected result comes from it."""

import datetime
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..contenders.filters import Comparison, Filter, expression
from .dataset import Dataset, Expected
from .digest import Digest, digest
from .manifests import ADD, DELETE, Record, Template, data_file_name, patched
from .rows import (
    BATCH_ROWS,
    FIRST_SHIP_DAY,
    KEY,
    Ids,
    Mask,
    lineitems,
    noise,
    overlapping_runs,
    ranges,
)

if TYPE_CHECKING:
    from ..contenders.peer_paimon_rust import InputWriter

# "write-only" keeps writers from compacting, so every commit stays one sorted run.
PK_OPTIONS = {"bucket": "4", "write-only": "true"}
EVOLUTION_OPTIONS = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}

_PK_KEYS = 4_000_000
_FIELD_GROUPS = (
    ["partkey", "linenumber", "quantity"],
    ["price", "discount", "returnflag"],
    ["shipdate", "shipmode", "remark"],
)


def _shipped(first: datetime.date, end: datetime.date) -> list[Comparison]:
    return [Comparison(">=", "shipdate", first), Comparison("<", "shipdate", end)]


# Keeps about one row in 570, spread over every page.
FILTER = [
    *_shipped(datetime.date(1995, 3, 1), datetime.date(1995, 4, 1)),
    Comparison("=", "shipmode", "AIR"),
]
FILTER_COLUMNS = [KEY, "price", "shipdate", "shipmode", "remark"]

_PLANNED_PARTKEY, _PARTKEY_SPAN = 1_000_000, 20_000
_PLANNED_DAYS = range(FIRST_SHIP_DAY + 12, FIRST_SHIP_DAY + 42)
PLAN_FILTERS: dict[str, Filter] = {
    "all": [],
    "by statistics": [Comparison("=", "partkey", _PLANNED_PARTKEY)],
    "by partition": _shipped(datetime.date(1992, 1, 13), datetime.date(1992, 2, 12)),
}


def append_table(data: Dataset) -> Expected:
    """10 million rows in 10 files."""
    commits = [lineitems(ids) for ids in ranges(data.count(10_000_000), 10)]
    data.fill(_writer(), commits)
    matches = (rows.filter(expression(FILTER)).select(FILTER_COLUMNS) for rows in commits)
    return {"all": digest(commits), "filtered": digest(matches)}


def pk_table(data: Dataset) -> Expected:
    """5 runs of 1.6 million rows over 4 million keys."""
    return _deduplicated(data, _pk_runs(data), lineitems)


def pk_table_rows(data: Dataset, ids: Ids) -> pa.Table:
    """The merged rows of `pk_table` that have these keys."""
    newest = _newest_run(_pk_runs(data))
    present = ids[newest[ids] >= 0]
    return lineitems(present, newest[present])


def lookup_keys(data: Dataset) -> Ids:
    """Random keys of `pk_table`. About 8% of them are absent."""
    return noise(np.arange(2000), 40) % data.count(_PK_KEYS)


def string_key_table(data: Dataset) -> Expected:
    """5 runs of 0.8 million rows over 2 million keys of up to 28 bytes, with a common prefix."""

    def make(ids: Ids, versions: int | Ids) -> pa.Table:
        digits = pa.array(noise(ids, 20)).cast(pa.string())
        keys = pc.binary_join_element_wise("customer#", digits, "")
        field = pa.field(KEY, pa.string(), nullable=False)
        return lineitems(ids, versions).set_column(0, field, keys)

    return _deduplicated(data, overlapping_runs(data.count(2_000_000), 5, 40), make)


def partial_update_table(data: Dataset) -> Expected:
    """3 runs of 1.4 million rows over 2 million keys. Each sets its group, and all set partkey."""
    runs = overlapping_runs(data.count(2_000_000), len(_FIELD_GROUPS), 70)
    newest = _newest_run(runs)
    live = np.flatnonzero(newest >= 0)
    merged, commits = lineitems(live, newest[live]), []
    for version, (run, group) in enumerate(zip(runs, _FIELD_GROUPS, strict=True)):
        update = lineitems(live, version)
        for index, field in enumerate(update.schema):
            if field.name in (KEY, "partkey"):
                continue
            if field.name in group:
                column = pc.if_else(run[live], update[index], pa.scalar(None, field.type))
                merged = merged.set_column(index, field, column)
            else:
                update = update.set_column(index, field, pa.nulls(len(live), field.type))
        commits.append(update.filter(run[live]))
    data.fill(_writer(), commits, [KEY], options=PK_OPTIONS | {"merge-engine": "partial-update"})
    return {"all": digest([merged])}


def data_evolution_table(data: Dataset) -> Expected:
    """6 million rows in 6 row ranges, each stored as 3 files of different columns."""
    writer = _writer()
    writer.create(data.table, lineitems(np.arange(1)).schema, options=EVOLUTION_OPTIONS)

    def written() -> Iterator[pa.Table]:
        for ids in ranges(data.count(6_000_000), 6):
            rows = lineitems(ids)
            first = rows.select([KEY, *_FIELD_GROUPS[0]])
            writer.write_some_columns(data.table, first.to_batches(BATCH_ROWS))
            for group in _FIELD_GROUPS[1:]:
                writer.update_columns(data.table, rows.select(group), pa.array(ids))
            yield rows

    return {"all": digest(written())}


def blob_table(data: Dataset) -> Expected:
    """24,000 rows in 8 row ranges, with incompressible BLOBs of 8 to 56 KiB."""
    pool = noise(np.arange(1 << 18), 21).tobytes()

    def make(ids: Ids) -> pa.Table:
        starts, sizes = noise(ids, 22) % (len(pool) // 2), noise(ids, 23) % 49_152 + 8192
        payloads = [pool[start : start + size] for start, size in zip(starts, sizes, strict=True)]
        rows = lineitems(ids).select([KEY, "remark"])
        return rows.append_column("payload", pa.array(payloads, pa.large_binary()))

    commits = [make(ids) for ids in ranges(data.count(24_000), 8)]
    data.fill(_writer(), commits, options=EVOLUTION_OPTIONS | {"blob-field": "payload"})
    return {"all": digest(commits)}


def plan_table(data: Dataset) -> Expected:
    """100,000 files in 1,000 partitions: 200 manifests add 110,000, and 20 more delete 10,000."""
    files_per_day, files_per_manifest = 110, 550
    ids = np.arange(data.count(1000, least=50) * files_per_day)
    days = ids // files_per_day + FIRST_SHIP_DAY
    counts = noise(ids, 50) % 100_000 + 50_000
    lows = noise(ids, 51) % 2_000_000
    deleted = ids % 11 == 0
    sample = lineitems(np.arange(1))
    data.fill(_writer(), [sample], partitions=["shipdate"])
    template = Template(data.table)
    stats = template.file["_VALUE_STATS"]
    key, partkey, shipdate = map(sample.schema.get_field_index, [KEY, "partkey", "shipdate"])

    def entry(kind: int, number: int, day: int, count: int, low: int) -> Record:
        first = number * 150_000
        least = {key: first, partkey: low, shipdate: day}
        most = {key: first + count, partkey: low + _PARTKEY_SPAN, shipdate: day}
        bounds = {
            "_MIN_VALUES": patched(stats["_MIN_VALUES"], least),
            "_MAX_VALUES": patched(stats["_MAX_VALUES"], most),
        }
        changes = {
            "_FILE_NAME": data_file_name(number),
            "_FILE_SIZE": count * 23,
            "_ROW_COUNT": count,
            "_MIN_SEQUENCE_NUMBER": first,
            "_MAX_SEQUENCE_NUMBER": first + count - 1,
            "_VALUE_STATS": stats | bounds,
        }
        return template.entry(changes, day, kind)

    def manifests(kind: int, chosen: Ids | Mask) -> Iterator[Record]:
        files = np.stack([ids, days, counts, lows], axis=1)[chosen].tolist()
        for at in range(0, len(files), files_per_manifest):
            some = files[at : at + files_per_manifest]
            yield template.manifest([entry(kind, *file) for file in some])

    selections = {
        "all": ids >= 0,
        "by statistics": (lows <= _PLANNED_PARTKEY) & (lows + _PARTKEY_SPAN >= _PLANNED_PARTKEY),
        "by partition": (days >= _PLANNED_DAYS.start) & (days < _PLANNED_DAYS.stop),
    }
    expected = {name: Digest(int(counts[~deleted & it].sum())) for name, it in selections.items()}
    listed = [*manifests(ADD, ids), *manifests(DELETE, deleted)]
    template.publish(listed, {"totalRecordCount": expected["all"].rows})
    return expected


def append_batches(data: Dataset) -> Expected:
    return _save_batches(data, np.arange(data.count(5_000_000)), BATCH_ROWS)


def shuffled_batches(data: Dataset) -> Expected:
    return _save_batches(data, _shuffled(data.count(3_000_000)), BATCH_ROWS)


def one_row_batches(data: Dataset) -> Expected:
    return _save_batches(data, _shuffled(data.count(100, least=10)), 1)


def load_batches(data: Dataset) -> list[pa.RecordBatch]:
    with pa.OSFile(str(_batches_file(data))) as file:
        return list(pa.ipc.open_file(file).read_all().to_batches())


def _save_batches(data: Dataset, ids: Ids, batch_rows: int) -> Expected:
    batches = [lineitems(ids[at : at + batch_rows]) for at in range(0, len(ids), batch_rows)]
    with pa.ipc.new_file(_batches_file(data), batches[0].schema) as file:
        for batch in batches:
            file.write_table(batch)
    return {"all": digest(batches)}


def _batches_file(data: Dataset) -> Path:
    return data.folder / "batches.arrow"


def _shuffled(count: int) -> Ids:
    return np.argsort(noise(np.arange(count), 41))


def _pk_runs(data: Dataset) -> list[Mask]:
    return overlapping_runs(data.count(_PK_KEYS), 5, 40)


def _newest_run(runs: list[Mask]) -> Ids:
    """For each key, the last run that holds it, or -1."""
    newest = np.full(len(runs[0]), -1)
    for version, run in enumerate(runs):
        newest[run] = version
    return newest


def _deduplicated(
    data: Dataset, runs: list[Mask], make: Callable[[Ids, int | Ids], pa.Table]
) -> Expected:
    commits = (make(np.flatnonzero(run), version) for version, run in enumerate(runs))
    data.fill(_writer(), commits, [KEY], options=PK_OPTIONS)
    newest = _newest_run(runs)
    live = np.array_split(np.flatnonzero(newest >= 0), 8)
    return {"all": digest(make(ids, newest[ids]) for ids in live)}


def _writer() -> "InputWriter":
    # Timed processes import this module too, and must not load a peer with it.
    from ..contenders.peer_paimon_rust import InputWriter

    return InputWriter()
