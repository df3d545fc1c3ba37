"""Prints the table of docs/performance.md and draws its chart, from runs of the peer benchmark."""

import argparse
import json
import math
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

_LEFT, _DECADE, _ROW = 170, 200, 24
_TICKS = (1, 2, 5, 10, 20, 50, 100, 200)


class Result(NamedTuple):
    workload: str
    seconds: float
    peer_seconds: float
    speed_ups: list[float]
    mib: float
    peer_mib: float


def _result(workload: str, runs: list[list[dict[str, Any]]]) -> Result:
    def best(contenders: list[dict[str, Any]], role: str) -> dict[str, Any]:
        timed = (each for each in contenders if each["role"] == role and each["status"] == "ok")
        return min(timed, key=lambda each: each["seconds"])

    ours, peers = ([best(run, role) for run in runs] for role in ("product", "peer"))
    return Result(
        workload,
        median(run["seconds"] for run in ours),
        median(run["seconds"] for run in peers),
        sorted(run["speed_up"] for run in ours),
        median(run["peak_bytes"] for run in ours) / 2**20,
        median(run["peak_bytes"] for run in peers) / 2**20,
    )


def _figure(value: float) -> str:
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def _table_row(result: Result) -> str:
    ratios = result.speed_ups
    cells = [
        f"`{result.workload}`",
        f"**{_figure(median(ratios))}** ({_figure(ratios[0])} to {_figure(ratios[-1])})",
        f"{_figure(result.seconds)} / {_figure(result.peer_seconds)}",
        f"{result.mib:.0f} / {result.peer_mib:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def _chart(results: list[Result]) -> str:
    def x(ratio: float) -> int:
        return _LEFT + round(_DECADE * math.log10(max(ratio, 1)))

    def text(x: int, y: int, anchor: str, content: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{content}</text>'

    width, bottom = x(_TICKS[-1]) + 50, _ROW * (len(results) + 1) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + _ROW}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(_LEFT, 20, "start", "Speed-up over the best peer (logarithmic scale)"),
    ]
    for tick in _TICKS:
        parts.append(f'<path d="M{x(tick)} 32V{bottom}" stroke="#ddd"/>')
        parts.append(text(x(tick), bottom + 16, "middle", str(tick)))
    for row, result in enumerate(results, 1):
        ratio, top = median(result.speed_ups), _ROW * row + 14
        parts.append(text(_LEFT - 8, top + 13, "end", result.workload))
        parts.append(f'<path d="M{_LEFT} {top}H{x(ratio)}v16H{_LEFT}z" fill="#2a6fb0"/>')
        parts.append(text(x(ratio) + 6, top + 13, "start", _figure(ratio)))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    parser.add_argument("runs", type=Path, nargs="+", help="the --json file of each run")
    arguments = parser.parse_args()
    runs = [json.loads(file.read_text())["workloads"] for file in arguments.runs]
    results = [_result(name, [run[name] for run in runs]) for name in runs[0]]
    print("\n".join(map(_table_row, results)))
    arguments.chart.write_text(_chart(results))


if __name__ == "__main__":
    main()
