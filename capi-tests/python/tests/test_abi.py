"""Rules that hold for every function in paimon.h."""

import re
import subprocess
import sys
from pathlib import Path

from libpaimon.native import library_path

INCLUDE = Path(__file__).parents[3] / "include"
EXPORTS = (INCLUDE / "exports.txt").read_text().split()

CALL_WITH_NULLS = """import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
for name in sys.argv[2:]:
    function = library[name]
    function.restype = ctypes.c_void_p
    result = function(*[ctypes.c_void_p()] * 12)
    print(name, flush=True)
    if name in FALLIBLE:
        assert library.paimon_error_code(ctypes.c_void_p(result)) == 1, name
"""


def test_every_function_survives_null_arguments() -> None:
    header = (INCLUDE / "paimon" / "paimon.h").read_text()
    fallible = set(re.findall(r"^paimon_error \*(\w+)\(", header, re.MULTILINE))
    script = f"FALLIBLE = {fallible - {'paimon_error_new'}}\n{CALL_WITH_NULLS}"
    done = subprocess.run(
        [sys.executable, "-c", script, library_path(), *EXPORTS], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout[-200:]
    assert len(done.stdout.splitlines()) == len(EXPORTS)


def test_the_cpp_header_reaches_every_function() -> None:
    wrappers = "".join(file.read_text() for file in INCLUDE.rglob("*.hpp"))
    plain_enough = {
        "paimon_loaded_abi_version",
        "paimon_error_new",
        "paimon_release_version",
        "paimon_strings_count",
    }
    assert set(EXPORTS) - set(re.findall(r"paimon_\w+", wrappers)) - plain_enough == set()
