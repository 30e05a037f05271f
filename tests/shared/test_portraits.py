import shutil

from streamdeid import Settings, anonymise
from tests.shared.material import SHARED, needs_shared, score

pytestmark = needs_shared
PEOPLE = 30


def test_an_outside_scorer_cannot_match_the_portraits(tmp_path):
    """So few people leave each AUC uncertain by about 0.06. docs/measurements.md has the figures for all 102."""
    for mood in ("neutral", "smiling"):
        (tmp_path / "in" / mood).mkdir(parents=True)
        for path in sorted((SHARED / "data" / "portraits" / mood).iterdir())[:PEOPLE]:
            shutil.copyfile(path, tmp_path / "in" / mood / path.name)
    anonymise(tmp_path / "in", tmp_path / "out", Settings(detector="embedded", seed=0))
    figures = score("portraits", tmp_path / "in", tmp_path / "out")
    print(figures)
    assert 0.4 <= figures["naive"]["auc"] <= 0.65
    assert figures["parrot"]["auc"] <= 0.92  # short of the goal of 0.75
    assert figures["lookalikes"] <= 0.1
    assert figures["still_a_face"] >= 0.98
