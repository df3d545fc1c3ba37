"""Format tables: their directories, commits and columnar files, against pyarrow and pypaimon."""

import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest
from pypaimon.common.file_io import FileIO
from pypaimon.common.identifier import Identifier
from pypaimon.schema.table_schema import TableSchema
from pypaimon.table.format.format_table import Format, FormatTable

from bindings import split
from libpaimon import (
    Branches,
    Catalog,
    Commit,
    CommitMessages,
    Compaction,
    PaimonError,
    Predicate,
    Read,
    Scan,
    Split,
    StreamScan,
    Table,
    Write,
)
from peers import Ours
from peers.ours import Options
from peers.values import batch_of, rows_of

FORMAT = {"type": "format-table"}
ONLY_VALUES = {"format-table.partition-path-only-value": "true"}


def create(
    ours: Ours, path: Path, columns: dict[str, str], keys: str = "", options: Options = None
) -> Table:
    options = FORMAT | {"file.format": "csv"} | dict(options or {})
    ours.create(path, columns, partition_keys=keys.split(), options=options)
    return ours.table(path)


def put(path: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)


def data_files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file() and "schema-" not in file.name)


def in_pypaimon(path: Path) -> Any:
    schema = TableSchema.from_json((path / "schema" / "schema-0").read_text())
    kind = Format.parse(schema.options["file.format"])
    return FormatTable(FileIO.get(str(path)), Identifier.create("db", "t"), schema, str(path), kind)


@pytest.mark.parametrize("format", ["parquet", "orc", "csv", "json", "text"])
def test_pypaimon_and_we_read_each_other(ours: Ours, path: Path, format: str) -> None:
    columns = {"v": "STRING", "p": "INT"} | ({} if format == "text" else {"k": "BIGINT"})
    options = {"file.format": format, "csv.include-header": "true"}
    table = create(ours, path, columns, "p", options=options)
    rows = [row[: len(columns)] for row in [("a, é", 1, 10), ("b", 2, None), ("c", 1, 30)]]
    ours.write(path, rows[:2])
    theirs = in_pypaimon(path)
    reads = theirs.new_read_builder()
    found = [reads.new_read().to_arrow([part]) for part in reads.new_scan().plan().splits()]
    assert sorted(row for part in found for row in rows_of(part.select(list(columns)))) == rows[:2]

    writes = theirs.new_batch_write_builder()
    writer = writes.new_write()
    writer.write_arrow(pa.Table.from_batches([batch_of(table.schema(), rows[2:])]))
    writes.new_commit().commit(writer.prepare_commit())
    assert ours.read(path) == rows
    assert ours.read(path, ["and", ["=", "p", 1], [">", "v", "b"]], ["p"]) == [(1,)]
    assert Read(table, []).plan(Scan(table).next_plan()).read_all().num_rows == 3


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_columns_match_by_name(ours: Ours, path: Path, format: str) -> None:
    columns = {"Id": "BIGINT", "p": "STRING", "r": "ROW<a INT, b STRING>", "new": "DATE"}
    create(ours, path, columns, "p", options={"file.format": format})
    ours.write(path, [(0, "x", {"a": 1, "b": "b"}, datetime.date(2024, 2, 29))])
    (own,) = data_files(path)
    module = pq if format == "parquet" else orc
    assert module.read_table(own.open("rb")).column_names == ["Id", "r", "new"]
    ids = pa.array(range(1, 2001), pa.int32())
    other = {"r": [{"b": "c"}] * 2000, "extra": ids, "p": ["ignored"] * 2000, "id": ids}
    module.write_table(pa.table(other), path / "p=x" / "000000_0")
    assert ours.read(path, ["=", "Id", 1500]) == [(1500, "x", {"a": None, "b": "c"}, None)]
    assert ours.read(path, ["is_not_null", "new"], ["Id"]) == [(0,)]
    assert len(ours.read(path, ["is_null", "new"], ["p"])) == 2000


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_columns_match_in_any_case_on_request(ours: Ours, path: Path, format: str) -> None:
    module = pq if format == "parquet" else orc
    for name, sensitive, rows in (("exact", "true", []), ("loose", "false", [(2,)])):
        path = path.with_name(name)
        options = {"file.format": format, "case-sensitive": sensitive}
        create(ours, path, {"userid": "BIGINT"}, options=options)
        module.write_table(pa.table({"userId": [1, 2]}), path / "f")
        assert ours.read(path, ["=", "userid", 2]) == rows
    module.write_table(pa.table({"userId": [1], "USERID": [2]}), path / "g")
    with pytest.raises(pa.ArrowInvalid, match="may be 'userId' or 'USERID'"):
        ours.read(path)


