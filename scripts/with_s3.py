"""with_s3.py COMMAND...

Runs a command beside a SeaweedFS server on loopback, whose address is in PAIMON_TEST_S3. It has the
bucket `lake`, and knows the keys below and no others.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[1] / (os.environ.get("PAIMON_TOOLS") or ".tools")
WEED = TOOLS / "seaweedfs" / "bin" / "weed"
KEYS = {"testkey": "testsecret", "secondkey": "secondsecret"}
SERVICES = ("master", "volume", "filer", "s3")


def free_ports() -> dict[str, int]:
    with contextlib.ExitStack() as held:
        flags = [f"{name}.{kind}" for name in SERVICES for kind in ("port", "port.grpc")]
        listeners = {
            flag: held.enter_context(socket.create_server(("127.0.0.1", 0))) for flag in flags
        }
        return {flag: listener.getsockname()[1] for flag, listener in listeners.items()}


def start(directory: Path, ports: dict[str, int]) -> subprocess.Popen[bytes]:
    identity = {
        "name": "test",
        "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        "credentials": [{"accessKey": key, "secretKey": secret} for key, secret in KEYS.items()],
    }
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = {
        **ports,
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 100,
        "filer.localSocket": directory / "filer.sock",
        "s3": "true",
        "s3.port.iceberg": 0,
        "s3.config": "s3.json",
    }
    command = [str(WEED), "server", *(f"-{flag}={value}" for flag, value in flags.items())]
    with (directory / "log").open("wb") as log:
        return subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)


def make_bucket(ports: dict[str, int]) -> None:
    """A bucket is a directory of the filer. Storing a file shows that the server is ready."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url = f"http://127.0.0.1:{ports['filer.port']}/buckets/lake/ready"
    direct.open(urllib.request.Request(url, b"ready", method="PUT"), timeout=10).close()
    socket.create_connection(("127.0.0.1", ports["s3.port"])).close()


def main(command: list[str]) -> int:
    if not WEED.exists():
        print("S3 NOT TESTED: it needs SeaweedFS; put micromamba on the PATH", file=sys.stderr)
        return 1 if os.environ.get("PAIMON_REQUIRE_TOOLS") else subprocess.call(command)
    with tempfile.TemporaryDirectory() as directory:
        ports = free_ports()
        server = start(Path(directory), ports)
        try:
            deadline = time.monotonic() + 120
            while server.poll() is None and time.monotonic() < deadline:
                try:
                    make_bucket(ports)
                except OSError:
                    time.sleep(0.2)
                    continue
                address = f"127.0.0.1:{ports['s3.port']}"
                return subprocess.call(command, env={**os.environ, "PAIMON_TEST_S3": address})
            print("SeaweedFS did not start:", Path(directory, "log").read_text(), file=sys.stderr)
            return 1
        finally:
            # A clean shutdown takes 20 s, and the data is thrown away.
            server.kill()
            server.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
