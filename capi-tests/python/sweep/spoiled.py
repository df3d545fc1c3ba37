"""The ways to spoil one argument, and what paimon.h promises for each."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from ctypes import c_void_p
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from .header import CONSTANTS, HANDLES, SCALARS, TABLES_OF_CALLBACKS, Function, Parameter, slots
from .valid import counted_by

# The pointers that may be NULL. A function's comment must say so.
OPTIONAL = re.compile(
    r"""(runtime|scope)_new\.context | .*_context_new\.commit_user
    | .*_path_leaf\.(data_type|literals) | .*_projected_path\.data_type
    | .*_context_set_(branch|filter|partition_filter|read_view|realtime)\.(?!context).*
    | (scan|read)_context_set_file_system\.file_system
    | .*\.(comment|neighbour|schema_json|from_tag|partitions|progress|user_data)
    | schema_changes_set_column_default\.value | table_collect_blob_packs\.bytes
    | lookup_new\.(view|names) | lookup_get\.scope | predicate_new_leaf\.literals
    | (commit_context_set_read_snapshot|write_context_prepare_delete)\.(filter|row_count)
    | compact_context_set_clustering\.strategy
    | error_new\.message | table_analyze\.names""",
    re.VERBOSE,
)
# The callbacks without which their table has no use.
REQUIRED_SLOTS = {"acquire", "fetch", "submit", "test", "unlock", "wake"}
CONSTANT = re.compile("op|position|least_level|goal|conversion")
TEXT_FIELDS = {"option": ["key", "value"], "identifier": ["database", "table", "branch"]}
NOT_UTF8 = b"caf\xe9"
SIZE_MAX = 2**64 - 1


class Promise(Enum):
    # INVALID_ARGUMENT that names the parameter or the stray constant. From a function that cannot
    # fail, 0 or NULL.
    REFUSED = auto()
    # INVALID_ARGUMENT in any words.
    INVALID = auto()
    UNSUPPORTED = auto()
    ACCEPTED = auto()
    # Anything but INTERNAL, or a complaint about NULL.
    SURVIVED = auto()


@dataclass(frozen=True)
class Case:
    label: str
    promise: Promise
    # Changes the list of valid arguments.
    spoil: Callable[[list[Any]], None]
    # The field of the argument that a refusal may name instead.
    field: str = ""


def _put(index: int, value: Any) -> Callable[[list[Any]], None]:
    return lambda values: values.__setitem__(index, value)


def _put_item(index: int, item: int, value: Any) -> Callable[[list[Any]], None]:
    return lambda values: values[index].__setitem__(item, value)


def _after(export: Function, index: int, neighbour: bytes | None) -> Callable[[list[Any]], None]:
    def spoil(values: list[Any]) -> None:
        position = [parameter.name for parameter in export.parameters].index("position")
        values[position], values[index] = CONSTANTS["POSITION_AFTER"], neighbour

    return spoil


def _extremes(scalar: str) -> list[Any]:
    if scalar in ("bool", "double"):
        return [True] if scalar == "bool" else [math.nan, -math.inf]
    top = 2 ** (8 * ctypes.sizeof(SCALARS[scalar]) - 1)
    return [-top, -2, top - 1] if scalar.startswith("int") else [top - 1, 2 * top - 1]


def _numbers(export: Function, index: int, parameter: Parameter) -> Iterator[Case]:
    values, promise = _extremes(parameter.type), Promise.SURVIVED
    if CONSTANT.fullmatch(parameter.name):
        values, promise = [*values, 99], Promise.REFUSED
    elif parameter.name.endswith("version"):
        values, promise = [*values, 99], Promise.UNSUPPORTED
    elif export.name == "error_code_name":
        values, promise = [*values, 99], Promise.REFUSED
    elif parameter.name == "dimension" or (
        index and counted_by(export, index - 1) and parameter.name != "capacity"
    ):
        # Any count that memory could hold is the caller's word.
        values, promise = [2**63, SIZE_MAX], Promise.INVALID
    elif parameter.type == "size_t" and parameter.name in ("index", "file"):
        values, promise = [*values, 99], Promise.INVALID
    for value in values:
        yield Case(str(value), promise, _put(index, value))
    if not CONSTANT.fullmatch(parameter.name):
        yield Case("0", Promise.SURVIVED, _put(index, 0))


def _arrow(index: int, parameter: Parameter) -> Iterator[Case]:
    def change(field: str, value: Any, inner: bool) -> Callable[[list[Any]], None]:
        def spoil(values: list[Any]) -> None:
            struct = values[index]
            setattr(struct.parts[0] if inner and struct.parts else struct, field, value)

        return spoil

    def clear(field: str, item: int) -> Callable[[list[Any]], None]:
        def spoil(values: list[Any]) -> None:
            struct = values[index]
            if field == "buffers" and struct.parts:
                struct = struct.parts[0]
            elif field == "children" and not struct.parts:
                struct.n_children, struct.children = 1, ctypes.addressof(nothing)
            (c_void_p * (item + 1)).from_address(getattr(struct, field))[item] = None

        return spoil

    def without_children(values: list[Any]) -> None:
        values[index].n_children, values[index].children = len(values[index].parts) or 1, None

    nothing = c_void_p()
    yield Case("without its list of children", Promise.INVALID, without_children)
    yield Case("with a NULL child", Promise.INVALID, clear("children", 0))
    changes: list[tuple[str, Any]] = [("release", None), ("n_children", -1)]
    if parameter.target == "ArrowSchema":
        changes += [("format", None), ("format", b"?"), ("format", NOT_UTF8), ("name", NOT_UTF8)]
        yield Case("with a NULL name", Promise.SURVIVED, change("name", None, True))
    else:
        changes += [("n_buffers", -1), ("n_buffers", 2**62)]
        changes += [(field, value) for field in ("length", "offset") for value in (-1, 2**63 - 1)]
        # A struct without nulls needs no buffer.
        yield Case("without buffers", Promise.SURVIVED, change("buffers", None, False))
        yield Case("with a child without buffers", Promise.INVALID, change("buffers", None, True))
        yield Case("with NULL for its values", Promise.INVALID, clear("buffers", 1))
    for field, value in changes:
        yield Case(f"with {field} {value}", Promise.INVALID, change(field, value, False))
        yield Case(f"with a child's {field} {value}", Promise.INVALID, change(field, value, True))


def _callbacks(index: int, parameter: Parameter) -> Iterator[Case]:
    for size in (0, 23):
        yield Case(f"of size {size}", Promise.REFUSED, _put_item(index, 0, size))
    # Those of older and of newer hosts.
    for size in (24, 31, SIZE_MAX):
        yield Case(f"of size {size}", Promise.SURVIVED, _put_item(index, 0, size))
    for item, slot in enumerate(slots(parameter.target), 2):
        promise = Promise.REFUSED if slot.name in REQUIRED_SLOTS else Promise.ACCEPTED
        yield Case(f"without {slot.name}", promise, _put_item(index, item, None), slot.name)


def _insides(export: Function, index: int, parameter: Parameter) -> Iterator[Case]:
    target, is_list = parameter.target, parameter.type.endswith("*const *")
    for item, field in enumerate(TEXT_FIELDS.get(target, ["item"] if is_list else [])):
        promise = Promise.ACCEPTED if field == "branch" else Promise.REFUSED
        yield Case(f"with a NULL {field}", promise, _put_item(index, item, None), field)
        if target not in HANDLES:
            not_text = _put_item(index, item, NOT_UTF8)
            yield Case(f"with a {field} that is not UTF-8", Promise.REFUSED, not_text, field)
            yield Case(f"with an empty {field}", Promise.SURVIVED, _put_item(index, item, b""))
    if parameter.type == "const char *":
        promise = Promise.INVALID if counted_by(export, index) else Promise.REFUSED
        if not export.is_fallible or parameter.name == "neighbour":
            promise = Promise.SURVIVED
        yield Case("not UTF-8", promise, _put(index, b"\xe9ld"))
        if not counted_by(export, index):
            yield Case("empty", Promise.SURVIVED, _put(index, b""))
    elif parameter.type == "const size_t *":
        yield Case("holding SIZE_MAX", Promise.INVALID, _put_item(index, 0, SIZE_MAX))
    elif parameter.type == "const int64_t *":
        for item, value in ((0, -(2**63)), (0, 2**63 - 1), (1, -1), (1, 2**63 - 1)):
            yield Case(f"with {value} at {item}", Promise.SURVIVED, _put_item(index, item, value))
    elif target in TABLES_OF_CALLBACKS:
        yield from _callbacks(index, parameter)
    elif target.startswith("Arrow"):
        yield from _arrow(index, parameter)


def is_optional(export: Function, parameter: Parameter) -> bool:
    return bool(OPTIONAL.fullmatch(f"{export.name}.{parameter.name}"))


def cases(export: Function, index: int) -> Iterator[Case]:
    parameter = export.parameters[index]
    if parameter.type in SCALARS:
        yield from _numbers(export, index, parameter)
        return
    promise = Promise.ACCEPTED if is_optional(export, parameter) else Promise.REFUSED
    yield Case("NULL", promise, _put(index, None))
    if parameter.name == "neighbour":
        for text in (None, NOT_UTF8):
            yield Case(f"{text!r} and needed", Promise.REFUSED, _after(export, index, text))
    if counted_by(export, index):

        def empty(values: list[Any]) -> None:
            values[index : index + 2] = None, 0

        yield Case("NULL and empty", Promise.SURVIVED, empty)
    if not parameter.is_output:
        yield from _insides(export, index, parameter)