def test_hives_numbered_columns_and_other_widths(ours: Ours, path: Path) -> None:
    create(ours, path, {"k": "INT", "v": "STRING"}, options={"file.format": "orc"})
    orc.write_table(pa.table({"_col0": pa.array([1], pa.int32()), "_col1": ["a"]}), path / "f")
    assert ours.read(path) == [(1, "a")]

    path = path.with_name("wide")
    columns = {"u": "BIGINT", "t": "TIMESTAMP(3)", "d": "DECIMAL(10, 3)"}
    create(ours, path, columns, options={"file.format": "parquet"})
    row = (4_000_000_000, datetime.datetime(2024, 1, 2), Decimal("1.5"))
    kinds = [("u", pa.uint32()), ("t", pa.timestamp("ns")), ("d", pa.decimal128(4, 1))]
    batch = batch_of(pa.schema(kinds), [row, (1, None, None)])
    pq.write_table(pa.Table.from_batches([batch]), path / "f")
    assert ours.read(path, [">", "u", 5]) == [row]


def test_a_file_that_is_replaced_is_read_afresh(ours: Ours, path: Path) -> None:
    create(ours, path, {"k": "BIGINT NOT NULL"}, options={"file.format": "parquet"})
    for k in (1, 2):
        pq.write_table(pa.table({"k": [k]}), path / "f.parquet")
        assert ours.read(path, ["=", "k", k]) == [(k,)]
    pq.write_table(pa.table({"other": [1]}), path / "f.parquet")
    with pytest.raises(OSError, match=r"CORRUPT.*f\.parquet.*NOT NULL column 'k'"):
        ours.read(path)


def test_only_visible_files_in_partition_directories_count(ours: Ours, path: Path) -> None:
    table = create(ours, path, {"k": "INT", "day": "DATE", "p": "STRING"}, "day p")
    day = "day=2024-01-31"
    hidden = ["_SUCCESS", "loose", "tmp/p=a/f", f"{day}/q=a/f", f"{day}/p=a/.f.crc"]
    put(path, dict.fromkeys([*hidden, f"{day}/p=a/_temporary/0/f"], "broken"))
    put(path, {f"{day}/p=a/f": "1", f"{day}/p=a/sub/f": "2", f"{day}/p=a/empty": ""})
    put(path, {f"{day}/p=x%2Fy 5%/f": "3", "day=__DEFAULT_PARTITION__/p=a/f": "4"})
    date = datetime.date(2024, 1, 31)
    assert ours.read(path) == [(1, date, "a"), (2, date, "a"), (3, date, "x/y 5%"), (4, None, "a")]

    (only,) = Scan(table, Predicate.parse(["is_null", "day"])).next_plan().splits()
    shipped = Split.deserialize(only.serialize())
    assert rows_of(Read(table).split(shipped)) == [(4, None, "a")]
    assert split.partition_values(shipped, table).to_pylist() == [{"day": None, "p": "a"}]
    catalog = Catalog(ours.runtime, {"warehouse": str(path.parents[1])})
    assert catalog.list_partitions("db", "t")["file_count"].to_pylist() == [3, 1, 1]

    put(path, {"day=soon/p=a/f": "5"})
    with pytest.raises(PaimonError, match="day=soon: 'soon' is not a value of type DATE"):
        ours.read(path)


def test_bare_values_as_directories(ours: Ours, path: Path) -> None:
    create(ours, path, {"k": "INT", "p": "STRING", "n": "INT"}, "p n", options=ONLY_VALUES)
    rows = [(1, "a/b", 7), (2, None, None)]
    ours.write(path, rows)
    directories = [str(file.parent.relative_to(path)) for file in data_files(path)]
    assert directories == ["__DEFAULT_PARTITION__/__DEFAULT_PARTITION__", "a%2Fb/7"]
    for value in ("..", "_x", "schema"):
        with pytest.raises(PaimonError, match="would pass over"):
            ours.write(path, [(3, value, 1)])
    assert (ours.read(path), len(data_files(path.parents[1]))) == (rows, 2)


def test_any_directory_opens_with_a_given_schema(ours: Ours, path: Path, tmp_path: Path) -> None:
    schema = json.dumps(create(ours, path, {"k": "INT"}).schema_json())
    put(tmp_path, {"exports/a.csv": "1\n2\n"})
    table = Table.open(ours.runtime, tmp_path / "exports", schema_json=schema)
    assert rows_of(Read(table).plan(Scan(table).next_plan())) == [(1,), (2,)]


