"""Random histories of tables with BLOB files, which another implementation reads at every step."""

import random
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

import libpaimon
from libpaimon import Commit, Maintenance, SchemaChanges, Update, Write
from peers import Ours

KEEP_ONE = {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}


class History:
    """A row's key is also its id, and its place in `rows`."""

    def __init__(self, ours: Ours, peer: Any, path: Path, seed: int) -> None:
        self.ours, self.peer, self.path, self.random = ours, peer, path, random.Random(seed)
        self.columns, self.added = ["k", "n"], 0
        self.rows: list[dict[str, Any]] = []
        options = {
            "row-tracking.enabled": "true",
            "data-evolution.enabled": "true",
            "blob.target-file-size": self.random.choice(["40 b", "1 mb"]),
            "compaction.min.file-num": "2",
        }
        ours.create(path, {"k": "INT", "n": "INT"}, options=options)

    def value(self, column: str) -> Any:
        number = self.random.randrange(-3, 12)
        return None if number < 0 else number if column == "n" else self.random.randbytes(number)

    def new_rows(self, columns: list[str]) -> list[dict[str, Any]]:
        keys = range(len(self.rows), len(self.rows) + self.random.randint(1, 4))
        rows = [{"k": k} | {name: self.value(name) for name in columns[1:]} for k in keys]
        self.rows += rows
        return rows

    def batch(self, rows: list[dict[str, Any]]) -> pa.RecordBatch:
        types = {field.name: field.type for field in self.ours.table(self.path).schema()}
        schema = pa.schema([(name, types.get(name, pa.int64())) for name in rows[0]])
        return pa.RecordBatch.from_pylist(rows, schema)

    def commit(self, writer: Write | Update, rows: list[dict[str, Any]]) -> None:
        writer.batch(self.batch(rows))
        Commit(self.ours.table(self.path)).apply(writer.prepare_commit())

    def alter(self, changes: SchemaChanges) -> None:
        catalog = libpaimon.Catalog(self.ours.runtime, {"warehouse": str(self.path.parents[1])})
        catalog.alter_table("db", "t", changes)

    def add_column(self) -> None:
        self.added += 1
        self.columns.append(f"b{self.added}")
        self.alter(SchemaChanges().add_column(self.columns[-1], "BLOB"))

    def drop_column(self) -> None:
        if len(self.columns) > 3:
            self.alter(SchemaChanges().drop_column(self.columns.pop(2)))

    def append(self) -> None:
        columns = [name for name in self.columns if name == "k" or self.random.random() < 0.7]
        self.commit(Write(self.ours.table(self.path), columns=columns), self.new_rows(columns))

    def append_in_peer(self) -> None:
        self.peer.write(self.path, [tuple(row.values()) for row in self.new_rows(self.columns)])

    def update(self) -> None:
        columns = self.random.sample(
            self.columns[1:], min(len(self.columns) - 1, self.random.randint(1, 2))
        )
        changes = []
        for row in self.random.sample(self.rows, min(len(self.rows), self.random.randint(1, 3))):
            values = {name: self.value(name) for name in columns}
            changes.append({"_ROW_ID": row["k"]} | values)
            row |= values
        self.commit(Update(self.ours.table(self.path)), changes)

    def compact(self) -> None:
        options = {"blob-compaction.enabled": self.random.choice(["true", "false"])}
        self.ours.compact(self.path, self.random.random() < 0.5, options)
        Maintenance(self.ours.table(self.path, KEEP_ONE)).expire_snapshots()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("peer", ["pypaimon", "paimon_rust", "newer_java"])
def test_a_peer_reads_every_step(
    ours: Ours, path: Path, peer: str, seed: int, request: pytest.FixtureRequest
) -> None:
    history = History(ours, request.getfixturevalue(peer), path, seed)
    steps = [history.add_column, history.append, history.append_in_peer]
    # pypaimon 2.1 fails on the files of a dropped BLOB column, whoever wrote them.
    steps += [history.drop_column] * (peer != "pypaimon")
    steps += [history.update, history.compact] * 2
    done = []
    for step in [history.append, history.add_column, *history.random.choices(steps, k=20)]:
        step()
        done.append(step.__name__)
        expected = [tuple(map(row.get, history.columns)) for row in history.rows]
        assert ours.read(path) == expected, done
        assert history.peer.read(path) == expected, done
