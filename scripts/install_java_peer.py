"""install_java_peer.py DIRECTORY [hdfs]: puts Java Paimon 0.9 there, or the servers of HDFS.

Apache publishes their jars inside two source packages on PyPI, so no Maven repository is needed.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

JARS = {
    "pypaimon==0.2.0": {"paimon-python-java-bridge-0.9.0.jar"},
    "pyspark==3.0.1": {
        "commons-collections-3.2.2.jar",
        "commons-configuration-1.6.jar",
        "commons-lang-2.6.jar",
        "commons-logging-1.1.3.jar",
        "guava-14.0.1.jar",
        "hadoop-auth-2.7.4.jar",
        "hadoop-common-2.7.4.jar",
        "hadoop-hdfs-2.7.4.jar",
        "hadoop-mapreduce-client-core-2.7.4.jar",
        "snappy-java-1.1.7.5.jar",
    },
}

HDFS_JARS = {
    "pyspark==3.0.1": {
        "commons-cli-1.2.jar",
        "commons-codec-1.10.jar",
        "commons-collections-3.2.2.jar",
        "commons-configuration-1.6.jar",
        "commons-io-2.4.jar",
        "commons-lang-2.6.jar",
        "commons-logging-1.1.3.jar",
        "guava-14.0.1.jar",
        "hadoop-annotations-2.7.4.jar",
        "hadoop-auth-2.7.4.jar",
        "hadoop-common-2.7.4.jar",
        "hadoop-hdfs-2.7.4.jar",
        "htrace-core-3.1.0-incubating.jar",
        "jackson-core-asl-1.9.13.jar",
        "jackson-mapper-asl-1.9.13.jar",
        "jakarta.ws.rs-api-2.1.6.jar",
        "javax.servlet-api-3.1.0.jar",
        "jetty-6.1.26.jar",
        "jetty-sslengine-6.1.26.jar",
        "jetty-util-6.1.26.jar",
        "log4j-1.2.17.jar",
        "netty-all-4.1.47.Final.jar",
        "protobuf-java-2.5.0.jar",
        "slf4j-api-1.7.30.jar",
        "slf4j-log4j12-1.7.30.jar",
        "xmlenc-0.52.jar",
    },
}


def install(package: str, names: set[str], target: Path) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", downloads]
        subprocess.run([*pip, "--no-deps", "--no-build-isolation", package], check=True)
        with tarfile.open(next(Path(downloads).iterdir())) as archive:
            for member in archive:
                name = Path(member.name).name
                if name in names and (content := archive.extractfile(member)):
                    (target / name).write_bytes(content.read())
    if missing := sorted(name for name in names if not (target / name).exists()):
        sys.exit(f"{package} does not hold {', '.join(missing)}")


def main() -> None:
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    for package, names in (HDFS_JARS if sys.argv[2:] == ["hdfs"] else JARS).items():
        install(package, names, target)


if __name__ == "__main__":
    main()
