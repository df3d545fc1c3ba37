"""Arguments with which each function succeeds. Most follow from their type.

Patterns match `<function without prefix>.<parameter>`, and the first match counts.
"""

import ctypes
import re
from collections.abc import Callable
from ctypes import c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from .calls import (
    ARROW,
    Columns,
    array_of,
    batch_of,
    call,
    callback,
    callbacks_of,
    make,
    make_bytes,
    schema_of,
    texts,
)
from .header import CONSTANTS, HANDLES, SCALARS, TABLES_OF_CALLBACKS, Function, Parameter
from .world import BATCH, ROWS, Gate, World, definition_json

# A file-system catalog stores no properties, and says so once the arguments have passed.
UNSUPPORTED = {"catalog_add_database", "catalog_alter_database"}


def world_for(export: Function, gate: Gate | None = None) -> World:
    if re.search(
        "^update|^edit|global_index|row_ranges|set_columns|row_id|read_snapshot", export.name
    ):
        return World("evolving", gate)
    return World("keyed" if re.search("lookup|realtime|seal", export.name) else "plain", gate)


def _stream(world: World) -> Any:
    call("scan_context_set_streaming", world["scan_context"], True)
    return world["scan"]


def _realtime_writer(world: World) -> Any:
    call("write_context_set_realtime", world["write_context"], world["realtime_context"])
    return make("write_new", world["write_context"])


def _changes(world: World) -> Any:
    call("schema_changes_set_comment", world["schema_changes"], b"new")
    return world["schema_changes"]


def _address(world: World) -> Columns:
    table = Path(world.location.decode().removeprefix("disk://"))
    file = min(table.rglob("*.parquet")).relative_to(table)
    return {b"__paimon_file_path": world.location + b"/" + bytes(file), b"__paimon_row_index": [0]}


def _one_literal(_: World) -> Any:
    literals = make("literals_new")
    call("literals_append_int64", literals, 1)
    return literals


def _serialized(kind: str, form: str, *arguments: Any) -> Callable[[World], bytes]:
    return lambda world: make_bytes(f"{kind}_serialize{form}", world[kind], *arguments)


_UPDATE: Columns = {b"_ROW_ID": [0], b"v": [7]}
_NEW_VALUES: Columns = {b"v": [7]}
_Progress = ctypes.CFUNCTYPE(c_void_p, c_void_p, *[ctypes.c_uint64] * 4)

# Functions are given the world.
_BY_NAME: dict[str, Any] = {
    r"scan_(.*checkpoint|restore.*|notify.*)\.scan": _stream,
    r"scan_restore_serialized\.data": b'{"nextSnapshot": 1}',
    r"write_seal\.writer?": _realtime_writer,
    r"catalog_alter_table\.changes": _changes,
    r"commit_messages_append\.other": lambda _: make("commit_messages_new"),
    r"predicate_new_(path_)?leaf\.literals": _one_literal,
    r"predicate_new_(path_)?leaf\.op": CONSTANTS["OP_NOT_IN"],
    r"predicate_new_compound\.op": CONSTANTS["OP_NOT"],
    r".*(_path_leaf|_projected_path)\.path": b"$.a[0]",
    r".*\.conversion": CONSTANTS["VARIANT_TRY_CAST"],
    r".*\.position": CONSTANTS["POSITION_FIRST"],
    r".*\..*version": 0,
    r".*\.(index|file|bucket|schema_id|offset|first_row_id|older_than_millis)": 0,
    r"commit_.*apply\.identifier": BATCH,
    r"catalog_add_table\.identifier|catalog_rename_table\.to": lambda w: w.identifier("new"),
    r"catalog_open\.options": lambda world: texts(b"warehouse", world.warehouse),
    r"file_system.*\.options": lambda _: texts(b"s3.access-key", b"testkey"),
    r".*\.(partition|pairs)": lambda _: texts(b"p", b"1"),
    r".*\.pair_counts": lambda _: array_of(c_size_t, 1),
    r"update_batch\.schema": lambda _: schema_of(_UPDATE),
    r"update_batch\.array": lambda _: batch_of(_UPDATE),
    r"edit_delete\.schema|edit_update\.address_schema": lambda _: schema_of(_UPDATE),
    r"edit_delete\.array|edit_update\.addresses": lambda _: batch_of(_UPDATE),
    r"edit_update\.schema": lambda _: schema_of(_NEW_VALUES),
    r"edit_update\.array": lambda _: batch_of(_NEW_VALUES),
    r"read_fetch\.schema": lambda world: schema_of(_address(world)),
    r"read_fetch\.array": lambda world: batch_of(_address(world)),
    r"literals_append_arrow\.schema": lambda _: schema_of(ROWS).parts[0],
    r"literals_append_arrow\.array": lambda _: batch_of(ROWS).parts[0],
    r"blob.*\.descriptor": World.descriptor,
    r"blob_read_at\.buffer": lambda _: ctypes.create_string_buffer(4),
    r"split_deserialize\.(data|bytes)": _serialized("split", "", 0, False),
    r"compact_task_deserialize\.(data|bytes)": _serialized("compact_task", "", 0),
    r".*deserialize_list\.(data|bytes)": _serialized("commit_messages", "_list", 0),
    r".*deserialize_one\.(data|bytes)": _serialized("commit_messages", "_one", 0, 0),
    r".*deserialize_committable\.(data|bytes)": _serialized(
        "commit_messages", "_committable", 1, 0
    ),
    r".*\.progress": lambda _: callback(_Progress, lambda *_: None),
    r".*\.user_data": 1,
    r"table_open\.path": lambda world: world.location,
    r".*\.schema_json": lambda world: make_bytes("table_export_schema_json", world["table"]),
    r".*\.json": definition_json("plain"),
    r".*\.strategy": b"zorder",
    r".*\.data_type": b"BIGINT",
    r".*\.index_type": b"bitmap",
    r".*\.(column|neighbour)": b"k",
    r"runtime_context_set_option\.key": b"threads",
    r".*\.key": b"read.batch-size",
    r"(?!literals).*\.value": b"1",
    r"scope_get_metric\.name": b"commit.attempts",
    r"(table_create_.*|catalog_add_database)\.name|.*\.new_name": b"new",
    r".*database.*\.name|.*\.database": b"db",
    r"schema_changes.*\.name": b"v",
    r".*\.cascade": True,
}


