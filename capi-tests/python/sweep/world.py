"""A small warehouse, and a valid handle of each kind on it."""

import ctypes
import functools
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from ctypes import c_void_p
from pathlib import Path
from typing import Any

from .calls import (
    ArrowArrayStream,
    Columns,
    batch_of,
    call,
    callbacks_of,
    drain,
    make,
    make_bytes,
    schema_of,
    texts,
)
from .header import CONSTANTS, EXPORTS, INCLUDE, Function, slots

ROWS: Columns = {b"p": [1, 1], b"k": [1, 2], b"v": [3, 4]}
BATCH = CONSTANTS["BATCH_COMMIT"]
TABLES = {
    "plain": {"partition.expiration-time": "9999 d", "consumer.expiration-time": "1 d"},
    "keyed": {"primary-key": "p,k", "bucket": "1", "realtime.enabled": "true"},
    "evolving": {
        f"{name}.enabled": "true" for name in ("row-tracking", "data-evolution", "deletion-vectors")
    },
}
TEMPLATE = Path("template")


def definition_json(table: str) -> bytes:
    fields = [{"name": name.decode(), "type": "BIGINT"} for name in ROWS]
    return json.dumps({"fields": fields, "partitionKeys": ["p"], "options": TABLES[table]}).encode()


def prepare() -> None:
    """Fills the working directory with what every world starts from."""
    for name in TABLES:
        for commit in range(2):
            world = World(name)
            world.__dict__["warehouse"] = bytes(TEMPLATE.resolve())
            if commit == 0:
                call("catalog_add_database", world["catalog"], b"db", None, 0, True)
                definition = world["table_definition"]
                call("catalog_add_table", world["catalog"], world.identifier(), definition, False)
            make("commit_apply", world["commit"], world["commit_messages"], BATCH)
        call("table_create_tag", world["table"], b"old", 0, 0)
        call("table_create_branch", world["table"], b"old", b"old")
        call("table_reset_consumer", world["table"], b"old", 1)
    source = '#include "disk_file_system.h"\nconst void* disk = &disk_callbacks;'
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{INCLUDE}", f"-I{INCLUDE.parent}/examples"]
    subprocess.run(["cc", *flags, "-odisk.so", "-xc", "-"], input=source.encode(), check=True)


Gate = Callable[[Function, tuple[Any, ...]], int | None]


class World:
    """Makes each handle when it is first wanted, from the handles that it has by then.

    With a gate, all I/O goes through a host's file system, which first shows the gate each
    request. The gate may answer it with an error.
    """

    def __init__(self, table: str, gate: Gate | None = None) -> None:
        self.table, self.gate = table, gate
        self.handles: dict[str, Any] = {}

    def __getitem__(self, kind: str) -> Any:
        if kind not in self.handles:
            self.handles[kind] = self._make(kind)
        return self.handles[kind]

    @functools.cached_property
    def warehouse(self) -> bytes:
        copy, part = Path(tempfile.mkdtemp(dir=".")).resolve(), f"db.db/{self.table}"
        shutil.copytree(TEMPLATE / part, copy / part)
        # Only the host's file system knows this scheme.
        return (b"disk://" if self.gate else b"") + bytes(copy)

    @property
    def location(self) -> bytes:
        return self.warehouse + f"/db.db/{self.table}".encode()

    def identifier(self, table: str | None = None) -> Any:
        return texts(b"db", (table or self.table).encode(), None)

    def descriptor(self) -> bytes:
        return make_bytes("blob_descriptor_encode", self.location + b"/schema/schema-0", 0, 9)

    def files(self) -> list[Path]:
        is_local = "warehouse" in self.__dict__ and not self.gate
        return sorted(Path(self.warehouse.decode()).rglob("*")) if is_local else []

    def _make(self, kind: str) -> Any:
        match kind:
            case "error":
                return call("error_new", CONSTANTS["IO"], b"why")
            case "buffer":
                return make("blob_descriptor_encode", b"file", 0, 1)
            case "strings":
                return make("table_list_partition_keys", self["table"])
            case "file_system":
                return make("file_system_new_built_in", None, 0)
            case "runtime":
                return self._runtime()
            case "catalog":
                return make("catalog_open", self["runtime"], texts(b"warehouse", self.warehouse), 1)
            case "table_definition":
                return make("table_definition_new_from_json", definition_json(self.table))
            case "table":
                return make("catalog_load_table", self["catalog"], self.identifier(), None, 0)
            case "blob":
                return make("blob_open", self["table"], self.descriptor(), len(self.descriptor()))
            case "predicate":
                call("literals_append_int64", self["literals"], 1)
                among = CONSTANTS["OP_IN"]
                return make("predicate_new_leaf", among, texts(b"p"), 1, self["literals"])
            case "plan":
                return make("scan_next_plan", self["scan"])
            case "split":
                return make("split_clone", call("plan_split", self["plan"], 0))
            case "snapshot_read_view":
                return make("snapshot_read_view_clone", call("plan_read_view", self["plan"]))
            case "prefetch":
                # Requests are then made by the poll, and not at some time before it.
                call("runtime_context_set_option", self["runtime_context"], b"io-threads", b"0")
                waker = callbacks_of("waker", {"wake": lambda _: None})
                return make("prefetch_new", self["read"], self["split"], waker)
            case "edit":
                return make("edit_new", self["write_context"], 1)
            case "lookup":
                return make("lookup_new", self["table"], None, None, 0)
            case "commit_messages":
                call("write_batch", self["write"], schema_of(ROWS), batch_of(ROWS))
                return make("write_prepare_commit", self["write"], BATCH)
            case "compact_plan":
                call("compact_context_set_full", self["compact_context"], True)
            case "compact_task":
                lent = call("compact_plan_task", self["compact_plan"], 0)
                return make("compact_task_clone", lent)
        sources = EXPORTS[f"{kind}_new"].parameters[:-1]
        arguments = (b"job" if of.target == "char" else self[of.target] for of in sources)
        return make(f"{kind}_new", *arguments)

    def _runtime(self) -> Any:
        context = self["runtime_context"]
        call("runtime_context_set_option", context, b"threads", b"0")
        if gate := self.gate:
            words = ctypes.POINTER(c_void_p).in_dll(ctypes.CDLL("./disk.so"), "disk")

            def gated(slot: Function, address: int) -> Callable[..., Any]:
                return lambda *given: gate(slot, given) or slot.prototype(address)(*given)

            disk = enumerate(slots("file_system_callbacks"), 2)
            functions = {slot.name: gated(slot, words[at]) for at, slot in disk if words[at]}
            host = make("file_system_new", callbacks_of("file_system_callbacks", functions))
            call("runtime_context_set_file_system", context, b"disk", host)
        return make("runtime_with_scope", make("runtime_new", context), self["scope"])

    def use(self, kind: str) -> None:
        """Puts a handle that a call has changed to work."""
        if kind in ("literals", "scan_context", "scan", "read_context", "scope_context"):
            if kind == "literals":
                call("read_context_set_filter", self["read_context"], self["predicate"])
            stream = ArrowArrayStream()
            call("read_plan", self["read"], self["plan"], stream)
            drain(stream)
        elif kind in ("write_context", "write", "commit_messages", "commit_context"):
            make("commit_apply", self["commit"], self["commit_messages"], BATCH)
        elif kind in ("update", "edit"):
            make(f"{kind}_prepare_commit", self[kind])
        elif kind == "schema_changes":
            call("catalog_alter_table", self["catalog"], self.identifier(), self[kind])
