"""Rules that hold for every function in paimon.h."""

import os
import re
import subprocess
import sys
from pathlib import Path

from libpaimon.native import library_path

INCLUDE = Path(__file__).parents[3] / "include"
EXPORTS = (INCLUDE / "exports.txt").read_text().split()


def sweep(check: str, directory: Path) -> int:
    """Gives the number of calls."""
    variables = {"PAIMON_LIBRARY": str(library_path())}
    command = [sys.executable, "-m", "sweep", check]
    done = subprocess.run(
        command, cwd=directory, env=os.environ | variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    *faults, counts = done.stdout.splitlines()
    assert not faults, done.stdout
    functions, calls = map(int, counts.split())
    assert functions == len(EXPORTS)
    return calls


def test_every_function_answers_each_bad_argument_as_documented(tmp_path: Path) -> None:
    assert sweep("bad_arguments", tmp_path) > 5 * len(EXPORTS)


def test_every_function_uses_the_hosts_storage_and_can_be_cancelled_in_it(tmp_path: Path) -> None:
    assert sweep("cancellation", tmp_path) > len(EXPORTS)


def test_the_cpp_header_reaches_every_function() -> None:
    wrappers = "".join(file.read_text() for file in INCLUDE.rglob("*.hpp"))
    plain_enough = {
        "paimon_loaded_abi_version",
        "paimon_error_new",
        "paimon_release_version",
        "paimon_strings_count",
    }
    assert set(EXPORTS) - set(re.findall(r"paimon_\w+", wrappers)) - plain_enough == set()
