"""Tables of figures, in Markdown."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

# An integer is exact, and any other number is shown with three significant digits.
Cell = str | int | float


def figure(value: Cell) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int) or value == 0:
        return f"{value:,.0f}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


class Figures(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def markdown(self) -> str:
        def line(cells: Sequence[Cell]) -> str:
            return f"| {' | '.join(map(figure, cells))} |"

        rule = "|---" * len(self.header) + "|"
        return "\n".join([f"## {self.title}", "", line(self.header), rule, *map(line, self.rows)])


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
