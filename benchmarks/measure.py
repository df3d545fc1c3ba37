"""How time and memory are measured, and how a result is checked."""

import re
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

Name = TypeVar("Name")

# Does some work once, and gives the seconds that count.
Timer = Callable[[], float]

MIB = 1 << 20
_MOST_TIMINGS_IN_A_RUN = 5


class WrongResultError(Exception):
    pass


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise WrongResultError(f"{what}: got {actual}, expected {expected}")


def expect_at_most(what: str, actual: float, most: float) -> None:
    if actual > most:
        raise WrongResultError(f"{what}: got {actual}, expected at most {most}")


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timer(work: Callable[..., object], *arguments: object) -> Timer:
    return lambda: seconds_of(lambda: work(*arguments))


class Timings(NamedTuple):
    """The seconds of each run. Those of contenders that took turns are paired by position."""

    runs: list[float]

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)

    def ratios(self, other: "Timings") -> list[float]:
        return [own / theirs for own, theirs in zip(self.runs, other.runs, strict=True)]

    def over(self, other: "Timings") -> float:
        return statistics.median(self.ratios(other))


def take_turns(timers: Mapping[Name, Timer], runs: int, run_seconds: float) -> dict[Name, Timings]:
    """Taking turns lets a busy moment slow all alike. Short work is repeated within a run."""

    def run(timer: Timer) -> float:
        seconds = [timer()]
        while sum(seconds) < run_seconds and len(seconds) < _MOST_TIMINGS_IN_A_RUN:
            seconds.append(timer())
        return statistics.median(seconds)

    timings = {name: Timings([]) for name in timers}
    order = list(timers)
    for _ in range(runs):
        # A timing is affected by the one before it.
        order.reverse()
        for name in order:
            timings[name].runs.append(run(timers[name]))
    return timings


class PeakMemory:
    """How far the process's resident set has grown, at most, since this was made. Linux only."""

    def __init__(self) -> None:
        Path("/proc/self/clear_refs").write_text("5")  # Resets VmHWM.
        self._resting = _status_kibibytes("VmRSS")

    def mebibytes(self) -> int:
        return round((_status_kibibytes("VmHWM") - self._resting) / 1024)


def _status_kibibytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())[0])
