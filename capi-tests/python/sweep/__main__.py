"""`python -m sweep CHECK [FUNCTION...]`, in an empty directory, prints each fault on a line.

The last line counts the functions and the calls.
"""

import mmap
import os
import signal
import sys
import traceback

from . import checks, world
from .header import EXPORTS, Function


def check_in_child(check: str, export: Function) -> int:
    """So that a crash or a hang is one more fault. Gives the number of calls."""
    progress = mmap.mmap(-1, 1 << 16)

    def announce(label: str) -> None:
        progress.write(f"{label}\n".encode())

    if (child := os.fork()) == 0:
        signal.alarm(120)
        try:
            for fault in getattr(checks, check)(export, announce):
                print(f"paimon_{export.name}: {fault}", flush=True)
        except BaseException:
            print(f"paimon_{export.name}: {traceback.format_exc(-2)}", flush=True)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    calls = progress.read().rstrip(b"\0").decode().splitlines()
    if status:
        print(f"paimon_{export.name}: {calls[-1:]}: the process ends with {status}", flush=True)
    return len(calls)


def main(check: str, *names: str) -> None:
    world.prepare()
    counts = [check_in_child(check, EXPORTS[name]) for name in names or EXPORTS]
    print(len(counts), sum(counts))


main(*sys.argv[1:])
