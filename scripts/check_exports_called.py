"""check_exports_called.py PROGRAM...

Runs the C and C++ tests, and fails unless they call every export with success: a fallible one
returns no error, and any other is given a handle. A preloaded library, generated from paimon.h,
stands before each export and notes such calls.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from c_header import Function, functions

INCLUDE = Path(__file__).resolve().parents[1] / "include"

PRELUDE = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <paimon/paimon.h>
#include <stdatomic.h>
#include <unistd.h>

static void note(atomic_flag *is_noted, const char *path) {
  if (!atomic_flag_test_and_set(is_noted)) close(creat(path, 0600));
}
"""


def stand_in(function: Function, notes: Path) -> str:
    name, parameters = function.name, function.parameters
    if function.result == "paimon_error *" and name != "paimon_error_new":
        succeeded = "!result"
    else:
        succeeded = parameters[0].name if parameters and "*" in parameters[0].type else "1"
    declared = ", ".join(f"{it.type} {it.name}" for it in parameters) or "void"
    returns = function.result != "void"
    return f"""
{function.result} {name}({declared}) {{
  static atomic_flag is_noted = ATOMIC_FLAG_INIT;
  __typeof__({name}) *real = dlsym(RTLD_NEXT, "{name}");
  {f"{function.result} result =" * returns} real({", ".join(it.name for it in parameters)});
  if ({succeeded}) note(&is_noted, "{notes / name}");
  return {"result" * returns};
}}
"""


def called_by(programs: list[str], exports: list[Function], scratch: Path) -> set[str]:
    notes, tracer = scratch / "called", scratch / "tracer.so"
    notes.mkdir()
    source = PRELUDE + "".join(stand_in(function, notes) for function in exports)
    compiler = ["cc", "-shared", "-fPIC", f"-I{INCLUDE}", "-xc", "-", "-ldl", "-o", str(tracer)]
    subprocess.run(compiler, input=source, text=True, check=True)
    traced = {**os.environ, "LD_PRELOAD": str(tracer)}
    for program in programs:
        command = [program, tempfile.mkdtemp(dir=scratch)]
        subprocess.run(command, env=traced, timeout=600, check=True)
    return {note.name for note in notes.iterdir()}


def main() -> None:
    exports = functions((INCLUDE / "paimon" / "paimon.h").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        called = called_by(sys.argv[1:], exports, Path(scratch))
    if missed := sorted(set((INCLUDE / "exports.txt").read_text().split()) - called):
        sys.exit("\n  ".join(["FAILED  no C or C++ test calls these with success:", *missed]))
    print(f"ok      all {len(called)} exports are called with success")


if __name__ == "__main__":
    main()
