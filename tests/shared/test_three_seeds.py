"""The goals that one stranger cannot show."""

import json
import subprocess

import numpy as np
import pytest

from pipelines.training.data import SHARED, WORK
from streamdeid import Settings, anonymise
from tests.shared.goals import Bound, check, missed
from tests.shared.material import CLIPS, needs_shared, score

MEDIAPIPE = WORK / "mediapipe" / "bin" / "python"
pytestmark = [*needs_shared, pytest.mark.slow]
SEEDS = range(3)
MATCHED = {"matched": Bound(most=0.02)}
EXPRESSION = {"r": Bound(least=0.85), "gain": Bound(0.7, 1.3), "bias": Bound(-0.1, 0.1)}
GOALS = {
    **dict.fromkeys(("close-up.mp4", "corridor.mp4", "head-turns.mp4"), MATCHED),
    **dict.fromkeys(("signing-again.mkv", "signing-book.mkv", "signing-eat.mkv"), MATCHED),
    **dict.fromkeys(("worry", "raised_brows", "blink", "gaze", "smile"), EXPRESSION),
}
GUARDS = {
    "close-up.mp4": {"matched": Bound(most=0.07)},
    "head-turns.mp4": {"matched": Bound(most=0.04)},
    "worry": {"r": Bound(least=0.72), "gain": Bound(0.3, 1.3), "bias": Bound(-0.16, 0.1)},
    "gaze": {"gain": Bound(0.6, 1.3)},
    "smile": {"bias": Bound(-0.22, 0.1)},
}
# It falls on either side of its goal as processors round differently.
UNSTEADY = {"raised_brows": {"r": Bound(least=0.8)}}


def outputs(clip, once):
    def make(folder):
        paths = [folder / f"{seed}-{clip}" for seed in SEEDS]
        for seed, path in enumerate(paths):
            anonymise(CLIPS / clip, path, Settings(detector="embedded", seed=seed))
        return list(map(str, paths))

    return once(f"three of {clip}", make)


def expression(output):
    command = [MEDIAPIPE, SHARED / "tools" / "score_expression.py", CLIPS / "close-up.mp4", output]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


@pytest.fixture
def figures(case, once):
    """Of an expression, each figure is that of the seed that does worst."""
    if GOALS[case] is MATCHED:
        paths = outputs(case, once)
        shares = once(f"matched in {case}", lambda _: [score("video", CLIPS / case, path)["matched"] for path in paths])
        return {"matched": np.mean(shares)}
    if not MEDIAPIPE.exists():
        pytest.skip("it needs MediaPipe; see docs/development.md")
    paths = outputs("close-up.mp4", once)
    runs = once("expression", lambda _: list(map(expression, paths)))
    ideals = {"r": 1, "gain": 1, "bias": 0}
    return {
        name: max((run[case][name] for run in runs), key=lambda x: abs(x - ideal)) for name, ideal in ideals.items()
    }


@pytest.mark.parametrize("case", GOALS)
def test_strangers_keep_the_expression_and_not_the_identity(case, figures):
    check(figures, GOALS[case], GUARDS.get(case, {}) | UNSTEADY.get(case, {}))


@missed(GUARDS)
def test_a_missed_goal(case, figures, figure):
    assert GOALS[case][figure].holds(figures[figure])
