"""A real PostgreSQL on loopback, with TLS and passwords."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2

from stores.programs import free_port

USER, PASSWORD = "paimon", "hush & 100%"
# The first of these may connect only with TLS, and the second only without.
RULES = """
hostssl   all guarded 127.0.0.1/32 scram-sha-256
hostnossl all plain   127.0.0.1/32 scram-sha-256
host      all guarded,plain 127.0.0.1/32 reject
host      all all     127.0.0.1/32 scram-sha-256
"""


def program(name: str) -> str:
    """Debian keeps them off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    assert found, "`make test-engines` installs PostgreSQL"
    return str(found)


class Postgres:
    def __init__(self) -> None:
        # It refuses to run as root, and another user cannot reach pytest's directories.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._home = Path(tempfile.mkdtemp())
        (self._home / "password").write_text(PASSWORD)
        (self._home / "rules").write_text(RULES)
        if self._user:
            shutil.chown(self._home, self._user)
        self._run(program("initdb"), "-ND", "data", "-EUTF8", "-U", USER, "--pwfile=password")
        self.certificate, self.other_certificate = map(self._certify, ("data/server", "other"))
        self.port = free_port()
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "ssl": "on", "fsync": "off"}
        settings |= {"unix_socket_directories": "", "hba_file": self._home / "rules"}
        flags = [f"--{key}={value}" for key, value in settings.items()]
        with (self._home / "log").open("w") as log:
            command = [program("postgres"), "-D", "data", *flags]
            self._process = subprocess.Popen(command, cwd=self._home, user=self._user, stderr=log)
        while subprocess.call([program("pg_isready"), "-qh", "127.0.0.1", "-p", str(self.port)]):
            assert self._process.poll() is None, (self._home / "log").read_text()
            time.sleep(0.1)
        for name in ("guarded", "plain"):
            self.execute("postgres", f"CREATE USER {name} SUPERUSER PASSWORD %s", PASSWORD)

    def _run(self, *command: str) -> None:
        subprocess.run(command, cwd=self._home, user=self._user, check=True, capture_output=True)

    def _certify(self, stem: str) -> str:
        """It names `localhost`, and not its address."""
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        name = "-addext subjectAltName=DNS:localhost"
        self._run("openssl", *f"{request} {name} -keyout {stem}.key -out {stem}.crt".split())
        return f"{self._home}/{stem}.crt"

    def execute(self, database: str, sql: str, *arguments: object) -> list[Any]:
        login = {"host": "127.0.0.1", "port": self.port, "user": USER, "password": PASSWORD}
        with closing(psycopg2.connect(dbname=database, **login)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(sql, arguments or None)
            return cursor.fetchall() if cursor.description else []

    def new_database(self) -> dict[str, str]:
        """The options that reach it."""
        name = f"d{uuid.uuid4().hex}"
        self.execute("postgres", f"CREATE DATABASE {name}")
        uri = f"jdbc:postgresql://127.0.0.1:{self.port}/{name}"
        return {"uri": uri, "jdbc.user": USER, "jdbc.password": PASSWORD}

    def close(self) -> None:
        self._run(program("pg_ctl"), "stop", "-D", "data", "-m", "immediate", "-W")
        self._process.wait()
        shutil.rmtree(self._home)
