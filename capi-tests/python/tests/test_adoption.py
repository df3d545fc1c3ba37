"""Files that Arrow wrote become a table's, and every reader gets their rows."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

from libpaimon import Compaction, PaimonError
from peers import Java, Ours, PaimonRust, PyPaimon
from peers.values import rows_of
from stores.lake import Lake, batch, keys
from stores.server import Server

MOMENT = datetime.datetime(2030, 5, 6, 7, 8, 9, 250_001)
POINT = pa.struct([("x", pa.int32()), ("y", pa.string())])
COLUMNS: dict[str, tuple[str, pa.DataType, Any]] = {
    "flag": ("BOOLEAN", pa.bool_(), True),
    "small": ("SMALLINT", pa.int16(), -7),
    "score": ("DOUBLE", pa.float64(), 1.5),
    "price": ("DECIMAL(20, 2)", pa.decimal128(20, 2), Decimal("-12.34")),
    "raw": ("BYTES", pa.binary(), b"\x00\xff"),
    "day": ("DATE", pa.date32(), MOMENT.date()),
    "at": ("TIMESTAMP(6)", pa.timestamp("us"), MOMENT),
    "tags": ("ARRAY<STRING>", pa.list_(pa.string()), ["a", None]),
    "counts": ("MAP<STRING, BIGINT>", pa.map_(pa.string(), pa.int64()), [("k", 1)]),
    "point": ("ROW<x INT, y STRING>", POINT, {"x": 1, "y": None}),
}


def adopt(ours: Ours, path: Path, *sources: Path | str, **partition: str) -> int:
    return Compaction(ours.table(path)).adopting(sources, partition).apply()


def contents(directory: Path) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in directory.rglob("*") if file.is_file()}


@pytest.mark.parametrize("form", ["parquet", "orc"])
def test_a_hive_directory_is_read_by_all_and_stays_as_it_is(
    java: Java,
    ours: Ours,
    paimon_rust: PaimonRust,
    pypaimon: PyPaimon,
    path: Path,
    tmp_path: Path,
    form: str,
) -> None:
    source, cities = tmp_path / "données", ["São Paulo", "a/b=c%", None]
    data = pa.table(
        {
            "id": range(30),
            "city": [cities[key // 10] for key in range(30)],
            **{name: pa.array([value, None] * 15, of) for name, (_, of, value) in COLUMNS.items()},
        }
    )
    ds.write_dataset(
        data, source, format="parquet", partitioning=["city"], partitioning_flavor="hive"
    )
    if form == "orc":
        for file in list(source.rglob("*.parquet")):
            orc.write_table(pq.ParquetFile(file).read(), file.with_name("000000_0"))
            file.unlink()
    (source / "_SUCCESS").write_text("done")
    originals = contents(source)
    types = {name: sql for name, (sql, _, _) in COLUMNS.items()}
    ours.create(path, {"id": "BIGINT NOT NULL", "city": "STRING", **types}, [], ["city"])

    assert adopt(ours, path, f"{source}/", next(source.glob("city=S*"))) == 1
    copies = [file.read_bytes() for file in path.rglob(f"*.{form}")]
    assert len(copies) == 3 and set(copies) < set(originals.values())
    expected = rows_of(data)
    assert ours.read(path) == java.read(path) == pypaimon.read(path) == expected
    # It looks for partition values only in the files.
    assert [row[2:] for row in paimon_rust.read(path)] == [row[2:] for row in expected]
    assert (java.plan(path, ["=", "id", 12]), java.read(path, ["=", "id", 12])) == (
        10,
        [expected[12]],
    )

    java.write(path, [], overwrite={}, options={"dynamic-partition-overwrite": "false"})
    assert java.expire(path, {"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"})
    assert (list(path.rglob(f"*.{form}")), contents(source)) == ([], originals)


def test_narrower_types_other_units_and_missing_columns(
    newer_java: Java, ours: Ours, paimon_rust: PaimonRust, path: Path, tmp_path: Path
) -> None:
    types = {"id": "BIGINT", "n": "INT", "f": "DOUBLE", "at": "TIMESTAMP(6)", "ns": "TIMESTAMP(9)"}
    ours.create(path, types)
    last_day = datetime.datetime(9999, 12, 31)
    columns = {"n": [5], "f": pa.array([0.5], pa.float32())}
    narrow = pa.table(columns | {"ns": [MOMENT], "id": pa.array([1], pa.int32())})
    pq.write_table(narrow, tmp_path / "a")
    hive = pa.table(columns | {"id": pa.array([2**32 - 1], pa.uint32()), "at": [last_day]})
    pq.write_table(hive, tmp_path / "b", use_deprecated_int96_timestamps=True, store_schema=False)
    adopt(ours, path, tmp_path / "a")
    expected = [(1, 5, 0.5, None, MOMENT), (2**32 - 1, 5, 0.5, last_day, None)]
    assert paimon_rust.read(path) == expected[:1]
    adopt(ours, path, tmp_path / "b")
    assert ours.read(path) == newer_java.read(path) == expected


@pytest.mark.parametrize(
    ("sql", "values", "cause"),
    [
        ("INT", pa.array(["1"]), "the file has STRING, but the table INT"),
        ("INT", pa.array([2**31]), "2147483648"),
        ("BIGINT", pa.array([1], pa.uint64()), "the file has Parquet's Integer"),
        ("FLOAT", pa.array([0.1]), "the file has DOUBLE"),
        ("DECIMAL(9, 2)", pa.array([Decimal("1.5")]), r"the file has DECIMAL\(2, 1\)"),
        ("TIMESTAMP(3)", pa.array([MOMENT]), "whose unit Java would not convert"),
        ("TIMESTAMP(6)", pa.array([0], pa.timestamp("ms")), "whose unit"),
        ("INT NOT NULL", pa.array([1, None]), "NOT NULL"),
        ("ARRAY<INT NOT NULL>", pa.array([[None]], pa.list_(pa.int32())), "NOT NULL"),
        ("ROW<x INT>", pa.array([{"x": 1, "y": "a"}], POINT), r'the fields \["x", "y"\]'),
        ("ARRAY<INT>", pa.array([{"x": 1}]), "the file has a struct"),
    ],
)
def test_one_column_that_does_not_fit_keeps_all_files_out(
    ours: Ours, path: Path, tmp_path: Path, sql: str, values: pa.Array, cause: str
) -> None:
    ours.create(path, {"id": "BIGINT", "v": sql})
    pq.write_table(pa.table({"v": values}), tmp_path / "z")
    pq.write_table(
        pa.table({"id": [1], **({"v": [1]} if sql == "INT NOT NULL" else {})}), tmp_path / "a"
    )
    with pytest.raises(PaimonError, match=f"INVALID_ARGUMENT: .*/z: column 'v'.*{cause}"):
        adopt(ours, path, tmp_path / "a", tmp_path / "z")
    assert (ours.read(path), list(path.rglob("*.parquet"))) == ([], [])


def test_no_digit_of_a_timestamp_is_dropped(ours: Ours, path: Path, tmp_path: Path) -> None:
    ours.create(path, {"at": "TIMESTAMP(6)"})
    orc.write_table(pa.table({"at": pa.array([1001], pa.timestamp("ns"))}), tmp_path / "a")
    with pytest.raises(PaimonError, match="column 'at': a value has digits"):
        adopt(ours, path, tmp_path / "a")


def test_each_file_belongs_to_one_known_partition(ours: Ours, path: Path, tmp_path: Path) -> None:
    def file(name: str, **columns: list[int]) -> Path:
        target = tmp_path / "in" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), target)
        return tmp_path / "in" / name.split("/")[0]

    ours.create(path, {"p": "INT", "id": "BIGINT"}, [], ["p"])
    (tmp_path / "text").write_text("p,id")
    refusals: list[tuple[Path, dict[str, str], str]] = [
        (file("mixed", p=[1, 2], id=[1, 2]), {}, "another partition"),
        (file("p=1/other", p=[2], id=[1]), {}, "another partition"),
        (file("p=2/a", id=[1]), {"p": "3"}, "has '2' for partition column 'p'"),
        (file("p=x/a", id=[1]), {}, "partition column 'p'"),
        (file("bare", id=[1]), {}, "has a value for partition column 'p'"),
        (file("p=4/hour=1/a", id=[1]), {}, "only its directory has the value of 'hour'"),
        (file("p=5/a", ID=[1]), {}, "no column 'ID'"),
        (tmp_path / "text", {"p": "1"}, "neither"),
        (tmp_path / "text", {"q": "1"}, "'q' is not among the partition columns"),
    ]
    for source, partition, cause in refusals:
        with pytest.raises(PaimonError, match=f"INVALID_ARGUMENT: .*{cause}"):
            adopt(ours, path, source, **partition)
    adopt(ours, path, file("own", p=[7, 7], id=[1, 2]), file("p=08/a", id=[3]))
    assert ours.read(path) == [(7, 1), (7, 2), (8, 3)]


def test_a_store_copies_by_itself_and_takes_local_files_as_uploads(
    lake: Lake, proxy: Server, tmp_path: Path
) -> None:
    table = lake.create()
    table.write([batch([1])])
    lake.catalog.rename_table(("db", "t"), ("db", "old"))
    pq.write_table(pa.table(batch([2])), tmp_path / "local")
    table, earlier = lake.create(), len(proxy.requests)
    sources = [f"{lake.warehouse}/db.db/old/bucket-0", str(tmp_path / "local")]
    assert Compaction(table).adopting(sources).apply() == 1
    assert (keys(table), keys(lake.catalog.load_table("db", "old"))) == ([1, 2], [1])
    assert sum("x-amz-copy-source" in sent.headers for sent in proxy.requests[earlier:]) == 1
