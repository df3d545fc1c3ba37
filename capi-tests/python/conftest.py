"""The fixtures of the interop tests."""

import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

import pytest

from peers import Java, Ours, PaimonRust, PyPaimon

TOOLS = Path(os.environ.get("PAIMON_TOOLS") or Path(__file__).parents[2] / ".tools")


@pytest.fixture(scope="session")
def java(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Java]:
    if not (shutil.which("javac") and any((TOOLS / "java").glob("*.jar"))):
        reason = "JAVA INTEROP NOT TESTED: it needs a JDK (17 or later) and `make tools`"
        if os.environ.get("PAIMON_REQUIRE_TOOLS"):
            pytest.fail(reason)
        warnings.warn(reason, stacklevel=1)
        pytest.skip(reason)
    peer = Java(TOOLS / "java", tmp_path_factory.mktemp("java"))
    yield peer
    peer.close()


@pytest.fixture(scope="session")
def pypaimon() -> PyPaimon:
    return PyPaimon()


@pytest.fixture(scope="session")
def paimon_rust() -> PaimonRust:
    return PaimonRust()


@pytest.fixture
def ours() -> Ours:
    return Ours()


@pytest.fixture
def path(tmp_path: Path) -> Path:
    """Where a test's table goes."""
    return tmp_path / "db.db" / "t"
