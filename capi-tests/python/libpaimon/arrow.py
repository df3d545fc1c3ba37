"""pyarrow's objects to and from the Arrow C structs."""

import ctypes
from typing import Any

import pyarrow as pa

from .native import call


def _struct() -> tuple[Any, int]:
    """Zeroed room for any of the three structs, and its address."""
    memory = (ctypes.c_uint64 * 10)()
    return memory, ctypes.addressof(memory)


def produce_schema(name: str, *arguments: Any) -> pa.Schema:
    out, address = _struct()
    call(name, *arguments, out)
    return pa.Schema._import_from_c(address)


def produce_array(type: pa.DataType, name: str, *arguments: Any) -> pa.Array:
    out, address = _struct()
    call(name, *arguments, out)
    return pa.Array._import_from_c(address, type)


def produce_batch(name: str, *arguments: Any) -> pa.RecordBatch:
    (schema, schema_address), (array, array_address) = _struct(), _struct()
    call(name, *arguments, schema, array)
    return pa.RecordBatch._import_from_c(array_address, schema_address)


def produce_stream(name: str, *arguments: Any) -> pa.RecordBatchReader:
    out, address = _struct()
    call(name, *arguments, out)
    return pa.RecordBatchReader._import_from_c(address)


class Exported:
    """An argument that holds an Arrow struct. Its capsule releases what was not moved."""

    _pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )

    def __init__(self, capsule: object, name: bytes) -> None:
        self._capsule = capsule
        self._as_parameter_ = ctypes.c_void_p(self._pointer_in(capsule, name))


def exported_schema(schema: pa.Schema) -> Exported:
    return Exported(schema.__arrow_c_schema__(), b"arrow_schema")


def exported(data: pa.Array | pa.RecordBatch) -> tuple[Exported, Exported]:
    """The `schema` and `array` arguments."""
    schema, array = data.__arrow_c_array__()
    return Exported(schema, b"arrow_schema"), Exported(array, b"arrow_array")
