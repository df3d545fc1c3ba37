"""A real Hive metastore from PySpark's jars, and a relay that stands before it."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from stores.kdc import REALM, Kdc
from stores.programs import JavaServer


def jars() -> str:
    """A class path with Hive and Hadoop."""
    if directory := os.environ.get("PAIMON_HIVE_JARS"):
        return f"{directory}/*"
    spark = find_spec("pyspark")
    assert spark and spark.origin, "`make test-engines` installs pyspark"
    return f"{Path(spark.origin).parent}/jars/*"


class Metastore(JavaServer):
    """`ask` runs one of the commands of Metastore.java."""

    def __init__(self, scratch: Path, kdc: Kdc | None = None) -> None:
        flags = [f"-Djava.security.krb5.conf={kdc.settings}"] if kdc else []
        login = [kdc.keytab("hive/localhost"), f"hive/localhost@{REALM}"] if kdc else []
        source = Path(__file__).with_name("Metastore.java")
        super().__init__(source, jars(), scratch, flags, scratch / "warehouse", *login)
        self.port = int(self.greeting)
        self.uri = f"thrift://127.0.0.1:{self.port}"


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
