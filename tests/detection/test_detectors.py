import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamdeid import StreamdeidError
from streamdeid.detection import detector as base
from streamdeid.detection.choose import open_detector
from streamdeid.detection.embedded import EMBEDDED_FILE
from streamdeid.detection.yunet import YUNET_FILE
from tests import faces
from tests.shared.material import SHARED, needs_shared

YUNETS = [pytest.param(str(SHARED / "models" / name), marks=needs_shared) for name in (YUNET_FILE.name, "yunet.onnx")]


@pytest.fixture(scope="module", params=["embedded", *YUNETS])
def any_detector(request):
    return open_detector(request.param, offline=True)


def test_the_portrait_has_one_face(any_detector):
    (face,) = any_detector.detect(faces.portrait()[:300], any_detector.sure_score * 1.2)
    assert base.overlaps(face.box_px, faces.PORTRAIT_FACE[None])[0] > 0.7
    assert abs(np.degrees(face.roll)) < 15


@pytest.mark.parametrize("size", [(192, 144), (1, 1), (700, 3), (33, 65)])
def test_no_face_is_an_empty_list(any_detector, size):
    assert any_detector.detect(faces.backdrop(*size), any_detector.sure_score) == []


def test_threads_can_share_a_detector(any_detector):
    pictures = [faces.scene(size=(160 + 32 * (index % 4), 144))[0] for index in range(16)]

    def boxes(picture):
        return [face.box_px.tolist() for face in any_detector.detect(picture, any_detector.sure_score)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(boxes, pictures)) == [boxes(picture) for picture in pictures]


@pytest.mark.parametrize("degrees", [-45, -20, 20, 45])
def test_the_embedded_detector_tells_the_roll_of_a_tilted_head(detector, degrees):
    face = detector.detect(faces.scene(degrees=degrees)[0], detector.sure_score)[0]
    assert np.degrees(face.roll) == pytest.approx(-degrees, abs=18)


def test_a_detector_file_is_told_by_its_outputs(tmp_path):
    copied = open_detector(str(shutil.copy(EMBEDDED_FILE, tmp_path / "mine.ONNX")), offline=True)
    assert copied.name == "mine.ONNX"
    assert len(copied.detect(faces.scene()[0], copied.sure_score)) == 1


@pytest.mark.parametrize(("name", "cause"), [("no.onnx", "no such"), ("text.onnx", "not a YuNet"), ("x", "should be")])
def test_a_bad_choice_is_named(tmp_path, name, cause):
    (tmp_path / "text.onnx").write_text("hello")
    with pytest.raises(StreamdeidError, match=cause):
        open_detector(str(tmp_path / name), offline=True)


class Given(base.Detector):
    name, sure_score, smallest_when_shrunk_px = "given", 0.5, 0

    def __init__(self, rows):
        self.rows = np.array(rows, float)

    def candidates(self, rgb, least_score):
        return self.rows


def test_a_piece_of_a_face_is_merged_but_a_face_at_its_corner_is_kept():
    whole, eye, neighbour = [0, 0, 200, 200, 0, 0.9], [40, 50, 90, 100, 0, 0.6], [165, 165, 200, 200, 0, 0.5]
    found = Given([eye, whole, neighbour]).detect(faces.backdrop(64, 64), 0.1)
    assert [face.score for face in found] == [0.9, 0.5]


def test_too_many_faces_are_refused():
    rows = [[10 * i, 0, 10 * i + 9, 9, 0, 0.9] for i in range(base.MAX_FACES + 1)]
    with pytest.raises(StreamdeidError, match="more than 2000 faces"):
        Given(rows).detect(faces.backdrop(64, 64), 0.1)
