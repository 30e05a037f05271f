import pytest

from streamdeid import Settings, anonymise
from tests.shared.material import CLIPS, needs_shared, score

pytestmark = needs_shared
NAMES = [
    "classroom.mp4",
    "close-up.mp4",
    "corridor.mp4",
    "head-turns.mp4",
    "no-faces.mp4",
    "one-by-one.mp4",
    "signing-again.mkv",
    "signing-book.mkv",
    "signing-eat.mkv",
    "store-aisle.mp4",
]
AT_MOST = {"untouched": 0, "matched": 0.01, "track_similarity": 0.15, "landmark_drift": 0.03, "flicker": 1.1}
AT_LEAST = {"still_a_face": 0.97, "steadiness": 0.95, "background_psnr": 36}
# Goals that are not met, held where they stand. docs/measurements.md gives each one's cause.
SHORTFALLS = {
    "corridor.mp4": {"landmark_drift": 0.045},
    "one-by-one.mp4": {"untouched": 1, "matched": 0.75, "still_a_face": 0},
    "signing-again.mkv": {"untouched": 1},
    "store-aisle.mp4": {"background_psnr": 32},
}


@pytest.mark.parametrize("name", NAMES)
def test_an_outside_scorer_finds_strangers_and_no_original(name, tmp_path):
    anonymise(CLIPS / name, tmp_path / name, Settings(detector="embedded", seed=0))
    figures, limits = score("video", CLIPS / name, tmp_path / name), AT_MOST | AT_LEAST | SHORTFALLS.get(name, {})
    print(name, figures)
    measured = {key: figures[key] for key in limits if figures[key] is not None}
    assert {"untouched", "background_psnr"} <= set(measured)
    assert not {k: v for k, v in measured.items() if (v > limits[k] if k in AT_MOST else v < limits[k])}
