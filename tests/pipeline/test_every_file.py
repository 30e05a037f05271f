"""A real face, stored in each awkward way, through the whole job. tests/media checks what else is kept."""

import numpy as np
import pytest
from PIL import Image

from streamdeid import Settings, anonymise
from streamdeid.media import open_source
from tests import faces
from tests.media.awkward import PICTURE_CASES, SECRET, VIDEO_CASES, write_video
from tests.media.viewing import difference

pytestmark = pytest.mark.usefixtures("models_loaded_once")
SETTINGS = Settings(detector="embedded", seed=0)


def shown(path):
    with open_source(path) as source:
        return [frame.rgb() for frame in source.frames()]


def check(source, boxes):
    report = anonymise(source, settings=SETTINGS)
    output = source.with_stem(source.stem + "_anonymised")
    before, after = shown(source), shown(output)
    assert report["frames"] == len(after) == len(boxes)
    assert report["faces_replaced"] == len(boxes)
    assert SECRET.encode() not in output.read_bytes()
    for original, result, box in zip(before, after, boxes, strict=True):
        assert not faces.is_untouched(original, result, box)
        assert difference(original[:, :24], result[:, :24]) < 6


@pytest.mark.parametrize("case", VIDEO_CASES)
def test_video(case, tmp_path):
    frames, boxes = zip(*(faces.scene(centre=(90 + 2 * index, 72)) for index in range(6)), strict=True)
    check(VIDEO_CASES[case](tmp_path, frames), boxes)


@pytest.mark.parametrize("case", PICTURE_CASES)
def test_picture(case, tmp_path):
    picture, box = faces.scene()
    check(PICTURE_CASES[case](tmp_path, picture), [box])


def test_a_picture_with_no_face_comes_out_the_same(tmp_path):
    Image.fromarray(faces.backdrop()).save(tmp_path / "wall.png")
    assert anonymise(tmp_path / "wall.png", settings=SETTINGS)["tracks"] == 0
    assert np.array_equal(Image.open(tmp_path / "wall_anonymised.png"), faces.backdrop())


def test_a_recording_that_is_cut_off_gives_its_frames_a_warning_and_a_mark(tmp_path):
    source = write_video(tmp_path / "cut.mkv", faces.talking_head(20), options={"bf": "0"})
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    report = anonymise(source, settings=SETTINGS)
    assert report["damaged"]
    assert 8 < report["frames"] == report["faces_replaced"] == len(shown(tmp_path / "cut_anonymised.mkv")) < 20
    assert f"{report['frames']} frames" in report["files"][0]["warnings"][0]
