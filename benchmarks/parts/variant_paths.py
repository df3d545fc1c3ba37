"""Reading one path of a shredded VARIANT with 50 fields, beside an ordinary column.

Both lie in one table and have the same values.
"""

from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from libpaimon import Catalog, ColumnPath, Plan, Read, Runtime, Scan, Table, TableDefinition

from ..bench import Bench
from ..data.dataset import Dataset, Expected
from ..data.digest import Digest, count
from ..data.rows import Ids, chunks, noise
from ..measure import expect, timer
from ..report import Cell, Figures

Bytes = npt.NDArray[np.uint8]

_FIELDS = 50
# The fields take these types in turn, in nine bytes each. A tenth of the sparse ones are null.
_KINDS = {"integer": "BIGINT", "double": "DOUBLE", "string": "STRING", "sparse": "BIGINT"}
_HEADERS = {"BIGINT": 6 << 2, "DOUBLE": 7 << 2, "STRING": 8 << 2 | 1}
_WORDS = np.array([f"word{number:04}" for number in range(1000)], "S8")


def run(bench: Bench) -> Iterator[Figures]:
    data = bench.input("variants", _build)
    table = Table.open(Runtime(), data.table)
    plan = Scan(table).next_plan()
    rows: list[list[Cell]] = []
    for field, (name, type) in enumerate(_KINDS.items()):
        path = {"path": ColumnPath("v", f"$.f{field:02}", type)}
        both = Read(table, [name], paths=path).plan(plan).read_all()
        expect("row count", len(both), data.expected()["all"].rows)
        expect(f"the path equals the column {name}", both[name].equals(both["path"]), True)
        reads = Read(table, [name]), Read(table, paths=path)
        timers = {at: timer(_drain, read, plan) for at, read in enumerate(reads)}
        column, of_path = bench.time(timers).values()
        rows.append([name, column.seconds * 1000, of_path.seconds * 1000, of_path.over(column)])
    yield Figures("A path of a VARIANT", ["Values", "Column, ms", "Path, ms", "Ratio"], rows)


def _drain(read: Read, plan: Plan) -> None:
    count(read.plan(plan))


def _build(data: Dataset) -> Expected:
    catalog = Catalog(Runtime(), {"warehouse": str(data.folder)})
    catalog.create_database("bench")
    fields = [{"name": name, "type": type} for name, type in (_KINDS | {"v": "VARIANT"}).items()]
    definition = {"fields": fields, "options": {"variant.inferShreddingSchema": "true"}}
    catalog.create_table("bench", "t", TableDefinition.from_json(definition))
    rows = data.count(2_000_000)
    catalog.load_table("bench", "t").write(map(_batch, chunks(rows, 50_000)))
    return {"all": Digest(rows)}


def _batch(ids: Ids) -> pa.RecordBatch:
    """The first four fields are also ordinary columns."""
    rows = len(ids)
    names = "".join(f"f{field:02}" for field in range(_FIELDS)).encode()
    metadata = bytes([1, _FIELDS, *range(0, len(names) + 1, 3)]) + names
    # An object with ids of one byte and offsets of two.
    offsets = np.arange(0, 9 * _FIELDS + 1, 9, dtype="<u2")
    head = bytes([6, _FIELDS, *range(_FIELDS)]) + offsets.tobytes()
    members = np.zeros((rows, _FIELDS, 9), "u1")
    columns: dict[str, pa.Array] = {}
    for field in range(_FIELDS):
        name, type = list(_KINDS.items())[field % len(_KINDS)]
        numbers = noise(ids, field) % (1 << 24)
        values = {"BIGINT": numbers, "DOUBLE": numbers / 8, "STRING": _WORDS[numbers % 1000]}[type]
        is_null = (numbers % 10 == 0) & (name == "sparse")
        members[:, field, 0] = np.where(is_null, 0, _HEADERS[type])
        members[:, field, 1:] = values.view("u1").reshape(rows, 8)
        if name not in columns:
            plain = values.astype(str) if type == "STRING" else values
            columns[name] = pa.array(plain, mask=is_null)

    def repeated(content: bytes) -> Bytes:
        return np.tile(np.frombuffer(content, np.uint8), (rows, 1))

    parts = [repeated(metadata), np.hstack([repeated(head), members.reshape(rows, -1)])]
    variants = pa.StructArray.from_arrays(list(map(_binaries, parts)), ["metadata", "value"])
    return pa.record_batch(columns | {"v": variants})


def _binaries(rows: Bytes) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(rows))]
    return pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), buffers).cast(pa.binary())
