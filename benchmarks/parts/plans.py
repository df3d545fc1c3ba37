"""Planning 100,000 files, and serializing their splits, for each kind of table."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from libpaimon import Commit, Predicate, Runtime, Scan, Table
from libpaimon.edit import prepare_delete

from ..bench import Bench
from ..contenders.ours import Ours
from ..data.dataset import Dataset, Expected
from ..data.digest import Digest
from ..data.manifests import Record, Template, data_file_name, patched
from ..data.rows import orders
from ..measure import expect, seconds_of
from ..report import Cell, Figures

_FILES_PER_PARTITION, _PARTITIONS_PER_MANIFEST = 100, 5
_ROWS_PER_FILE, _FILE_BYTES = 100_000, 2 << 20
# Of a keyed table without deletion vectors, these are at level 0 and overlap all others.
_NEW_FILES = 4

# Whether it has a primary key, and deletion vectors.
_KINDS = {
    "Append": (False, False),
    "Append, with deletion vectors": (False, True),
    "Primary key": (True, False),
    "Primary key, with deletion vectors": (True, True),
}


def run(bench: Bench) -> Iterator[Figures]:
    rows: list[list[Cell]] = []
    for title, (is_keyed, has_vectors) in _KINDS.items():
        name = "plans" + "-keyed" * is_keyed + "-vectors" * has_vectors
        data = bench.input(name, partial(_build, is_keyed, has_vectors))
        steps = {step: partial(step, data) for step in (_plan, _serialize)}
        rows.append([title, *(it.seconds * 1000 for it in bench.time(steps).values())])
    yield Figures("Plans", ["Table", "Planning, ms", "Serializing, ms"], rows)


def _open_cold(table: Path) -> Table:
    return Table.open(Runtime(), table)


def _plan(data: Dataset) -> float:
    table, plans = _open_cold(data.table), []
    seconds = seconds_of(lambda: plans.append(Scan(table).next_plan()))
    expect("rows planned", plans[0].row_count(), data.expected()["all"].rows)
    return seconds


def _serialize(data: Dataset) -> float:
    splits = Scan(_open_cold(data.table)).next_plan().splits()
    return seconds_of(lambda: sum(len(split.serialize()) for split in splits))


def _build(is_keyed: bool, has_vectors: bool, data: Dataset) -> Expected:
    rows = orders(np.arange(10)).append_column("day", pa.array([0] * 10))
    options = {"bucket": "1"} if is_keyed else {}
    if has_vectors:
        options["deletion-vectors.enabled"] = "true"
    data.fill(Ours(), [rows], ["day", "id"] if is_keyed else [], ["day"], options)
    if has_vectors:
        table = _open_cold(data.table)
        latest = Scan(table).next_plan().snapshot_id()
        Commit(table).apply(prepare_delete(table, latest, Predicate(["=", "id", 1]))[0])
    template = Template(data.table)

    def entry(day: int, number: int) -> Record:
        first, last = number * _ROWS_PER_FILE, (number + 1) * _ROWS_PER_FILE - 1
        changes = {
            "_FILE_NAME": _file_name(day, number),
            "_FILE_SIZE": _FILE_BYTES,
            "_ROW_COUNT": _ROWS_PER_FILE,
            "_MIN_SEQUENCE_NUMBER": first,
            "_MAX_SEQUENCE_NUMBER": last,
        }
        if is_keyed:
            is_new = number >= _FILES_PER_PARTITION - _NEW_FILES and not has_vectors
            changes["_LEVEL"] = 0 if is_new else 5
            changes["_MIN_KEY"] = patched(template.file["_MIN_KEY"], {0: 0 if is_new else first})
            changes["_MAX_KEY"] = patched(template.file["_MAX_KEY"], {0: last})
        return template.entry(changes, day)

    def manifest(days: range) -> Record:
        numbers = range(_FILES_PER_PARTITION)
        return template.manifest([entry(day, number) for day in days for number in numbers])

    days, step = range(data.count(1000, least=10)), _PARTITIONS_PER_MANIFEST
    manifests = [manifest(days[first : first + step]) for first in days[::step]]
    template.publish(manifests, {"indexManifest": _vectors(template, days)} if has_vectors else {})
    return {"all": Digest(len(days) * _FILES_PER_PARTITION * _ROWS_PER_FILE)}


def _file_name(day: int, number: int) -> str:
    return data_file_name(day * _FILES_PER_PARTITION + number)


def _vectors(template: Template, days: range) -> str:
    """An index manifest that gives every fourth file a deletion vector."""
    schema, entry = template.first_record(template.snapshot["indexManifest"])
    vector = entry["_DELETIONS_VECTORS_RANGES"][0]

    def of_partition(day: int) -> Record:
        names = [_file_name(day, number) for number in range(0, _FILES_PER_PARTITION, 4)]
        ranges = [vector | {"f0": name} for name in names]
        return entry | {"_PARTITION": template.partition(day), "_DELETIONS_VECTORS_RANGES": ranges}

    return template.write(schema, map(of_partition, days)).name
