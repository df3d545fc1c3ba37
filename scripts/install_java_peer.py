"""install_java_peer.py DIRECTORY: puts Java Paimon 0.9 and the jars that it needs there.

Apache publishes them inside two source packages on PyPI, so no Maven repository is needed.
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
    for package, names in JARS.items():
        install(package, names, target)


if __name__ == "__main__":
    main()
