"""Random histories in which Java and we take turns, read by three implementations."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

import libpaimon
from libpaimon.write import route
from peers import Java, Ours, PaimonRust, Row, ordered
from peers.values import batch_of

COLUMNS = {"id": "INT", "part": "STRING", "amount": "BIGINT", "label": "STRING"}
PARTS = ["a", "b:c", "ü"]
ENGINES = {
    "deduplicate": {},
    "partial-update": {"ignore-delete": "true"},
    "aggregation": {
        "fields.amount.aggregate-function": "sum",
        "fields.part.ignore-retract": "true",
    },
    "first-row": {"ignore-delete": "true"},
}
BUCKETS = {"fixed": "3", "dynamic": "-1", "cross-partition": "-1", "postpone": "-2"}
COMMON_OPTIONS = {
    "dynamic-bucket.target-row-num": "12",
    "num-sorted-run.compaction-trigger": "3",
    "snapshot.num-retained.min": "3",
    "snapshot.num-retained.max": "3",
    "file-index.bloom-filter.columns": "label",
}
LONG = "a label that is longer than its statistics "
FILTERS: list[tuple[Sequence[Any], Callable[[Row], bool]]] = [
    (["=", "id", 17], lambda row: row[0] == 17),
    (["in", "id", [3, 4, 50]], lambda row: row[0] in (3, 4, 50)),
    (["=", "part", "b:c"], lambda row: row[1] == "b:c"),
    ([">", "amount", 80], lambda row: (row[2] or 0) > 80),
    (["is_null", "label"], lambda row: row[3] is None),
    (["=", "label", LONG + "3"], lambda row: row[3] == LONG + "3"),
]
TABLES = [
    (engine, mode, vectors)
    for engine in ENGINES
    for mode in BUCKETS
    for vectors in (False, True)
    if not (vectors and engine == "first-row")
]


class Model:
    def __init__(self, engine: str, across_partitions: bool, seed: str) -> None:
        self.engine, self.across_partitions = engine, across_partitions
        self.random = random.Random(seed)
        self.by_key: dict[tuple[Any, ...], Row] = {}
        self.retracted: set[tuple[Any, ...]] = set()

    def rows(self) -> list[Row]:
        return ordered(self.by_key.values())

    def change(self, count: int) -> tuple[list[Row], list[str]]:
        """Makes up some rows with their kinds, and applies them."""
        self.retracted.clear()
        changes = [self._change_one() for _ in range(count)]
        return [row for row, _ in changes], [kind for _, kind in changes]

    def _change_one(self) -> tuple[Row, str]:
        pick = self.random.choice
        label = pick([None, "", "short", *(LONG + digit for digit in "12345")])
        row: Row = (pick(range(60)), pick(PARTS), pick([None, *range(0, 100, 9)]), label)
        key = row[:1] if self.across_partitions else row[:2]
        old = self.by_key.get(key)
        # What retracting an absent key or a label gives depends on when compaction happens.
        # Java's writer nulls the partition column when it aggregates two retractions.
        if old and self.random.random() < 0.25 and key not in self.retracted:
            if self.engine == "deduplicate":
                del self.by_key[key]
            elif self.engine == "aggregation":
                self.retracted.add(key)
                row = (*row[:3], None)
                self.by_key[key] = (*old[:2], _add(old[2], row[2] and -row[2]), old[3])
            return row, pick(["-U", "-D"])
        self.by_key[key] = self._merge(old, row) if old else row
        return row, pick(["+I", "+U"])

    def _merge(self, old: Row, new: Row) -> Row:
        amount, label = (b if b is not None else a for a, b in zip(old[2:], new[2:], strict=True))
        return {
            "deduplicate": new,
            "partial-update": (*old[:2], amount, label),
            "aggregation": (*old[:2], _add(old[2], new[2]), label),
            "first-row": old,
        }[self.engine]


def _add(a: int | None, b: int | None) -> int | None:
    return b if a is None else a + (b or 0)


def create(ours: Ours, path: Path, engine: str, mode: str, vectors: bool) -> Model:
    options = {"merge-engine": engine, "bucket": BUCKETS[mode], **ENGINES[engine], **COMMON_OPTIONS}
    options["deletion-vectors.enabled"] = str(vectors).lower()
    if engine == "first-row":
        # Java 0.9 insists on it.
        options["changelog-producer"] = "lookup"
    keys = ["id"] if mode == "cross-partition" else ["id", "part"]
    ours.create(path, COLUMNS, keys, ["part"], options)
    return Model(engine, mode == "cross-partition", f"{engine} {mode} {vectors}")


def check(reader: Java | Ours | PaimonRust, path: Path, model: Model) -> None:
    assert reader.read(path) == model.rows()
    for filter, matches in FILTERS:
        found = [row for row in reader.read(path, filter) if matches(row)]
        assert found == [row for row in model.rows() if matches(row)], filter


@pytest.mark.parametrize(("engine", "mode", "vectors"), TABLES)
def test_peers_read_what_we_write_and_compact(
    java: Java,
    ours: Ours,
    paimon_rust: PaimonRust,
    path: Path,
    engine: str,
    mode: str,
    vectors: bool,
) -> None:
    model = create(ours, path, engine, mode, vectors)
    for step in range(7):
        ours.write(path, *model.change(60))
        if step == 3 or mode == "postpone":
            ours.compact(path)
    check(ours, path, model)
    if mode != "postpone":
        check(java, path, model)
    check(paimon_rust, path, model)


@pytest.mark.parametrize(
    ("engine", "mode", "vectors"), [table for table in TABLES if table[1] != "postpone"]
)
def test_java_and_we_take_turns(
    java: Java, ours: Ours, path: Path, engine: str, mode: str, vectors: bool
) -> None:
    model = create(ours, path, engine, mode, vectors)
    # Only Java's engines can assign keys across partitions, not its library.
    writers: list[Java | Ours] = [ours] if mode == "cross-partition" else [ours, java]
    compactors: list[Java | Ours] = [java, ours]
    for step in range(10):
        writers[step % len(writers)].write(path, *model.change(40))
        if step % 3 == 2:
            compactors[step // 3 % 2].compact(path)
        assert ours.read(path) == model.rows(), step
    check(java, path, model)


@pytest.mark.parametrize("mode", ["fixed", "dynamic", "cross-partition"])
def test_java_reads_what_routed_writers_share_out(
    java: Java, ours: Ours, path: Path, mode: str
) -> None:
    model = create(ours, path, "deduplicate", mode, False)
    table = ours.table(path)
    for count in (3, 2, 4):
        batch = batch_of(table.schema(), *model.change(150))
        writers = route(table, batch, count)["writer"].to_pylist()
        assert len(set(writers)) > 1
        messages = []
        for index in range(count):
            writer = libpaimon.Write(table, slot=(index, count))
            writer.batch(batch.filter([own == index for own in writers]))
            messages.append(writer.prepare_commit())
        libpaimon.Commit(table).apply(libpaimon.CommitMessages(*messages))
    check(java, path, model)
    if mode != "cross-partition":
        java.write(path, *model.change(150))
        check(ours, path, model)
