"""Loading and unloading the library at run time."""

import subprocess
import sys
from pathlib import Path

from peers import Ours

HOST = """
import _ctypes, os, sys, threading, time
from libpaimon import Runtime, Scan, Table, native
threads = lambda: len(os.listdir("/proc/self/task"))

def use(counted, unloaded):
    counted.append(Scan(Table.open(Runtime({"threads": "2"}), sys.argv[1])).next_plan().row_count())
    used.set()
    # Its thread-local destructors run after the library is closed.
    unloaded.wait()

before, counted = threads(), []
for _ in range(20):
    handle = native._library()._handle
    used, unloaded = threading.Event(), threading.Event()
    user = threading.Thread(target=use, args=(counted, unloaded))
    user.start()
    assert used.wait(60)
    native._function.cache_clear()
    native._library.cache_clear()
    _ctypes.dlclose(handle)
    unloaded.set()
    user.join()
assert counted == [3] * 20
# A joined thread takes a moment to leave the list.
while threads() > before:
    time.sleep(0.01)
"""


def test_repeated_loading_neither_crashes_nor_leaves_threads(ours: Ours, path: Path) -> None:
    ours.create(path, {"k": "INT"})
    for key in range(3):
        ours.write(path, [(key,)])
    command = [sys.executable, "-c", HOST, str(path)]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True, timeout=120)
