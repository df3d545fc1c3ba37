"""Times a task: the contenders take turns, each in a process of its own."""

import contextlib
import gc
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .bench import Bench
from .contenders.floors import Floor, Polars, PyArrow
from .contenders.implementation import Implementation
from .contenders.ours import Ours
from .data.dataset import Dataset
from .measure import PeakMemory, Timings, seconds_of, timer
from .processes import Child, isolated
from .report import progress
from .tasks import Task

OURS = "libpaimon"
# In each group, the one that is usually faster comes first and sets the other's time limit.
PEERS = ("paimon-rust", "pypaimon")
FLOORS = ("polars", "pyarrow")

# One whose warm-up takes this many times as long as a rival's, plus the slack, is stopped.
_OUTPACED_FACTOR, _OUTPACED_SLACK_SECONDS = 2, 2


# A process loads no peer but its own.
def _paimon_rust() -> Implementation:
    from .contenders.peer_paimon_rust import PaimonRust

    return PaimonRust()


def _pypaimon() -> Implementation:
    from .contenders.peer_pypaimon import PyPaimon

    return PyPaimon()


_CONTENDERS: dict[str, Callable[[], Implementation | Floor]] = {
    OURS: Ours,
    "paimon-rust": _paimon_rust,
    "pypaimon": _pypaimon,
    "polars": Polars,
    "pyarrow": PyArrow,
}


class Result(NamedTuple):
    """Of a contender whose answers were right."""

    name: str
    timings: Timings
    peak_mebibytes: int


class _Worker:
    """Lives in a contender's process. Memory counts from when code and input are loaded."""

    def __init__(self, name: str, task: type[Task], data: Dataset, scratch: Path) -> None:
        self._contender = _CONTENDERS[name]()
        self._task = task(data)
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        gc.freeze()  # Collections need not walk through the modules.
        self._memory = PeakMemory()

    def turn(self) -> float:
        shutil.rmtree(self._folder)
        self._folder = Path(tempfile.mkdtemp(dir=self._folder.parent))
        if isinstance(self._contender, Floor):
            timed = timer(self._task.run_floor, self._contender, self._folder)
        else:
            self._table = self._task.prepare(self._contender, self._folder)
            timed = timer(self._task.run, self._contender, self._table)
        gc.collect()
        return timed() + self._task.seconds_left

    def finish(self) -> tuple[int, Path | None]:
        """Gives the peak, and the table that is left to verify if it wrote one."""
        peak = self._memory.mebibytes()
        if isinstance(self._contender, Floor):
            return peak, None
        if self._task.writes:
            return peak, self._table
        self._task.verify(self._contender, self._table)
        return peak, None


def race(
    bench: Bench, task: type[Task], data: Dataset, groups: Sequence[Sequence[str]]
) -> list[Result]:
    """The result of the fastest in each group of rivals."""
    with bench.scratch() as scratch, contextlib.ExitStack() as stack:
        children: dict[str, Child] = {}
        for group in groups:
            limit = None
            for name in group:
                child = stack.enter_context(Child(partial(_Worker, name, task, data, scratch)))
                try:
                    seconds = seconds_of(partial(child.call, "turn", limit))
                except TimeoutError:
                    progress(f"  {name} is far behind, and stops")
                    continue
                children[name] = child
                limit = _OUTPACED_FACTOR * seconds + _OUTPACED_SLACK_SECONDS

        timers = {name: partial(child.call, "turn") for name, child in children.items()}
        timings = bench.time(timers, warm_up=False)
        results = {}
        for name, child in children.items():
            peak, written = child.call("finish")
            child.close()
            if written:
                isolated(_verify_written, task, data, written)
            results[name] = Result(name, timings[name], peak)

    finishers = ([results[name] for name in group if name in results] for group in groups)
    return [min(rivals, key=lambda it: it.timings.seconds) for rivals in finishers]


def _verify_written(task: type[Task], data: Dataset, table: Path) -> None:
    task(data).verify(_paimon_rust(), table)
