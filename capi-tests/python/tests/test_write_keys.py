"""Java finds and replaces our rows by keys of every type: hashes, order and key ranges agree."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from peers import Java, Ours, ordered

NUMBERS = range(-6, 6)
MOMENT = datetime.datetime(1970, 1, 1)
KEYS: dict[str, list[Any]] = {
    "BOOLEAN": [True, False],
    "TINYINT": [n * 21 for n in NUMBERS],
    "SMALLINT": [n * 5000 for n in NUMBERS],
    "BIGINT": [n * 2**60 + n for n in NUMBERS],
    "FLOAT": [n / 4 for n in NUMBERS],
    "DOUBLE": [n * 1e300 for n in NUMBERS],
    "DECIMAL(10, 2)": [Decimal(n * 7).scaleb(-2) for n in NUMBERS],
    "DECIMAL(30, 2)": [Decimal(n**23).scaleb(-2) for n in NUMBERS],
    "STRING": ["", "a", "seven..", "eight...", "é", "\uffff", "😀", "x" * 200, "x" * 201],
    "DATE": [MOMENT.date() + datetime.timedelta(days=n * 999) for n in NUMBERS],
    "TIMESTAMP(3)": [MOMENT + datetime.timedelta(milliseconds=n * 999) for n in NUMBERS],
    "TIMESTAMP(6)": [MOMENT + datetime.timedelta(microseconds=n * 999) for n in NUMBERS],
}


@pytest.mark.parametrize("bucket", ["3", "-1"])
@pytest.mark.parametrize("key_type", KEYS)
def test_java_finds_our_keys(
    java: Java, ours: Ours, path: Path, key_type: str, bucket: str
) -> None:
    keys = KEYS[key_type]
    options = {"bucket": bucket, "dynamic-bucket.target-row-num": "4", "target-file-row-num": "2"}
    ours.create(path, {"k": key_type, "v": "INT"}, ["k"], options=options | {"write-only": "true"})
    ours.write(path, [(key, 1) for key in reversed(keys)])
    java.write(path, [(key, 2) for key in keys[::2]])
    ours.write(path, [(key, 3) for key in keys[1::4]])

    expected = [(key, (2, 3, 2, 1)[index % 4]) for index, key in enumerate(keys)]
    assert java.read(path) == ours.read(path) == ordered(expected)
    if key_type in ("TINYINT", "SMALLINT"):
        # Java 0.9 fails to push such a filter into Parquet, in its own files too.
        return
    for row in expected:
        assert java.read(path, ["=", "k", row[0]]) == [row]
