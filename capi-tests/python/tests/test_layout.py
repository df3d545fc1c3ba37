"""Names and schemas that Java insists on, checked without the conformance corpus."""

import datetime
import json
from pathlib import Path
from typing import Any

import fastavro
import pyarrow.parquet as pq
import pytest

from peers import Java, Ours, stored

MOMENT = datetime.datetime(2030, 5, 6, 7, 8, 9, 250_000)


def directories(path: Path) -> list[str]:
    return sorted(str(bucket.parent.relative_to(path)) for bucket in path.rglob("bucket-0"))


@pytest.mark.parametrize("precision", range(10))
def test_timestamp_partitions_have_javas_names(
    java: Java, ours: Ours, path: Path, precision: int
) -> None:
    columns = {"p": f"TIMESTAMP({precision})", "v": "INT"}
    step = 10 ** max(0, 6 - precision)
    micros = {fraction // step * step for fraction in (0, 250_000, 123_456, 1)}
    moments = [MOMENT.replace(second=0, microsecond=0)]
    moments += [MOMENT.replace(microsecond=fraction) for fraction in sorted(micros)]
    theirs, modern = path.with_name("theirs"), path.with_name("modern")
    java.create(theirs, columns, [], ["p"])
    java.write(theirs, [(moment, 1) for moment in moments])
    for table, options in ((path, {}), (modern, {"partition.legacy-name": "false"})):
        ours.create(table, columns, [], ["p"], options)
        ours.write(table, [(moment, 1) for moment in moments])

    assert directories(path) == directories(theirs)
    assert precision < 2 or "p=2030-05-06T07%3A08%3A09.250" in directories(path)
    # The peer is older than that option. Later releases cast the value to a string.
    texts = (f"p={moment:%F %T.%f}000"[: 22 + precision].rstrip(".") for moment in moments)
    assert directories(modern) == [text.replace(":", "%3A") for text in texts]


def shape(avro: Any) -> Any:
    """An Avro type without the names of its records."""
    if isinstance(avro, list):
        return [shape(branch) for branch in avro]
    if isinstance(avro, dict) and avro["type"] == "record":
        return [(field["name"], shape(field["type"])) for field in avro["fields"]]
    return avro


def manifest_shape(path: Path, kind: str) -> Any:
    (listed,) = stored.records(path, stored.snapshot(path)[kind])
    with (path / "manifest" / listed["_FILE_NAME"]).open("rb") as file:
        return shape(json.loads(fastavro.reader(file).metadata["avro.schema"]))


@pytest.mark.parametrize("kind", ["deltaManifestList", "changelogManifestList"])
def test_manifests_have_javas_field_order_and_nullability(
    java: Java, ours: Ours, path: Path, kind: str
) -> None:
    theirs, options = path.with_name("theirs"), {"bucket": "1", "changelog-producer": "input"}
    writers: list[tuple[Java | Ours, Path]] = [(java, theirs), (ours, path)]
    for writer, table in writers:
        writer.create(table, {"k": "INT", "v": "INT"}, ["k"], [], options)
        writer.write(table, [(1, 2)])
    *head, (last, file) = manifest_shape(path, kind)
    # The peer's release wraps the entry, and its file, in a union with null.
    java_entry = manifest_shape(theirs, kind)
    *java_head, (_, java_file) = java_entry[-1] if java_entry[0] == "null" else java_entry
    java_file = java_file[-1] if java_file[0] == "null" else java_file

    assert head == java_head and head[0] == ("_VERSION", "int")
    assert last == "_FILE" and file[0] == ("_FILE_NAME", "string")
    assert [name for name, _ in file[: len(java_file)]] == [name for name, _ in java_file]
    nullable = [isinstance(type, list) and "null" in type for _, type in file]
    assert nullable == [False] * 12 + [True] * (len(file) - 12)
    assert [entry["_VERSION"] for entry in stored.entries(path, stored.snapshot(path)[kind])] == [2]


def test_every_level_of_a_parquet_column_has_a_field_id(ours: Ours, path: Path) -> None:
    nested = "ROW<a ARRAY<MAP<STRING, ROW<b MULTISET<INT>, c VARIANT>>>>"
    ours.create(path, {"k": "INT", "v": nested}, ["k"], [], {"bucket": "1"})
    ours.write(path, [(1, None)])
    (file,) = path.rglob("*.parquet")
    lines = [line for line in str(pq.ParquetFile(file).schema).splitlines() if "field_id" in line]
    # Java gives none to the root, nor to the repeated groups that only wrap elements.
    fields = [line for line in lines[1:] if "repeated" not in line]
    assert len(fields) == 15 and not [line for line in fields if "field_id=-1" in line]
