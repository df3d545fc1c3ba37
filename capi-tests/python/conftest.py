"""The fixtures of the interop tests."""

import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

import pytest

import consumer
from catalogs import apache
from catalogs.mock import MockCatalog
from catalogs.rest import Rest
from consumer import TOOLS
from duck import Database, attach
from peers import Java, Ours, PaimonRust, PyPaimon
from sql import connect
from stores.lake import Lake, s3_options
from stores.server import Server, proxy_to


@pytest.fixture(scope="session", autouse=True)
def modules_of_child_processes() -> Iterator[None]:
    directories = (consumer.ROOT / part for part in ("python", "capi-tests/python", "scripts"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, directories)))
        yield


@pytest.fixture(scope="session")
def java(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Java]:
    class_path = os.environ.get("PAIMON_JAVA_CLASS_PATH")
    if not (shutil.which("javac") and (class_path or any((TOOLS / "java").glob("*.jar")))):
        reason = "JAVA INTEROP NOT TESTED: it needs a JDK (17 or later) and `make tools`"
        if os.environ.get("PAIMON_REQUIRE_TOOLS"):
            pytest.fail(reason)
        warnings.warn(reason, stacklevel=1)
        pytest.skip(reason)
    peer = Java(class_path or f"{TOOLS}/java/*", tmp_path_factory.mktemp("java"))
    yield peer
    peer.close()


@pytest.fixture(scope="session")
def newer_java(java: Java) -> Java:
    """For what Java 0.9 lacks."""
    if java.is_0_9:
        pytest.skip("PAIMON_JAVA_CLASS_PATH names no Java Paimon after 0.9")
    return java


@pytest.fixture(scope="session")
def pypaimon() -> PyPaimon:
    return PyPaimon()


@pytest.fixture(scope="session")
def paimon_rust() -> PaimonRust:
    return PaimonRust()


@pytest.fixture(scope="session")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The package, unpacked and then moved."""
    return consumer.unpack_and_move(tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def examples(prefix: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Holds the programs of examples/CMakeLists.txt, built on the package."""
    source, flags = tmp_path_factory.mktemp("examples"), consumer.WITHOUT_EXCEPTIONS
    setting = f"CMAKE_PREFIX_PATH={prefix}"
    return consumer.cmake_build(consumer.copy_examples(source), setting, CXXFLAGS=flags)


@pytest.fixture(scope="session")
def extension(prefix: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """DuckDB's, built on the package."""
    source = tmp_path_factory.mktemp("duckdb") / "source"
    shutil.copytree(consumer.ROOT / "integrations" / "duckdb", source)
    setting = f"CMAKE_PREFIX_PATH={prefix};{TOOLS / 'duckdb'}"
    build = consumer.cmake_build(source, setting, CXXFLAGS="-Wall -Wextra -Werror")
    return build / "paimon.duckdb_extension"


@pytest.fixture
def database(extension: Path) -> Iterator[Database]:
    with connect(extension) as connection:
        connection.execute("SET threads = 2; SET TimeZone = 'Asia/Tokyo'")
        yield connection


@pytest.fixture
def attached(database: Database, tmp_path: Path) -> Database:
    """Its catalog `lake` and schema `db` are in use, so that the table `t` lies at `path`."""
    attach(database, tmp_path)
    return database


@pytest.fixture
def ours() -> Ours:
    return Ours()


@pytest.fixture
def path(tmp_path: Path) -> Path:
    """Where a test's table goes."""
    return tmp_path / "db.db" / "t"


@pytest.fixture
def sqlite(tmp_path: Path) -> dict[str, str]:
    """The options of a JDBC catalog."""
    uri = f"jdbc:sqlite:{tmp_path}/catalog.sqlite"
    return {"metastore": "jdbc", "uri": uri, "warehouse": str(tmp_path)}


@pytest.fixture
def rest(tmp_path: Path) -> Iterator[Rest]:
    with Rest(MockCatalog(str(tmp_path))) as server:
        yield server


@pytest.fixture(scope="session")
def apache_rest(tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, str]]:
    """The options of a catalog on Apache's test server."""
    with apache.serving(TOOLS / "rest-server", tmp_path_factory.mktemp("apache")) as options:
        yield options


@pytest.fixture
def address() -> str:
    """Of a real S3 server."""
    return os.environ.get("PAIMON_TEST_S3") or pytest.skip("S3 NOT TESTED: use `make test`")


@pytest.fixture
def proxy(address: str) -> Iterator[Server]:
    """Stands before that server, records requests and injects faults."""
    with proxy_to(address) as server:
        yield server


@pytest.fixture
def lake(proxy: Server) -> Lake:
    return Lake(s3_options(proxy.url))
