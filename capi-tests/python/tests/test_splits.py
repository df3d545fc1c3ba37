"""Engines that plan elsewhere, or read the files themselves."""

import datetime
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from bindings import split
from libpaimon import Code, PaimonError, Read, Scan, Split, Table
from peers import Java, Ours, Row, ordered, rows_of

COLUMNS = {"day": "DATE", "k": "INT", "v": "STRING"}
DAYS = [datetime.date(2024, 2, 28), datetime.date(2024, 2, 29)]


def fill(java: Java, path: Path, deletion_vectors: bool) -> None:
    options = {"bucket": "2", "deletion-vectors.enabled": str(deletion_vectors).lower()}
    java.create(path, COLUMNS, ["day", "k"], ["day"], options | {"file.format": "parquet"})
    java.write(path, [(day, k, "old") for day in DAYS for k in range(3000)])
    java.write(path, [(DAYS[0], k, "new") for k in range(0, 3000, 500)])
    java.write(path, [(DAYS[1], 7, None)], kinds=["-D"])


@pytest.mark.parametrize("deletion_vectors", [False, True])
def test_a_worker_reads_java_splits_with_only_the_schema_that_was_planned_with(
    java: Java, ours: Ours, path: Path, deletion_vectors: bool
) -> None:
    fill(java, path, deletion_vectors)
    planned, expected = java.call("splits", path), java.read(path)
    schema_json = (path / "schema" / "schema-0").read_text()
    for metadata in ("schema", "snapshot", "manifest"):
        shutil.rmtree(path / metadata)

    worker = Table.open(ours.runtime, path, schema_json=schema_json)
    splits = [Split.deserialize(bytes.fromhex(data)) for data in planned]
    assert rows_of(Read(worker).splits(splits)) == expected
    shipped = [Split.deserialize(one.serialize(8, framed=True)) for one in splits]
    assert rows_of(Read(worker).splits(shipped)) == expected


def test_pyarrow_reads_raw_files_to_the_rows_that_java_reads(
    java: Java, ours: Ours, path: Path
) -> None:
    fill(java, path, deletion_vectors=True)
    java.alter(path, ("rename_column", "v", "label"))
    table = ours.table(path)
    wanted = [field["id"] for field in table.schema_json()["fields"]]
    rows: list[Row] = []
    deleted_rows = 0
    for one in Scan(table).next_plan().splits():
        (partition,) = split.partition_values(one, table).to_pylist()
        day_number = (partition["day"] - datetime.date(1970, 1, 1)).days
        assert split.partition_spec(one, table) == {"day": str(day_number)}
        assert split.is_raw(one)
        for index, file in enumerate(split.raw_files(one)):
            assert (file["format"], file["size"]) == ("parquet", Path(file["path"]).stat().st_size)
            stored = split.schema_by_id(table, file["schema_id"])
            names = {json.loads(f.metadata[b"PARQUET:field_id"]): f.name for f in stored}
            data = pq.ParquetFile(file["path"]).read([names[id] for id in wanted]).to_pylist()
            assert len(data) == file["row_count"]
            deleted = set(split.deleted_positions(one, table, index).to_pylist())
            rows += [tuple(row.values()) for at, row in enumerate(data) if at not in deleted]
            deleted_rows += len(deleted)
    assert ordered(rows) == java.read(path)
    assert deleted_rows == 7


def test_files_that_need_a_merge_are_neither_raw_nor_counted(
    java: Java, ours: Ours, path: Path
) -> None:
    fill(java, path, deletion_vectors=False)
    plan = Scan(ours.table(path)).next_plan()
    assert split.exact_row_count(plan) is None
    merged = next(one for one in plan.splits() if not split.is_raw(one))
    with pytest.raises(PaimonError) as refused:
        split.raw_files(merged)
    assert refused.value.code == Code.UNSUPPORTED

    java.compact(path)
    plan = Scan(ours.table(path)).next_plan()
    assert split.exact_row_count(plan) == len(java.read(path)) == 5999
