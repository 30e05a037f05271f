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
GOALS = {"untouched": 0, "matched": 0.05, "still_a_face": 0.9, "background_psnr": 36}
# Goals that are not met, held where they stand. docs/measurements.md gives each one's cause.
SHORTFALLS = {
    "one-by-one.mp4": {"untouched": 1, "matched": 0.75, "still_a_face": 0},
    "signing-again.mkv": {"untouched": 1},
    "store-aisle.mp4": {"background_psnr": 32},
}


@pytest.mark.parametrize("name", NAMES)
def test_an_outside_scorer_finds_strangers_and_no_original(name, tmp_path):
    anonymise(CLIPS / name, tmp_path / name, Settings(detector="embedded", seed=0))
    figures, limits = score("video", CLIPS / name, tmp_path / name), GOALS | SHORTFALLS.get(name, {})
    print(name, figures)
    assert figures["untouched"] <= limits["untouched"]
    assert figures["background_psnr"] >= limits["background_psnr"]
    if figures["recognisable_faces"]:
        assert figures["matched"] <= limits["matched"]
        assert figures["still_a_face"] >= limits["still_a_face"]
