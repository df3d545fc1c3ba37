"""Times reading one path of a shredded VARIANT with 50 fields, beside an ordinary column.

Both lie in one table and have the same values. It fails if a path takes over 1.5 times as long.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from libpaimon import Catalog, ColumnPath, Plan, Read, Runtime, Scan, Table, TableDefinition

FIELDS = 50
BATCH_ROWS = 50_000
MOST_RATIO = 1.5
# The fields take these types in turn, in nine bytes each. A tenth of the sparse ones are null.
KINDS = {"integer": "BIGINT", "double": "DOUBLE", "string": "STRING", "sparse": "BIGINT"}
HEADERS = {"BIGINT": 6 << 2, "DOUBLE": 7 << 2, "STRING": 8 << 2 | 1}
WORDS = np.array([f"word{number:04}" for number in range(1000)], "S8")


def _numbers(values: range, width: str) -> bytes:
    return np.array(values, width).tobytes()


def _binaries(rows: np.ndarray) -> pa.Array:
    values = pa.py_buffer(np.ascontiguousarray(rows))
    return pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, values]).cast(
        pa.binary()
    )


def _batch(rows: int, random: np.random.Generator) -> pa.RecordBatch:
    """The first four fields are also ordinary columns."""
    names = "".join(f"f{field:02}" for field in range(FIELDS)).encode()
    metadata = bytes([1, FIELDS]) + _numbers(range(0, len(names) + 1, 3), "u1") + names
    # An object with ids of one byte and offsets of two.
    head = bytes([6, FIELDS, *range(FIELDS)]) + _numbers(range(0, 9 * FIELDS + 1, 9), "<u2")
    members = np.zeros((rows, FIELDS, 9), "u1")
    columns: dict[str, pa.Array] = {}
    for field in range(FIELDS):
        name, type = list(KINDS.items())[field % len(KINDS)]
        numbers = random.integers(0, 1 << 24, rows)
        values = {"BIGINT": numbers, "DOUBLE": numbers / 8, "STRING": WORDS[numbers % 1000]}[type]
        is_null = (numbers % 10 == 0) & (name == "sparse")
        members[:, field, 0] = np.where(is_null, 0, HEADERS[type])
        members[:, field, 1:] = values.view("u1").reshape(rows, 8)
        if name not in columns:
            columns[name] = pa.array(
                values.astype(str) if type == "STRING" else values, mask=is_null
            )

    def repeated(content: bytes) -> np.ndarray:
        return np.tile(np.frombuffer(content, "u1"), (rows, 1))

    parts = [repeated(metadata), np.hstack([repeated(head), members.reshape(rows, -1)])]
    variants = pa.StructArray.from_arrays(list(map(_binaries, parts)), ["metadata", "value"])
    return pa.record_batch(columns | {"v": variants})


def _batches(rows: int) -> Iterator[pa.RecordBatch]:
    random = np.random.default_rng(0)
    return (_batch(min(BATCH_ROWS, rows - done), random) for done in range(0, rows, BATCH_ROWS))


def _build(warehouse: str, rows: int) -> Table:
    catalog = Catalog(Runtime(), {"warehouse": warehouse})
    catalog.create_database("db")
    fields = [{"name": name, "type": type} for name, type in (KINDS | {"v": "VARIANT"}).items()]
    definition = {"fields": fields, "options": {"variant.inferShreddingSchema": "true"}}
    catalog.create_table("db", "t", TableDefinition.from_json(definition))
    table = catalog.load_table("db", "t")
    table.write(_batches(rows))
    return table


def _seconds(read: Read, plan: Plan) -> float:
    start = time.perf_counter()
    for _ in read.plan(plan):
        pass
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=15, help="of which the best counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as warehouse:
        table = _build(warehouse, arguments.rows)
        plan, ratios = Scan(table).next_plan(), []
        print(f"{'values':<10}{'column, ms':>12}{'path, ms':>12}{'ratio':>7}")
        for field, (name, type) in enumerate(KINDS.items()):
            path = {"path": ColumnPath("v", f"$.f{field:02}", type)}
            both = Read(table, [name], paths=path).plan(plan).read_all()
            if len(both) != arguments.rows or not both[name].equals(both["path"]):
                sys.exit(f"{name}: the path has other values than the column")
            reads = Read(table, [name]), Read(table, paths=path)
            runs = [[_seconds(read, plan) for read in reads] for _ in range(arguments.runs)]
            column, of_path = np.min(runs, axis=0)
            ratios.append(of_path / column)
            print(f"{name:<10}{column * 1000:>12.1f}{of_path * 1000:>12.1f}{ratios[-1]:>7.2f}")
    if max(ratios) > MOST_RATIO:
        sys.exit(f"a path takes over {MOST_RATIO} times as long as a column")


if __name__ == "__main__":
    main()
