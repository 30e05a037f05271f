"""A missed goal is a strict expected failure, and a guard holds its figure where it stands."""

import json
import math
from typing import NamedTuple

import pytest
from filelock import FileLock


class Bound(NamedTuple):
    least: float = -math.inf
    most: float = math.inf

    def holds(self, value):
        return self.least <= value <= self.most


def check(figures, goals, guards):
    """Every goal but the missed ones, which have a guard instead. None is for a figure that can get no worse."""
    bounds = {name: bound for name, bound in (goals | guards).items() if bound}
    broken = {name: (figures[name], bound) for name, bound in bounds.items() if not bound.holds(figures[name])}
    assert not broken, broken


def missed(guards_by_case, slow=()):
    """Runs a test for each `case` and `figure` that has a guard. Reaching the goal fails it: then drop the guard."""
    fails = pytest.mark.xfail(strict=True, raises=AssertionError, reason="missed; see docs/measurements.md")
    pairs = [
        pytest.param(case, figure, marks=[fails, pytest.mark.slow] if case in slow else fails)
        for case, guards in guards_by_case.items()
        for figure in guards
    ]
    return pytest.mark.parametrize(("case", "figure"), pairs)


def measured_once(folder, name, measure):
    """`measure` gets an empty folder. Its figures are kept for every test process of this run."""
    result = folder / f"{name}.json"
    with FileLock(folder / f"{name}.lock"):
        if not result.exists():
            (scratch := folder / name).mkdir()
            result.write_text(json.dumps(measure(scratch)))
    print(name, figures := json.loads(result.read_text()))
    return figures
