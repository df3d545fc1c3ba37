"""Commits that race Java's, on a file system whose rename overwrites."""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from libpaimon import Catalog, Runtime
from peers import Java, Row

from .steps import create, read, write

LOCKED = {"lock.enabled": "true", "lock-check-max-sleep": "20 ms"}


def lost_in_a_race(
    java: Java, catalog: dict[str, str], path: Path, rounds: int, we_lock: bool = True
) -> list[Row]:
    """Each round has a commit of Java's and one of ours. It ends early once one is lost."""
    java = java.through(catalog | LOCKED | {"test.rename-overwrites": "true"})
    options = {"write-only": "true", "file.format": "avro", "commit.max-retries": "1000"}
    options |= {"commit.max-retry-wait": "20 ms"}
    locking = LOCKED | {"lock.enabled": str(we_lock)}
    table = create(Catalog(Runtime(), catalog | locking), options=options)
    committed: list[Row] = []
    with ThreadPoolExecutor(1) as pool:
        for k in range(rounds):
            theirs = pool.submit(java.write, path, [(k, "java")])
            # Aim between Java's check and its rename, while its snapshot has a temporary name.
            while not (any((path / "snapshot").glob(".*")) or wait([theirs], 0.002).done):
                pass
            write(table, [(k, "ours")])
            theirs.result()
            committed += [(k, "java"), (k, "ours")]
            if not (path / "snapshot" / f"snapshot-{len(committed)}").exists():
                break
    kept = read(table)
    assert java.read(path) == kept == [row for row in committed if row in kept]
    return [row for row in committed if row not in kept]
