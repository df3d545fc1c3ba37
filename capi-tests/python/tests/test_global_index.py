"""Global indexes built by us or by pypaimon serve the scans of all three implementations."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

import libpaimon
from peers import Ours, PaimonRust, PyPaimon

COLUMNS = {"id": "INT", "n": "BIGINT", "s": "STRING", "day": "DATE", "price": "DECIMAL(20, 2)"}
OPTIONS = {
    "row-tracking.enabled": "true",
    "data-evolution.enabled": "true",
    "btree-index.block-size": "256 b",
    "bitmap-index.dictionary-block-size": "64 b",
}
DAY = datetime.date(1969, 12, 1)
FILTERS: list[tuple[list[Any], Any]] = [
    (["=", "n", -7], lambda row: row[1] == -7),
    (["<", "n", -45], lambda row: row[1] is not None and row[1] < -45),
    (["is_null", "n"], lambda row: row[1] is None),
    (["in", "s", ["é3", "é40", "none"]], lambda row: row[2] in ("é3", "é40")),
    ([">=", "day", DAY.replace(day=30)], lambda row: row[3] >= DAY.replace(day=30)),
    (["=", "price", Decimal("-2.50")], lambda row: row[4] == Decimal("-2.50")),
]


def row(id: int) -> tuple[Any, ...]:
    n = None if id % 9 == 0 else id * 37 % 101 - 50
    day = DAY + datetime.timedelta(id % 60)
    return id, n, f"é{id % 70}", day, Decimal(id % 30 - 15) * Decimal("1.25")


@pytest.mark.parametrize("builder", ["ours", "pypaimon"])
@pytest.mark.parametrize(
    ("kind", "codec"), [("btree", "none"), ("btree", "zstd"), ("bitmap", "none")]
)
def test_every_reader_uses_the_index(
    ours: Ours,
    pypaimon: PyPaimon,
    paimon_rust: PaimonRust,
    path: Path,
    builder: str,
    kind: str,
    codec: str,
) -> None:
    options = {f"{kind}-index.compression": codec, "scalar-index.search-mode": "fast"}
    ours.create(path, COLUMNS, options=OPTIONS | options)
    indexed = [row(id) for id in range(600)]
    # The second build's range starts above 0.
    for rows in indexed[:250], indexed[250:]:
        ours.write(path, rows)
        for column in list(COLUMNS)[1:]:
            if builder == "ours":
                libpaimon.Maintenance(ours.table(path)).build_global_index(column, kind)
            else:
                pypaimon.table(path).create_global_index(column, kind)
    # Only a reader that uses the index leaves these out.
    ours.write(path, [row(id) for id in range(600, 900)])

    # pypaimon sorts a bitmap index's keys by their bytes, where paimon-rust expects Java's order.
    readers: list[Any] = [ours, pypaimon]
    if (builder, kind) != ("pypaimon", "bitmap"):
        readers.append(paimon_rust)
    for n in range(-50, 51):
        assert ours.read(path, filter=["=", "n", n]) == [row for row in indexed if row[1] == n]
    for filter, matches in FILTERS:
        expected = [row for row in indexed if matches(row)]
        assert expected
        for reader in readers:
            assert reader.read(path, filter=filter) == expected, (type(reader), filter)
