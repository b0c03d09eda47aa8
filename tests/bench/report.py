"""Figures and targets as Markdown tables."""

import math
import statistics
from dataclasses import dataclass

from .databases import DATABASES
from .engines import ENGINES, OURS, Release

ABSENT = "-"


class Results:
    """The figures of one suite, by job, engine and name."""

    def __init__(self, jobs, scale):
        self.jobs, self.scale = jobs, scale

    def figure(self, job, name, engine=OURS):
        return self.jobs.get(job, {}).get(engine, {}).get(name)

    def best(self, job, name, engines):
        """Return the engine with the lowest figure, or None."""
        measured = [engine for engine in engines if self.figure(job, name, engine)]
        return min(measured, key=lambda engine: self.figure(job, name, engine)["value"], default=None)

    def table(self, job):
        """Lay out a job's figures with the engines side by side."""
        by_engine = self.jobs.get(job, {})
        engines = [engine for engine in ENGINES | DATABASES if engine in by_engine]
        names = dict.fromkeys(name for engine in engines for name in by_engine[engine])
        body = [[name, *(show(self.figure(job, name, engine)) for engine in engines)] for name in names]
        return markdown([job, *engines], body)

    def against_release(self):
        """Yield a table for each job that both today's code and the release ran. A ratio over 1 is a loss."""
        for job, by_engine in self.jobs.items():
            if OURS in by_engine and Release.name in by_engine:
                body = [[name, *compare(ours, by_engine[Release.name][name])] for name, ours in by_engine[OURS].items()]
                yield markdown([f"{job}, against the release", OURS, Release.name, "Ratio", "In each round"], body)


def over_rounds(rounds):
    """Merge an engine's figures of each round into their medians."""
    merged = {}
    for name, figure in rounds[0].items():
        values = [figures[name]["value"] for figures in rounds]
        runs = sum(figures[name]["runs"] for figures in rounds)
        merged[name] = figure | {"value": statistics.median(values), "runs": runs, "rounds": values}
    return merged


def compare(ours, theirs):
    each = (f"{a / b:.2f}" for a, b in zip(ours.get("rounds", []), theirs.get("rounds", []), strict=False))
    return [show(ours), show(theirs), f"{ours['value'] / theirs['value']:.2f}x", " ".join(each)]


@dataclass(frozen=True)
class Target:
    """Our figure must be `at_least` times smaller than another, or `at_most` times as large."""

    label: str
    ours: dict | None
    other: dict | None
    against: str
    at_least: float | None = None
    at_most: float | None = None

    def row(self):
        goal = f"{self.at_least:g}x faster" if self.at_least else f"at most {self.at_most:g}x"
        ratio, verdict = ABSENT, "not measured"
        if self.ours and self.other:
            ours, other = self.ours["value"], self.other["value"]
            share = ours / other if other else math.inf if ours else 0
            ratio = f"{1 / share:.2f}x faster" if self.at_least else f"{share:.2f}x"
            verdict = "holds" if share <= (self.at_most or 1 / self.at_least) else "MISSES"
        return [self.label, show(self.ours), show(self.other), self.against, goal, ratio, verdict]


def targets(title, rows):
    return markdown([title, OURS, "Against", "Which is", "Target", "Measured", ""], [target.row() for target in rows])


def show(figure):
    if not figure:
        return ABSENT
    value, unit = figure["value"], figure["unit"]
    if unit == "s" and value < 1:
        value, unit = value * 1e3, "ms"
    elif unit == "bytes":
        value, unit = value / 1e6, "MB"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def markdown(header, body):
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells):
        return "| " + " | ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]) + " |"

    return "\n".join(map(line, [header, rule, *body]))
