"""MIT's key distribution centre on loopback."""

import os
import subprocess
import time
from pathlib import Path

from .programs import free_port

REALM = "PAIMON.TEST"
PRINCIPALS = ["alice", "bob", "hdfs/localhost", "hive/localhost", "HTTP/localhost"]


class Kdc:
    def __init__(self, scratch: Path) -> None:
        self._scratch, address = scratch, f"127.0.0.1:{free_port()}"
        self.settings = scratch / "krb5.conf"
        self.settings.write_text(f"""
[libdefaults]
  default_realm = {REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
[realms]
  {REALM} = {{
    kdc = {address}
    kdc_listen = {address}
    kdc_tcp_listen = {address}
    database_name = {scratch}/principals
    key_stash_file = {scratch}/stash
  }}
""")
        self._variables = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
        self._variables |= dict.fromkeys(("KRB5_CONFIG", "KRB5_KDC_PROFILE"), str(self.settings))
        self._run("kdb5_util", "create", "-s", "-P", "made-up").check_returncode()
        for name in PRINCIPALS:
            for query in (f"addprinc -randkey {name}", f"ktadd -k {self.keytab(name)} {name}"):
                self._run("kadmin.local", "-q", query).check_returncode()
        self._process = subprocess.Popen(["krb5kdc", "-n"], env=self._variables)
        while not self.log_in("alice", scratch / "first"):
            assert self._process.poll() is None
            time.sleep(0.1)

    def _run(self, *command: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(command, env=self._variables, capture_output=True)

    def keytab(self, name: str) -> str:
        """Each user has one, and the services share one."""
        return f"{self._scratch}/{'services' if '/' in name else name}.keytab"

    def log_in(self, name: str, ticket_cache: Path) -> bool:
        return not self._run(
            "kinit", "-c", str(ticket_cache), "-kt", self.keytab(name), name
        ).returncode

    def login_options(self, name: str) -> dict[str, str]:
        return {
            "security.kerberos.login.principal": f"{name}@{REALM}",
            "security.kerberos.login.keytab": self.keytab(name),
        }

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
