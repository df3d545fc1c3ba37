"""Starting the servers of the tests."""

import json
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class JavaServer:
    """A source file that answers each line of words with one of JSON, and greets with one."""

    def __init__(
        self, source: Path, class_path: str, scratch: Path, flags: Sequence[str], *arguments: object
    ) -> None:
        quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={scratch}"]
        self._log = scratch / "server.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                ["java", *quick, *flags, "-cp", class_path, str(source), *map(str, arguments)],
                cwd=scratch,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        self.greeting = self._reply()

    def _reply(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        assert line, self._log.read_text()[-3000:]
        return json.loads(line)

    def ask(self, *words: object) -> list[Any]:
        print(*words, file=self._process.stdin, flush=True)
        return list(self._reply())

    def close(self) -> None:
        self._process.communicate()
