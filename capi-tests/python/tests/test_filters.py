"""Java prunes by our file indexes, and casts old files as we do."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from peers import Java, Ours

INDEXED = {"number": "BIGINT", "naïve😀": "STRING", "ratio": "FLOAT", "day": "DATE"}
DAY = datetime.date(2024, 2, 3)
MOMENT = datetime.datetime(2024, 2, 3, 4, 5, 6, 789000)


@pytest.mark.parametrize("threshold", ["0 b", "1 mb"])
@pytest.mark.parametrize(
    ("index", "option", "value"), [("bloom-filter", "items", "100"), ("bitmap", "version", "1")]
)
def test_java_uses_our_indexes(
    java: Java, ours: Ours, path: Path, index: str, option: str, value: str, threshold: str
) -> None:
    options = {f"file-index.{index}.{column}.{option}": value for column in INDEXED} | {
        f"file-index.{index}.columns": ", ".join(INDEXED),
        "file-index.in-manifest-threshold": threshold,
        "metadata.stats-mode": "none",
        "metadata.stats-dense-store": "false",
    }
    ours.create(path, INDEXED, options=options)
    rows = [(n - 5, f"é{n}", n / -4, DAY + datetime.timedelta(days=n)) for n in range(1, 11)]
    for half in (rows[::2], rows[1::2]):
        ours.write(path, [*half, *half[:2], (None, None, None, None)])
    for position, column in enumerate(INDEXED):
        for row in rows:
            wanted = ["=", column, row[position]]
            assert java.read(path, wanted) == ours.read(path, wanted) != []
        if threshold == "1 mb":
            assert java.plan(path, ["=", column, rows[3][position]]) == 8


@pytest.mark.parametrize("values", [[b"\x01", b"\x90"], [b"a\x00", b"a\x90", b"b\x00"]])
def test_java_finds_binary_values_by_our_statistics(
    java: Java, ours: Ours, path: Path, values: list[bytes]
) -> None:
    """This version of Java compares bytes as signed."""
    ours.create(path, {"value": "BYTES"})
    ours.write(path, [(value,) for value in values])
    for value in values:
        assert java.read(path, ["=", "value", value]) == [(value,)]


@pytest.mark.parametrize(
    ("stored", "values", "targets"),
    [
        (
            "BIGINT",
            [383, -129, 2**32 + 1, 2**62 + 1, 0],
            ["TINYINT", "INT", "FLOAT", "DECIMAL(22, 2)", "BOOLEAN", "VARCHAR(3)", "CHAR(5)"],
        ),
        (
            "DOUBLE",
            [2e23, -2.9, 1.005, 1e-4, 123456789.0, 70000.5],
            ["SMALLINT", "BIGINT", "FLOAT", "DECIMAL(30, 2)", "STRING"],
        ),
        (
            "DECIMAL(24, 3)",
            [Decimal("-257.995"), Decimal("0.005"), Decimal("18446744073709551617.100")],
            ["TINYINT", "BIGINT", "DOUBLE", "DECIMAL(23, 2)", "DECIMAL(30, 6)", "STRING"],
        ),
        (
            "STRING",
            ["12.55", "-7", "+003."],
            ["INT", "DOUBLE", "DECIMAL(4, 1)", "CHAR(4)", "BINARY(4)", "VARBINARY(3)"],
        ),
        ("STRING", ["2024-2-3", "2024-02-03 4:5:6.78912"], ["DATE", "TIMESTAMP(3)"]),
        ("TIMESTAMP(6)", [MOMENT], ["TIMESTAMP(1)", "DATE", "TIME(3)", "STRING"]),
        ("DATE", [DAY], ["TIMESTAMP(3)", "STRING"]),
    ],
)
def test_changed_types_read_as_in_java(
    java: Java, ours: Ours, path: Path, stored: str, values: list[Any], targets: list[str]
) -> None:
    columns = {f"c{position}": stored for position in range(len(targets))}
    java.create(path, {"id": "INT"} | columns, options={"file.format": "parquet"})
    java.write(path, [(id, *[value] * len(targets)) for id, value in enumerate([*values, None])])
    java.alter(path, *(("change_type", *change) for change in zip(columns, targets, strict=True)))
    assert ours.read(path) == java.read(path)
