"""The settings of a run, and what every part asks of them: inputs, timings and programs."""

import contextlib
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .data.dataset import Builder, Dataset, scaled
from .measure import Timer, Timings, take_turns
from .processes import isolated
from .report import progress

Name = TypeVar("Name")

# Raise this whenever the generated data changes.
_GENERATION = 1
# Work that takes less is repeated within a run.
_RUN_SECONDS = 0.3


@dataclass(frozen=True)
class Bench:
    directory: Path
    scale: float
    runs: int
    programs: Path | None
    extension: Path | None

    def count(self, at_full_scale: int, least: int = 1000) -> int:
        return scaled(at_full_scale, self.scale, least)

    def input(self, name: str, builder: Builder) -> Dataset:
        """Builds it on first use, in a process that takes the memory with it."""
        folder = self.directory / f"inputs-{_GENERATION}-scale-{self.scale:g}" / name
        data = Dataset(folder, self.scale)
        if not data.is_built():
            progress(f"building {name}")
            isolated(data.build, builder)
        return data

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """Lies beside the inputs, so that tables can be cloned by hard links."""
        self.directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.directory) as folder:
            yield Path(folder)

    def time(self, timers: Mapping[Name, Timer], warm_up: bool = True) -> dict[Name, Timings]:
        if warm_up:
            for timer in timers.values():
                timer()
        return take_turns(timers, self.runs, _RUN_SECONDS * self.scale)

    def program(self, name: str, *arguments: object) -> dict[str, list[float]]:
        """Runs one of benchmarks/native, which prints lines of a name and numbers."""
        if self.programs is None:
            raise FileNotFoundError(f"{name} is a C++ program: use `make bench`, or --programs")
        command = [str(self.programs.resolve() / name), *map(str, arguments)]
        output = subprocess.check_output(command, text=True)
        lines = (line.split("\t") for line in output.splitlines())
        return {label: list(map(float, numbers)) for label, *numbers in lines}


def medians(runs: list[dict[str, list[float]]]) -> dict[str, list[float]]:
    """Of each number that several runs of a program printed."""
    return {
        label: list(map(statistics.median, zip(*(run[label] for run in runs), strict=True)))
        for label in runs[0]
    }
