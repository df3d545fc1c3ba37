"""The programs in examples/acero, which link Arrow C++ beside the package."""

import datetime
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from consumer import attempt, cmake_build, copy_examples, run
from peers import Java, Row, rows_of


@pytest.fixture(scope="module")
def programs(prefix: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    source = copy_examples(tmp_path_factory.mktemp("acero")) / "acero"
    settings = [f"CMAKE_PREFIX_PATH={prefix}", f"PYARROW_DIR={Path(pa.__file__).parent}"]
    return cmake_build(source, *settings, CXXFLAGS="-Wall -Wextra -Werror")


def test_acero_aggregates_our_stream_into_a_table_that_java_reads(
    programs: Path, java: Java, path: Path
) -> None:
    java.create(path, {"id": "INT", "shop": "STRING", "n": "INT"}, ["id"], [], {"bucket": "3"})
    java.write(path, [(id, f"shop {id % 3}", 1) for id in range(6000)])
    java.write(path, [(0, "shop 1", 500), (2, None, None)], kinds=["+U", "-D"])
    rollup = (programs / "rollup", path.parents[1], "db", "t", "shop")
    assert run(*rollup, "n", "totals") == "Wrote snapshot 1 of db.totals\n"
    totals = [("shop 0", 1999, 1999), ("shop 1", 2001, 2500), ("shop 2", 1999, 1999)]
    assert java.read(path.with_name("totals")) == totals

    java.write(path, [(id, None, None) for id in range(0, 6000, 3)], kinds=["-D"] * 2000)
    run(*rollup, "n", "totals")
    assert java.read(path.with_name("totals")) == [("shop 1", 2000, 2000), totals[2]]

    refused = attempt(*rollup, "price", "totals")
    assert refused.returncode == 1
    assert refused.stderr.startswith("INVALID_ARGUMENT") and "price" in refused.stderr


def read_raw_files(programs: Path, path: Path) -> tuple[list[Row], set[str]]:
    """The rows, and who read them: `raw` or `libpaimon`."""
    done = subprocess.run([programs / "raw_files", path], capture_output=True)
    assert done.returncode == 0, done.stderr
    readers = {line.split(": ")[1] for line in done.stderr.decode().splitlines()}
    return rows_of(pa.ipc.open_stream(done.stdout)), readers


@pytest.mark.parametrize("deletion_vectors", ["true", "false"])
def test_arrows_parquet_reader_takes_the_raw_splits(
    programs: Path, java: Java, path: Path, deletion_vectors: str
) -> None:
    columns = {"p": "INT", "k": "INT", "v": "STRING", "d": "DECIMAL(9, 2)", "t": "TIMESTAMP(3)"}
    options = {"bucket": "1", "file.format": "parquet"}
    options["deletion-vectors.enabled"] = deletion_vectors
    rest = (Decimal("1.25"), datetime.datetime(2024, 2, 29))
    java.create(path, columns, ["p", "k"], ["p"], options)
    java.write(path, [(p, k, "old", *rest) for p in (1, 2) for k in range(3000)])
    java.write(path, [(1, k, "new", *rest) for k in (0, 1, 1500, 2999)])
    java.alter(path, ("rename_column", "v", "label"), ("add_column", "v", "INT"))
    readers = {"raw"} if deletion_vectors == "true" else {"raw", "libpaimon"}
    assert read_raw_files(programs, path) == (java.read(path), readers)

    java.alter(path, ("change_type", "d", "DOUBLE"))
    assert read_raw_files(programs, path) == (java.read(path), {"libpaimon"})
