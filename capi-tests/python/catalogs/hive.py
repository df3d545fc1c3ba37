"""A real Hive metastore from PySpark's jars, and a relay that stands before it."""

import json
import os
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def jars() -> str:
    """A class path with Hive and Hadoop."""
    if directory := os.environ.get("PAIMON_HIVE_JARS"):
        return f"{directory}/*"
    spark = find_spec("pyspark")
    assert spark and spark.origin, "`make test-engines` installs pyspark"
    return f"{Path(spark.origin).parent}/jars/*"


class Metastore:
    def __init__(self, scratch: Path) -> None:
        source = Path(__file__).with_name("Metastore.java")
        flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={scratch}"]
        self._log = scratch / "metastore.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                ["java", *flags, "-cp", jars(), str(source), str(scratch / "warehouse")],
                cwd=scratch,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        self.port = int(self._reply())
        self.uri = f"thrift://127.0.0.1:{self.port}"

    def _reply(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        assert line, self._log.read_text()[-3000:]
        return json.loads(line)

    def ask(self, *words: object) -> list[Any]:
        """Runs one of the commands of Metastore.java."""
        print(*words, file=self._process.stdin, flush=True)
        return list(self._reply())

    def close(self) -> None:
        self._process.communicate()


class Relay:
    """Passes calls on, and lists their names. `on_call` may wait, or change a call's bytes."""

    def __init__(self, port: int) -> None:
        self.calls: list[str] = []
        self.on_call: Callable[[str, bytes], bytes] = lambda _, data: data
        # The next call of each of these names takes effect, but its connection is then cut.
        self.lost_replies: set[str] = set()
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"thrift://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source: socket.socket, target: socket.socket) -> None:
        with source, suppress(OSError):
            while data := source.recv(1 << 20):
                name = data[8 : 8 + int.from_bytes(data[4:8], "big")].decode(errors="replace")
                if data.startswith(b"\x80\x01\x00\x01"):
                    self.calls.append(name)
                    data = self.on_call(name, data)
                elif data.startswith(b"\x80\x01\x00\x02") and name in self.lost_replies:
                    self.lost_replies.remove(name)
                    break
                elif data.startswith(b"\x80\x01\x00\x03"):
                    data = data.replace(b"_qqq", b"_req")
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def hide_newer_calls(self) -> None:
        """Misspells the calls for tables that Hive 2.3 brought, so that the server knows none."""
        self.on_call = lambda name, data: data.replace(b"_req", b"_qqq", "table" in name)

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