def test_files_are_hidden_until_their_commit(ours: Ours, path: Path) -> None:
    options = {"target-file-row-num": "2", "bucket": "4"}
    table = create(ours, path, {"k": "INT", "p": "INT"}, "p", options=options)
    rows = [(k, k % 2) for k in range(6)]
    messages = CommitMessages.deserialize(ours.prepare(path, rows).serialize())
    assert ours.read(path) == [] and [file.name[0] for file in data_files(path)] == ["."] * 4
    assert Commit(table).apply(messages) == 0
    with pytest.raises(PaimonError, match="NOT_FOUND"):
        Commit(table).apply(messages)
    Commit(table).filter_and_apply(messages)
    Commit(table).abort(messages)
    Commit(table).abort(ours.prepare(path, rows))
    dropped = Write(table.copy({"write-buffer-size": "1 kb"}))
    dropped.batch(batch_of(table.schema(), rows * 1000))
    del dropped
    assert ours.read(path) == rows
    assert [file.match("p=?/data-*.csv") for file in data_files(path)] == [True] * 4


def test_overwrites_and_truncation(ours: Ours, path: Path) -> None:
    table = create(ours, path, {"k": "INT", "p": "INT", "q": "INT"}, "p q")
    ours.write(path, [(1, 1, 1), (2, 1, 2), (3, 2, 1), (4, 3, 1)])
    pending = ours.prepare(path, [(9, 1, 1)])

    def overwrite(spec: dict[str, str], rows: list[Any], target: Table = table) -> list[int]:
        Commit(target, overwrite=spec).apply(ours.prepare(path, rows, overwrite=True))
        return [row[0] for row in ours.read(path)]

    assert overwrite({}, [(5, 1, 1)]) == [2, 3, 4, 5]
    assert overwrite({}, []) == [2, 3, 4, 5]
    assert overwrite({"p": "1"}, [(6, 1, 3)]) == [3, 4, 6]
    with pytest.raises(PaimonError, match="p=2/q=1, which is not being overwritten"):
        overwrite({"p": "1"}, [(7, 2, 1)])
    Commit(table).drop_partitions([{"p": "2"}])
    assert ours.read(path) == [(4, 3, 1), (6, 1, 3)]
    assert overwrite({}, [(8, 4, 4)], table.copy({"dynamic-partition-overwrite": "false"})) == [8]
    Commit(table).truncate()
    Commit(table).apply(pending)
    assert ours.read(path) == [(9, 1, 1)]


def test_what_needs_snapshots_is_refused(ours: Ours, path: Path) -> None:
    table = create(ours, path, {"k": "INT"})
    attempts: list[Callable[[], object]] = [
        lambda: Branches(table).create("dev"),
        lambda: StreamScan(table),
        lambda: table.copy({"scan.tag-name": "t"}),
        lambda: table.copy({"scan.mode": "latest"}),
        lambda: Compaction(table, True).apply(),
        lambda: Commit(table).apply(CommitMessages(), 1),
    ]
    for attempt in attempts:
        with pytest.raises(PaimonError, match=r"UNSUPPORTED.*format table"):
            attempt()
    with pytest.raises(PaimonError, match="paimon_table_copy"):
        Write(table, options={"csv.field-delimiter": ";"})


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("INT", {"primary-key": "k"}, "primary key"),
        ("INT", {"partition": "k"}, "no partition"),
        ("INT", {"file.format": "avro"}, "'avro'"),
        ("INT", {"file.format": "text"}, "one STRING column"),
        ("ARRAY<INT>", {}, "column 'k' of type ARRAY<INT> in CSV"),
        ("INT", {"csv.field-delimiter": ""}, "'csv.field-delimiter'"),
        ("INT", {"quote": "<>"}, "'quote'"),
        ("INT", {"data-file.prefix": "_x"}, "'data-file.prefix'"),
        ("INT", {"metastore.partitioned-table": "true"}, "'metastore.partitioned-table'"),
    ],
)
def test_bad_definitions(
    ours: Ours, path: Path, kind: str, options: dict[str, str], message: str
) -> None:
    with pytest.raises(PaimonError, match=message):
        create(ours, path, {"k": kind}, options=options)


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("STRING NOT NULL", ""),
        ("STRING", " "),
        ("STRING", "__DEFAULT_PARTITION__"),
        ("VARCHAR(2)", "abc"),
        ("BYTES", b"\xff"),
        ("DATE", 3_000_000),
    ],
)
def test_a_partition_value_that_no_directory_name_keeps_is_refused(
    ours: Ours, path: Path, sql: str, value: Any
) -> None:
    create(ours, path, {"k": "INT", "p": sql}, "p", {"partition.legacy-name": "false"})
    with pytest.raises(PaimonError, match=r"INVALID_ARGUMENT.*partition column 'p'"):
        ours.write(path, [(1, value)])
    assert data_files(path) == []
