"""Draws a job's times as an SVG: an operation a row, an engine a mark, on a logarithmic axis."""

import math
from html import escape

from .engines import ENGINES, OURS
from .report import show

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 250, 40, 70, 30
COLOURS = ["#0072b2", "#d55e00", "#cc79a7", "#009e73", "#e69f00"]
# Shapes differ too, for readers who cannot tell the colours apart.
SHAPES = [
    "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0",
    "M-4.5-4.5h9v9h-9z",
    "M0-6l6 10h-12z",
    "M0-6l6 6-6 6-6-6z",
    "M0 6l6-10h-12z",
]


def mark(engine, x, y):
    at = list(ENGINES).index(engine)
    return f'<path transform="translate({x:.1f} {y})" d="{SHAPES[at]}" fill="{COLOURS[at]}"/>'


def text(content, x, y, anchor="start", style=""):
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" {style}>{escape(content)}</text>'


def draw(title, by_engine):
    times = {}
    for engine, figures in by_engine.items():
        for name, figure in figures.items():
            if figure["unit"] == "s":
                times.setdefault(name, {})[engine] = figure
    powers = [math.log10(figure["value"]) for row in times.values() for figure in row.values()]
    low, high = math.floor(min(powers) - 0.5), math.ceil(max(powers))
    bottom = TOP + ROW * len(times)

    def x(power):
        return LEFT + (power - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(title, 16, 24, style='font-weight="bold"')]
    for at, engine in enumerate(by_engine):
        parts += [mark(engine, LEFT + 6 + 120 * at, 48), text(engine, LEFT + 18 + 120 * at, 52)]
    for power in range(low, high + 1):
        parts.append(f'<path d="M{x(power):.1f} {TOP}V{bottom}" stroke="#ccc"/>')
        parts.append(text(show({"value": 10.0**power, "unit": "s"}), x(power), bottom + 18, "middle"))
    for at, (name, row) in enumerate(times.items()):
        y = TOP + ROW * at + ROW // 2
        parts += [text(name, LEFT - 12, y + 4, "end"), f'<path d="M{LEFT} {y}H{WIDTH - RIGHT}" stroke="#eee"/>']
        parts += [mark(engine, x(math.log10(row[engine]["value"])), y) for engine in reversed(row)]
        if OURS in row:
            leftmost = min(math.log10(figure["value"]) for figure in row.values())
            parts.append(text(show(row[OURS]), x(leftmost) - 10, y + 4, "end", f'font-size="11" fill="{COLOURS[0]}"'))
    size = f'viewBox="0 0 {WIDTH} {bottom + 32}" font-family="sans-serif" font-size="13" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
