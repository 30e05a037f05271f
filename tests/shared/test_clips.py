import pytest

from streamdeid import Settings, anonymise
from tests.shared.goals import Bound, check, missed
from tests.shared.material import CLIPS, needs_shared, score

pytestmark = needs_shared
GOALS = {
    "untouched": Bound(most=0),
    "matched": Bound(most=0.05),  # of one seed. test_three_seeds.py holds the goal for the mean
    "track_similarity": Bound(most=0.15),
    "landmark_drift": Bound(most=0.03),
    "flicker": Bound(most=1.1),
    "still_a_face": Bound(least=0.97),
    "steadiness": Bound(least=0.95),
    "background_psnr": Bound(least=36),
}
SMALL_FACES = ["untouched", "background_psnr"]  # the other figures need faces of 40 px
# The figures that the scorer must give for each clip. Any others that it gives are held to their goals too.
FIGURES = {
    "classroom.mp4": SMALL_FACES,
    "close-up.mp4": GOALS,
    "corridor.mp4": GOALS,
    "head-turns.mp4": GOALS,
    "no-faces.mp4": ["background_psnr"],
    "one-by-one.mp4": [*SMALL_FACES, "matched", "still_a_face"],
    "signing-again.mkv": GOALS,
    "signing-book.mkv": GOALS,
    "signing-eat.mkv": GOALS,
    "store-aisle.mp4": SMALL_FACES,
}
GUARDS = {
    "close-up.mp4": {"track_similarity": Bound(most=0.22)},
    "corridor.mp4": {"landmark_drift": Bound(most=0.045)},
    "one-by-one.mp4": {"untouched": Bound(most=2), "matched": Bound(most=0.85), "still_a_face": None},
    "signing-again.mkv": {"untouched": Bound(most=1)},
    "store-aisle.mp4": {"background_psnr": Bound(least=32)},
}
# These stand near their bounds, or rest on a few faces, and so fall on either side as processors round differently.
UNSTEADY = {
    "close-up.mp4": {"matched": Bound(most=0.12)},
    "corridor.mp4": {"flicker": Bound(most=1.13), "track_similarity": Bound(most=0.18)},
    "one-by-one.mp4": {"landmark_drift": None},
}


@pytest.fixture
def figures(case, once):
    def measure(folder):
        anonymise(CLIPS / case, folder / case, Settings(detector="embedded", seed=0))
        return score("video", CLIPS / case, folder / case)

    return once(case, measure)


@pytest.mark.parametrize("case", FIGURES)
def test_an_outside_scorer_finds_strangers_and_no_original(case, figures):
    goals = {name: goal for name, goal in GOALS.items() if figures[name] is not None}
    assert set(FIGURES[case]) <= set(goals)
    assert figures["faces"] or "untouched" not in FIGURES[case]
    check(figures, goals, GUARDS.get(case, {}) | UNSTEADY.get(case, {}))


@missed(GUARDS)
def test_a_missed_goal(figures, figure):
    assert GOALS[figure].holds(figures[figure])
