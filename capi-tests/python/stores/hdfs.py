"""A real HDFS on loopback, from PySpark's jars: the name service `lake`, with two NameNodes.

`python -m stores.hdfs COMMAND...` runs a command with its address in PAIMON_TEST_HDFS.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from consumer import TOOLS

from .kdc import REALM, Kdc
from .programs import JavaServer, free_port

FAILOVER = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"


def write_site(file: Path, settings: dict[str, str]) -> None:
    properties = (
        f"<property><name>{key}</name><value>{escape(value)}</value></property>\n"
        for key, value in settings.items()
    )
    file.write_text(f"<configuration>\n{''.join(properties)}</configuration>")


def secured_by(kdc: Kdc) -> dict[str, str]:
    settings = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.rpc.protection": "privacy",
        "dfs.data.transfer.protection": "privacy",
        "dfs.block.access.token.enable": "true",
        "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "dfs.web.authentication.kerberos.keytab": kdc.keytab("HTTP/localhost"),
        "ignore.secure.ports.for.testing": "true",
    }
    for role in ("namenode", "datanode"):
        settings[f"dfs.{role}.kerberos.principal"] = f"hdfs/localhost@{REALM}"
        settings[f"dfs.{role}.keytab.file"] = kdc.keytab("hdfs/localhost")
    return settings


class Cluster(JavaServer):
    """`ask` runs one of the commands of Cluster.java."""

    def __init__(self, scratch: Path, kdc: Kdc | None = None) -> None:
        self.site = scratch / "site"
        for name in ("hdfs", "datanode", "static"):
            (self.site / "webapps" / name).mkdir(parents=True)
        self.addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
        security = secured_by(kdc) if kdc else {}
        core = {"fs.defaultFS": "hdfs://lake", "hadoop.tmp.dir": str(scratch)}
        write_site(self.site / "core-site.xml", core | security)
        settings = {
            "dfs.nameservices": "lake",
            "dfs.ha.namenodes.lake": "n0,n1",
            "dfs.client.failover.proxy.provider.lake": FAILOVER,
            "dfs.namenode.shared.edits.dir": f"file://{scratch}/edits",
            "dfs.ha.standby.checkpoints": "false",
            "dfs.replication": "1",
            "dfs.blocksize": "1m",
            "dfs.heartbeat.interval": "1",
            # It would need Jersey 1.
            "dfs.webhdfs.enabled": "false",
            "dfs.datanode.hostname": "127.0.0.1",
            "dfs.namenode.datanode.registration.ip-hostname-check": "false",
        }
        for number, address in enumerate(self.addresses):
            settings[f"dfs.namenode.rpc-address.lake.n{number}"] = address
            settings[f"dfs.namenode.http-address.lake.n{number}"] = "127.0.0.1:0"
        for kind in ("address", "ipc.address", "http.address"):
            settings[f"dfs.datanode.{kind}"] = "127.0.0.1:0"
        write_site(self.site / "hdfs-site.xml", settings | security)
        flags = ["--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED"]
        flags += [f"-Djava.security.krb5.conf={kdc.settings}"] if kdc else []
        assert (TOOLS / "hdfs").exists(), "`make test-engines` installs Hadoop"
        source = Path(__file__).with_name("Cluster.java")
        super().__init__(source, f"{self.site}:{TOOLS}/hdfs/*", scratch, flags)


def main(command: list[str]) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        cluster = Cluster(Path(scratch))
        variables = {"PAIMON_TEST_HDFS": "hdfs://lake/suite", "HADOOP_CONF_DIR": str(cluster.site)}
        try:
            return subprocess.call(command, env=os.environ | variables)
        finally:
            cluster.close()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