def _by_type(parameter: Parameter, world: World) -> Any:
    target, is_list = parameter.target, parameter.type.endswith("*const *")
    if parameter.is_output:
        out = (ARROW.get(target) or SCALARS.get(target) or c_void_p)()
        ctypes.memset(ctypes.byref(out), 0xAB, ctypes.sizeof(out))
        return out if target in ARROW else array_of(type(out), out)
    if target in HANDLES:
        return array_of(c_void_p, world[target]) if is_list else world[target]
    if target in TABLES_OF_CALLBACKS:
        names = ["fetch", "log", "release", "test", "wake", "submit", "acquire", "unlock"]
        idle = dict.fromkeys(names, lambda *_: None)
        return callbacks_of(target, {"reserve": lambda *_: True, **idle})
    match parameter.type:
        case "bool":
            return False
        case scalar if scalar in SCALARS:
            return 1
        case "const char *" | "const uint8_t *":
            # The tables have a tag, a branch and a consumer of this name.
            return b"old"
        case "const char *const *":
            return texts(b"v")
        case "const int64_t *":
            return array_of(c_int64, 0, 1)
        case "const float *":
            return array_of(ctypes.c_float, 1)
        case "const paimon_option *":
            return texts(b"note", b"x")
        case "const paimon_identifier *":
            return world.identifier()
        case "const struct ArrowSchema *":
            return schema_of(ROWS)
        case "struct ArrowArray *":
            return batch_of(ROWS)
    raise NotImplementedError(f"sweep/valid.py has no value for {parameter}")


def counted_by(export: Function, index: int) -> int | None:
    """The place of the parameter that gives the length of this one."""
    pair = export.parameters[index : index + 2]
    if len(pair) < 2 or (pair[0].target in HANDLES and not pair[0].type.endswith("*const *")):
        return None
    is_length = pair[1].type == "size_t" and re.search("count|length|size|capacity", pair[1].name)
    return index + 1 if is_length and "*" in pair[0].type else None


def arguments(export: Function, world: World) -> list[Any]:
    values = []
    for parameter in export.parameters:
        key = f"{export.name}.{parameter.name}"
        given = [value for pattern, value in _BY_NAME.items() if re.fullmatch(pattern, key)]
        if parameter.is_output or not given:
            values.append(_by_type(parameter, world))
        else:
            values.append(given[0](world) if callable(given[0]) else given[0])
    for index, value in enumerate(values):
        is_measured = export.parameters[index].target in ("char", "uint8_t")
        if is_measured and (length := counted_by(export, index)):
            values[length] = len(value)
    return values
