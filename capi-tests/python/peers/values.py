"""Rows as Python values, and their JSON form for Values.java."""

import datetime
import json
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

Row = tuple[Any, ...]

KINDS = ("+I", "-U", "+U", "-D")

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def ordered(rows: Iterable[Row]) -> list[Row]:
    """Sorts by value, with nulls first."""

    def key(value: Any) -> tuple[Any, ...]:
        if isinstance(value, dict):
            return key(list(value.values()))
        if isinstance(value, list | tuple):
            return (1, [key(item) for item in value])
        return (0,) if value is None else (1, value) if value == value else (2,)

    return sorted(rows, key=key)


def rows_of(data: pa.Table | pa.RecordBatch | pa.RecordBatchReader) -> list[Row]:
    table = data.read_all() if isinstance(data, pa.RecordBatchReader) else data
    table.validate(full=True)
    return ordered(zip(*(column.to_pylist() for column in table.columns), strict=True))


def batch_of(
    schema: pa.Schema, rows: Sequence[Row], kinds: Sequence[str] | None = None
) -> pa.RecordBatch:
    columns = [pa.array([row[i] for row in rows], field.type) for i, field in enumerate(schema)]
    batch = pa.RecordBatch.from_arrays(columns, schema=schema)
    if kinds is None:
        return batch
    return batch.append_column("_VALUE_KIND", pa.array(map(KINDS.index, kinds), pa.int8()))


def to_json(value: Any) -> Any:
    """Java knows each value's type, so this needs no tags."""
    match value:
        case float():
            return json.dumps(value)
        case bytes():
            return value.hex()
        case Decimal():
            return str(value)
        case pa.TimestampScalar():
            return value.value * _NANOS[value.type.unit]
        case datetime.datetime():
            epoch = _EPOCH.replace(tzinfo=datetime.UTC) if value.tzinfo else _EPOCH
            return (value - epoch) // _MICROSECOND * 1000 + getattr(value, "nanosecond", 0)
        case datetime.date():
            return (value - _EPOCH.date()).days
        case datetime.time():
            return (datetime.datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND // 1000
        case dict():
            return {name: to_json(item) for name, item in value.items()}
        case list() | tuple():
            return [to_json(item) for item in value]
    return value


def _timestamp(nanos: int, zone: str | None) -> Any:
    count, unit = (nanos, "ns") if nanos % 1000 else (nanos // 1000, "us")
    return pa.scalar(count, pa.timestamp(unit, zone)).as_py()


_TAGGED: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "bytes": bytes.fromhex,
    "decimal": Decimal,
    "date": lambda days: _EPOCH.date() + datetime.timedelta(days=days),
    "time": lambda millis: (_EPOCH + datetime.timedelta(milliseconds=millis)).time(),
    "timestamp": lambda nanos: _timestamp(nanos, None),
    "instant": lambda nanos: _timestamp(nanos, "UTC"),
    "map": lambda pairs: [tuple(from_json(pair)) for pair in pairs],
    "row": lambda fields: dict(from_json(fields)),
}


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        ((tag, content),) = value.items()
        return _TAGGED[tag](content)
    return [from_json(item) for item in value] if isinstance(value, list) else value
