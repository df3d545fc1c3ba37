"""Tables on which a reader that cuts a corner returns wrong rows."""

import json
import math
import struct
from pathlib import Path

import pytest

from libpaimon import Lookup, PaimonError
from peers import Java, Ours


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"merge-engine": "newest-engine"}, "newest-engine"),
        ({"merge-engine": "aggregation", "fields.v.aggregate-function": "median"}, "median"),
    ],
)
def test_versions_that_we_cannot_merge_are_not_returned_raw(
    ours: Ours, path: Path, options: dict[str, str], named: str
) -> None:
    ours.create(path, {"k": "INT", "v": "INT"}, ["k"], [], {"bucket": "1"})
    for value in (5, 50):
        ours.write(path, [(1, value)])
    assert (ours.read(path), ours.read(path, ["=", "v", 5])) == ([(1, 50)], [])
    schema = json.loads((path / "schema/schema-0").read_text())
    schema["options"] |= options
    (path / "schema/schema-0").write_text(json.dumps(schema))
    with pytest.raises(PaimonError, match=named):
        Ours().read(path)


def test_keys_are_found_after_the_bucket_count_has_changed(
    java: Java, ours: Ours, path: Path
) -> None:
    java.create(path, {"p": "INT", "k": "INT"}, ["p", "k"], ["p"], {"bucket": "2"})
    java.write(path, [(1, key) for key in range(12)])
    java.alter(path, ("set_option", "bucket", "4"))
    ours.write(path, [(2, key) for key in range(12)])
    lookup = Lookup(ours.table(path))
    for key in range(12):
        assert ours.read(path, ["=", "k", key]) == [(1, key), (2, key)]
        assert [lookup.row({"p": p, "k": key}).num_rows for p in (1, 2)] == [1, 1]


@pytest.mark.parametrize("type", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_pruning_orders_nan_and_zero_as_java_does(
    ours: Ours, path: Path, format: str, type: str
) -> None:
    (negative_nan,) = struct.unpack(">d", bytes.fromhex("fff8000000000000"))
    values = [-math.inf, -0.0, 0.0, 1.0, math.inf, math.nan, negative_nan]
    ranks = [0, 1, 2, 3, 4, 5, 5]
    ours.create(path, {"at": "INT", "x": type}, options={"file.format": format})
    files = [[1], [2], [2, 1], [6], [3, 6], [6, 0], [5, 3], [0, 4]]
    for file in files:
        ours.write(path, [(at, values[at]) for at in file])
    for value, rank in zip(values, ranks, strict=True):
        for operator, signs in {"<": [-1], "=": [0], ">": [1], "!=": [-1, 1]}.items():
            matching = [at for at, of in enumerate(ranks) if (of > rank) - (of < rank) in signs]
            expected = sorted((at,) for file in files for at in file if at in matching)
            assert ours.read(path, [operator, "x", value], ["at"]) == expected, (operator, value)
