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


@pytest.mark.parametrize("name", NAMES)
def test_an_outside_scorer_finds_strangers_and_no_original(name, tmp_path):
    anonymise(CLIPS / name, tmp_path / name, Settings(detector="embedded", seed=0))
    figures = score("video", CLIPS / name, tmp_path / name)
    assert figures["untouched"] == 0
    assert figures["background_psnr"] >= 36
    if figures["recognisable_faces"]:
        assert figures["matched"] <= 0.05
        assert figures["still_a_face"] >= 0.9
