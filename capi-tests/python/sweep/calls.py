"""Calls of the library with nothing in between, and the C data that they take."""

import ctypes
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import CFUNCTYPE, Structure, addressof, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

from .header import CONSTANTS, EXPORTS, SCALARS, slots

LIBRARY = ctypes.CDLL(os.environ["PAIMON_LIBRARY"], ctypes.RTLD_GLOBAL)
# The header has the error codes together, and other constants with the same numbers.
_NAMES = list(CONSTANTS)
CODES = {
    CONSTANTS[name]: name
    for name in _NAMES[_NAMES.index("INVALID_ARGUMENT") : _NAMES.index("INTERNAL") + 1]
}

# The library may use these until the process ends.
_kept: list[Any] = []


class Failure(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message


@functools.cache
def _bound(name: str) -> Any:
    return EXPORTS[name].prototype((f"paimon_{name}", LIBRARY))


def call(name: str, *arguments: Any) -> Any:
    """Raises the error of a fallible function."""
    result = _bound(name)(*(byref(a) if isinstance(a, Structure) else a for a in arguments))
    if result and EXPORTS[name].is_fallible:
        message = ctypes.string_at(call("error_message", result)).decode()
        failure = Failure(CODES[call("error_code", result)], message)
        call("error_destroy", result)
        raise failure
    return result


def make(name: str, *arguments: Any) -> Any:
    """Gives what arrives in the last parameter."""
    out = SCALARS.get(EXPORTS[name].parameters[-1].target, c_void_p)()
    call(name, *arguments, byref(out))
    return out.value


def make_bytes(name: str, *arguments: Any) -> bytes:
    buffer = make(name, *arguments)
    return ctypes.string_at(call("buffer_data", buffer), call("buffer_size", buffer))


def array_of(kind: Any, *items: Any) -> Any:
    _kept.append((kind * len(items))(*items))
    return _kept[-1]


def texts(*items: bytes | None) -> Any:
    """Also the layout of an identifier, and of an array of options."""
    return array_of(c_char_p, *items)


def callback(prototype: Any, function: Callable[..., Any]) -> int | None:
    _kept.append(prototype(function))
    return ctypes.cast(_kept[-1], c_void_p).value


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return [*types.items(), ("release", c_void_p), ("private_data", c_void_p)]


_NESTED = {"n_children": c_int64, "children": c_void_p, "dictionary": c_void_p}


class ArrowSchema(Structure):
    _fields_ = _fields(format=c_char_p, name=c_char_p, metadata=c_void_p, flags=c_int64, **_NESTED)


class ArrowArray(Structure):
    _fields_ = _fields(
        **dict.fromkeys(("length", "null_count", "offset", "n_buffers", "n_children"), c_int64),
        **dict.fromkeys(("buffers", "children", "dictionary"), c_void_p),
    )


class ArrowArrayStream(Structure):
    _fields_ = _fields(get_schema=c_void_p, get_next=c_void_p, get_last_error=c_void_p)


ARROW: dict[str, Any] = {
    kind.__name__: kind for kind in (ArrowSchema, ArrowArray, ArrowArrayStream)
}
_Release = CFUNCTYPE(None, c_void_p)


def _exported(struct: Any, children: Sequence[Any] = ()) -> Any:
    """Its attribute `releases` counts the calls of `release`, and `parts` holds its children."""

    def release(address: int) -> None:
        type(struct).from_address(address).release = None
        struct.releases += 1

    struct.releases, struct.parts, struct.release = 0, children, callback(_Release, release)
    struct.n_children = len(children)
    struct.children = addressof(array_of(c_void_p, *map(addressof, children)))
    return struct


# A column of integers is int64, and bytes are a column of one string.
Columns = Mapping[bytes, Sequence[int] | bytes]


def schema_of(columns: Columns) -> Any:
    formats = {name: b"u" if isinstance(of, bytes) else b"l" for name, of in columns.items()}
    fields = [_exported(ArrowSchema(format, name, flags=2)) for name, format in formats.items()]
    return _exported(ArrowSchema(b"+s", b""), fields)


def batch_of(columns: Columns) -> Any:
    def array(length: int, *buffers: int | None) -> ArrowArray:
        pointers = addressof(array_of(c_void_p, *buffers))
        return ArrowArray(length, n_buffers=len(buffers), buffers=pointers)

    def column(values: Sequence[int] | bytes) -> ArrowArray:
        if isinstance(values, bytes):
            offsets, text = array_of(c_int, 0, len(values)), array_of(ctypes.c_uint8, *values)
            return array(1, None, addressof(offsets), addressof(text))
        return array(len(values), None, addressof(array_of(c_int64, *values)))

    parts = [_exported(column(values)) for values in columns.values()]
    return _exported(array(parts[0].length, None), parts)


def drain(stream: ArrowArrayStream) -> None:
    """Raises the stream's error."""
    get_next, batch = CFUNCTYPE(c_int, c_void_p, c_void_p)(stream.get_next), ArrowArray()
    while get_next(byref(stream), byref(batch)) == 0:
        if not batch.release:
            return
        _Release(batch.release)(byref(batch))
    text = CFUNCTYPE(c_char_p, c_void_p)(stream.get_last_error)(byref(stream))
    raise Failure(CODES[call("error_code_from_text", text)], text.decode())


def callbacks_of(struct: str, functions: Mapping[str, Callable[..., Any]]) -> Any:
    """An array of words. Its attribute `destroys` counts the calls of `destroy`."""

    def destroy(_: int) -> None:
        table.destroys += 1

    given = {"destroy": destroy, **functions}
    pointers = [
        callback(slot.prototype, given[slot.name]) if slot.name in given else None
        for slot in slots(struct)
    ]
    table = array_of(c_void_p, ctypes.sizeof(c_void_p) * (2 + len(pointers)), None, *pointers)
    table.destroys = 0
    return table
