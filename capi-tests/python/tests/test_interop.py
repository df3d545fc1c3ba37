"""Other implementations read what we write, write to it, and we read the result."""

import datetime
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from peers import Java, Ours, PaimonRust, PyPaimon, Row, ordered

COLUMNS = {
    "id": "BIGINT NOT NULL",
    "region": "STRING NOT NULL",
    "name": "STRING",
    "price": "DECIMAL(10, 2)",
    "day": "DATE",
    "tags": "ARRAY<INT>",
}
LAYOUTS: dict[str, dict[str, Any]] = {
    "append": {},
    "append-partitioned": {"partition_keys": ["region"]},
    "append-bucketed": {"options": {"bucket": "3", "bucket-key": "id"}},
    "primary-key": {"primary_keys": ["id"], "options": {"bucket": "3"}},
    "primary-key-partitioned": {
        "primary_keys": ["region", "id"],
        "partition_keys": ["region"],
        "options": {"bucket": "2"},
    },
}
FILTERS: list[tuple[Sequence[Any], Callable[[Row], bool]]] = [
    (["=", "id", 25], lambda row: row[0] == 25),
    (["=", "region", "süd"], lambda row: row[1] == "süd"),
    ([">=", "name", "second"], lambda row: (row[2] or "") >= "second"),
    (["is_null", "name"], lambda row: row[2] is None),
    (["<", "price", Decimal("3.00")], lambda row: row[3] < 3),
    ([">", "day", datetime.date(2024, 2, 10)], lambda row: row[4] > datetime.date(2024, 2, 10)),
]


def make_rows(ids: range, label: str) -> list[Row]:
    return [
        (
            id,
            ("north", "süd", "east")[id % 3],
            None if id % 7 == 0 else f"{label} {id}",
            Decimal(id * 25).scaleb(-2),
            datetime.date(2024, 1, 1) + datetime.timedelta(days=id),
            [id, None][: id % 3],
        )
        for id in ids
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("peer_name", ["java", "pypaimon", "paimon_rust"])
def test_both_sides_read_and_extend_our_table(
    request: pytest.FixtureRequest, peer_name: str, layout: str, ours: Ours, path: Path
) -> None:
    peer: Java | PyPaimon | PaimonRust = request.getfixturevalue(peer_name)
    written: list[Row] = []

    def write(writer: Java | PyPaimon | PaimonRust | Ours, ids: range, label: str) -> list[Row]:
        writer.write(path, make_rows(ids, label))
        written.extend(make_rows(ids, label))
        by_key = {row[0]: row for row in written}
        return ordered(by_key.values() if "primary_keys" in LAYOUTS[layout] else written)

    ours.create(path, COLUMNS, **LAYOUTS[layout])
    write(ours, range(30), "first")
    expected = write(ours, range(20, 50), "second")
    assert peer.read(path) == expected
    for filter, matches in FILTERS:
        wanted = filter_rows(expected, matches)
        assert wanted
        assert filter_rows(peer.read(path, filter), matches) == wanted, filter

    expected = write(peer, range(24, 60, 2), "theirs")
    assert ours.read(path) == expected
    expected = write(ours, range(25, 65, 5), "last")
    for filter, matches in FILTERS:
        assert ours.read(path, filter) == filter_rows(expected, matches), filter


def filter_rows(rows: Sequence[Row], matches: Callable[[Row], bool]) -> list[Row]:
    return [row for row in rows if matches(row)]


def test_deletes_cross_in_both_directions(java: Java, ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT", "v": "STRING"}, ["k"], options={"bucket": "2"})
    ours.write(path, [(1, "a"), (2, "b"), (3, "c")])
    ours.write(path, [(1, "a"), (2, "b"), (2, "B")], kinds=["-D", "-U", "+U"])
    assert java.read(path) == [(2, "B"), (3, "c")]

    java.write(path, [(3, "c"), (1, "A")], kinds=["-D", "+I"])
    assert ours.read(path) == [(1, "A"), (2, "B")]
    java.compact(path)
    assert ours.read(path) == [(1, "A"), (2, "B")]
    assert ours.read(path, options={"scan.snapshot-id": "1"}) == [(1, "a"), (2, "b"), (3, "c")]
