"""Runs benchmarks, and prints their figures as Markdown. Progress goes to standard error."""

import argparse
import fnmatch
import math
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from . import ROOT
from .bench import Bench
from .parts import PARTS
from .report import progress
from .threads import CORES


def select(patterns: Sequence[str]) -> dict[str, list[str]]:
    """The cases to run of each chosen part. A part's name stands for those that are not slow."""
    usual = {name: part.usual_cases() for name, part in PARTS.items()}
    every_case = [case for part in PARTS.values() for case in part.cases]
    chosen = [] if patterns else [case for cases in usual.values() for case in cases]
    for pattern in patterns:
        matches = usual.get(pattern) or fnmatch.filter(every_case, pattern)
        if not matches:
            raise ValueError(f"no part or case matches '{pattern}'")
        chosen += matches
    selection = {name: [it for it in part.cases if it in chosen] for name, part in PARTS.items()}
    return {name: cases for name, cases in selection.items() if cases}


def _parser() -> argparse.ArgumentParser:
    listing = (
        f"  {name}: {' '.join(part.cases)}" if part.cases[1:] else f"  {name}"
        for name, part in PARTS.items()
    )
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["parts, and their cases:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", help="parts, cases or globs of cases, between spaces or commas")
    add("--runs", type=int, default=3, help="of which the median is shown (default 3)")
    add("--scale", type=float, default=1, help="of the inputs (default 1)")
    add("--directory", type=Path, default=ROOT / "build/bench", help="for inputs and the chart")
    add("--programs", type=Path, help="the folder of the programs built from benchmarks/native")
    add("--extension", type=Path, help="DuckDB's extension")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    if given.runs < 1 or not 0 < given.scale < math.inf:
        parser.error("--runs and --scale must be above zero")
    try:
        selection = select(" ".join(given.names).lower().replace(",", " ").split())
    except ValueError as error:
        parser.error(f"{error}; --help lists them")
    directory = given.directory.resolve()
    bench = Bench(directory, given.scale, given.runs, given.programs, given.extension)

    print(f"Scale: {bench.scale:g}. Runs: {bench.runs}. Cores: {CORES}.", flush=True)
    failed = []
    for name, cases in selection.items():
        start = time.monotonic()
        try:
            for figures in PARTS[name].run(bench, cases):
                print(f"\n{figures.markdown()}", flush=True)
        except Exception:
            # The other parts' figures are still of use.
            traceback.print_exc()
            failed.append(name)
        progress(f"{name} took {time.monotonic() - start:.0f} s")
    if failed:
        progress(f"FAILED: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
