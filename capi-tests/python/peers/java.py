"""Java Paimon, in one JVM that answers lines of JSON."""

import copy
import json
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from .values import Row, from_json, ordered, to_json

Options = Mapping[str, str] | None
Filter = Sequence[Any] | None


class JavaError(Exception):
    """Java threw. The message is its stack trace."""


class Java:
    """`options` are dynamic options, such as `branch` or `scan.snapshot-id`."""

    def __init__(self, class_path: str, scratch: Path, zone: str = "UTC") -> None:
        self.class_path = class_path
        self._catalog: Options = None
        class_path = f"{class_path}:{scratch}"
        sources = sorted(Path(__file__).parent.glob("*.java"))
        compiler = ["javac", "-proc:none", "-nowarn", "-cp", class_path, "-d", str(scratch)]
        subprocess.run([*compiler, *map(str, sources)], check=True)
        flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx2g"]
        flags.append(f"-Duser.timezone={zone}")
        self._process = subprocess.Popen(
            ["java", *flags, f"-Djava.io.tmpdir={scratch}", "-cp", class_path, "JavaPeer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    @cached_property
    def message_version(self) -> int:
        """Tells the releases apart: 3 is 0.9, 10 is 1.3, 11 is 1.4, 12 is 2.0."""
        return int(self.call("message_version", Path()))

    @property
    def is_0_9(self) -> bool:
        return self.message_version == 3

    def through(self, catalog: Options) -> Self:
        """The same JVM, which asks this catalog for the table that a path's last two parts name."""
        view = copy.copy(self)
        view._catalog = catalog
        return view

    def close(self) -> None:
        self._process.communicate()

    def call(self, command: str, path: Path, **arguments: Any) -> Any:
        """Runs one of the commands of JavaPeer.java."""
        assert self._process.stdin and self._process.stdout
        request = {"command": command, "path": str(path), **to_json(arguments)}
        request["catalog"] = self._catalog
        print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline() or '{"error": "the JVM died"}')
        if "error" in reply:
            raise JavaError(reply["error"])
        return from_json(reply["result"])

    def create(
        self,
        path: Path,
        columns: Mapping[str, str],
        primary_keys: Sequence[str] = (),
        partition_keys: Sequence[str] = (),
        options: Options = None,
    ) -> None:
        """`columns` maps names to SQL types, such as `MAP<STRING, ROW<x INT>>`."""
        keys = {"primary_keys": primary_keys, "partition_keys": partition_keys}
        self.call("create", path, columns=columns, options=options, **keys)

    def write(
        self,
        path: Path,
        rows: Sequence[Row],
        kinds: Sequence[str] | None = None,
        options: Options = None,
        overwrite: Options = None,
    ) -> None:
        """One commit. `kinds` are `+I`, `-U`, `+U` or `-D`; `overwrite` is a partition spec."""
        self.call("write", path, rows=rows, kinds=kinds, options=options, overwrite=overwrite)

    def prepare(self, path: Path, rows: Sequence[Row]) -> bytes:
        """Writes the rows, and gives the list of messages in `message_version`."""
        return bytes.fromhex(self.call("prepare", path, rows=rows))

    def commit(self, path: Path, messages: bytes, version: int) -> None:
        self.call("commit", path, messages=messages.hex(), version=version)

    def read(
        self,
        path: Path,
        filter: Filter = None,
        columns: Sequence[str] | None = None,
        options: Options = None,
        system: str | None = None,
    ) -> list[Row]:
        """Java prunes by the filter, so wrong statistics lose rows."""
        rows = self.call(
            "read", path, filter=filter, columns=columns, options=options, system=system
        )
        return ordered(map(tuple, rows))

    def stream(self, path: Path, options: Options = None, filter: Filter = None) -> list[Row]:
        """A streaming read up to the latest snapshot, in order. Each row starts with its kind."""
        return list(map(tuple, self.call("stream", path, options=options, filter=filter)))

    def plan(self, path: Path, filter: Filter = None, options: Options = None) -> int:
        """The number of rows in the files that a scan keeps."""
        return int(self.call("plan", path, filter=filter, options=options))

    def compact(self, path: Path, full: bool = True, options: Options = None) -> None:
        self.call("compact", path, full=full, options=options)

    def alter(self, path: Path, *changes: Sequence[str], options: Options = None) -> None:
        """Each change is `(verb, name[, value])`. The verbs are add_column, drop_column,
        rename_column, change_type, set_option and remove_option."""
        self.call("alter", path, changes=changes, options=options)

    def tag(self, path: Path, name: str, snapshot: int | None = None) -> None:
        self.call("tag", path, name=name, snapshot=snapshot)

    def delete_tag(self, path: Path, name: str) -> None:
        self.call("delete_tag", path, name=name)

    def create_branch(self, path: Path, name: str, tag: str | None = None) -> None:
        self.call("create_branch", path, name=name, tag=tag)

    def delete_branch(self, path: Path, name: str) -> None:
        self.call("delete_branch", path, name=name)

    def fast_forward(self, path: Path, name: str) -> None:
        self.call("fast_forward", path, name=name)

    def rollback(self, path: Path, snapshot: int) -> None:
        self.call("rollback", path, snapshot=snapshot)

    def expire(self, path: Path, options: Options = None) -> int:
        """Expires by the `snapshot.*` options, and returns how many snapshots went."""
        return int(self.call("expire", path, options=options))
