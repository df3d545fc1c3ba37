"""The Java harness does what its methods say."""

import datetime
from decimal import Decimal
from pathlib import Path

from peers import Java, Ours


def test_values_survive_the_way_to_java_and_into_arrow(java: Java, ours: Ours, path: Path) -> None:
    columns = {
        "id": "INT NOT NULL",
        "ratio": "DOUBLE",
        "price": "DECIMAL(20, 2)",
        "raw": "BYTES",
        "day": "DATE",
        "at": "TIMESTAMP(6)",
        "tags": "MAP<STRING, ARRAY<INT>>",
        "point": "ROW<x INT, label STRING>",
    }
    moment = datetime.datetime(1969, 7, 20, 20, 17, 40, 123456)
    nested = [("k", [1, None])], {"x": 1, "label": "é"}
    rows = [(1, -0.5, Decimal("12.30"), b"\0", moment.date(), moment, *nested), (2, *[None] * 7)]
    java.create(path, columns)
    java.write(path, rows)
    assert java.read(path) == ours.read(path) == rows


def test_java_keeps_history(java: Java, path: Path) -> None:
    java.create(path, {"k": "INT", "v": "STRING"}, ["k"], options={"changelog-producer": "input"})
    java.write(path, [(1, "a"), (2, "b")])
    java.tag(path, "first")
    java.create_branch(path, "dev", "first")
    java.write(path, [(1, "a")], kinds=["-D"])
    java.compact(path)
    java.alter(path, ("add_column", "n", "INT"), options={"branch": "dev"})
    java.write(path, [(3, "c", 7)], options={"branch": "dev"})

    assert java.read(path) == [(2, "b")]
    assert java.read(path, [">", "k", 1], ["n"], {"branch": "dev"}) == [(None,), (7,)]
    assert java.stream(path, {"scan.snapshot-id": "2"}) == [("-D", 1, "a")]
    assert java.read(path, columns=["tag_name"], system="tags") == [("first",)]
