"""The chart of docs/performance.md."""

import math
from collections.abc import Mapping

from .report import figure

_LEFT, _DECADE, _ROW = 170, 200, 24
_TICKS = (1, 2, 5, 10, 20, 50, 100, 200)


def svg(speed_ups: Mapping[str, float]) -> str:
    """A bar for each workload."""

    def x(ratio: float) -> int:
        return _LEFT + round(_DECADE * math.log10(max(ratio, 1)))

    def text(x: int, y: int, anchor: str, content: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{content}</text>'

    width = x(max(_TICKS[-1], *speed_ups.values())) + 50
    bottom = _ROW * (len(speed_ups) + 1) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + _ROW}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(_LEFT, 20, "start", "Speed-up over the best peer (logarithmic scale)"),
    ]
    for tick in _TICKS:
        parts.append(f'<path d="M{x(tick)} 32V{bottom}" stroke="#ddd"/>')
        parts.append(text(x(tick), bottom + 16, "middle", str(tick)))
    for row, (workload, ratio) in enumerate(speed_ups.items(), 1):
        top = _ROW * row + 14
        parts.append(text(_LEFT - 8, top + 13, "end", workload))
        parts.append(f'<path d="M{_LEFT} {top}H{x(ratio)}v16H{_LEFT}z" fill="#2a6fb0"/>')
        parts.append(text(x(ratio) + 6, top + 13, "start", figure(ratio)))
    return "\n".join([*parts, "</svg>\n"])
