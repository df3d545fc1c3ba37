"""For each SQL type, a function from the numbers 0 to 399 to values of it."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any


def moment(n: int, step: int = 1) -> datetime:
    """On both sides of 1970, with fractions that are multiples of `step` microseconds."""
    return datetime(1961, 2, 3) + timedelta(hours=n * 701, microseconds=n * 7919 % 1000 * step)


SCALARS: dict[str, Callable[[int], Any]] = {
    "BOOLEAN": lambda n: n % 3 == 0,
    "TINYINT": lambda n: n % 256 - 128,
    "SMALLINT": lambda n: n * 31 - 9000,
    "INT": lambda n: (-(2**31), 2**31 - 1, n)[min(n % 50, 2)],
    "BIGINT": lambda n: (-(2**63), 2**63 - 1, n**5)[min(n % 50, 2)],
    "FLOAT": lambda n: n / 4 - 20,
    "DOUBLE": lambda n: (float("inf"), n / 7 - 9)[min(n % 50, 1)],
    "DECIMAL(1, 0)": lambda n: Decimal(n % 19 - 9),
    "DECIMAL(9, 2)": lambda n: Decimal(n * 1234 - 99999).scaleb(-2),
    "DECIMAL(18, 4)": lambda n: Decimal(n**6 - 99999).scaleb(-4),
    "DECIMAL(38, 10)": lambda n: Decimal((n - 150) ** 9).scaleb(-10),
    "CHAR(4)": lambda n: f"{n:04}",
    "VARCHAR(8)": lambda n: f"ü{n % 9}",
    "STRING": lambda n: f"😀{n}" * (n % 30),
    "BYTES": lambda n: bytes([255, n % 256]) * (n % 40),
    "DATE": lambda n: date(1950, 1, 1) + timedelta(days=n * 97),
    "TIME(3)": lambda n: time(n % 24, n % 60, 1, n * 1000),
    "TIMESTAMP(3)": lambda n: moment(n, 1000),
    "TIMESTAMP(6)": moment,
    "TIMESTAMP(9)": moment,
    "TIMESTAMP(3) WITH LOCAL TIME ZONE": lambda n: moment(n, 1000).replace(tzinfo=UTC),
    "TIMESTAMP(6) WITH LOCAL TIME ZONE": lambda n: moment(n).replace(tzinfo=UTC),
    "TIMESTAMP(9) WITH LOCAL TIME ZONE": lambda n: moment(n).replace(tzinfo=UTC),
}
NESTED: dict[str, Callable[[int], Any]] = {
    "ARRAY<STRING>": lambda n: [str(n), None, "x"][: n % 4],
    "ARRAY<ARRAY<BIGINT>>": lambda n: [[n, None], [], [1]][: n % 4],
    "ARRAY<DECIMAL(20, 1)>": lambda n: [Decimal(-n).scaleb(-1)] * (n % 3),
    "MAP<STRING, INT>": lambda n: [(f"k{n}", n if n % 2 else None)][: n % 3],
    "MAP<INT, ARRAY<DOUBLE>>": lambda n: [(n, [n / 2])][: n % 3],
    "ROW<a INT, b STRING>": lambda n: {"a": n, "b": None if n % 2 else "b"},
    "ARRAY<ROW<a DATE, b BOOLEAN>>": lambda n: [{"a": date(2000, 1, 1), "b": n % 2 == 0}] * (n % 3),
    "MULTISET<STRING>": lambda n: [(f"k{n}", n + 1)][: n % 3],
}
TYPES = SCALARS | NESTED
