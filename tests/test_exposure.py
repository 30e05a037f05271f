"""The check that the coverage tests and the soak rest on, on pictures whose answer is known."""

import cv2
import numpy as np
import pytest

from streamdeid import Anonymiser, Settings
from tests import faces
from tests.faces import is_untouched

SUBJECTS = {
    "large": lambda: faces.scene((128, 128), 160, size=(256, 256)),
    "medium": faces.scene,
    "filmed": lambda: (faces.talking_head(1)[0], np.array([65, 45, 110, 95])),
}


def moved(picture, box, right=0.0, down=0.0, scale=1.0, degrees=0.0):
    matrix = cv2.getRotationMatrix2D(np.add(box[:2], box[2:]) / 2, degrees, scale)
    matrix[:, 2] += right, down
    return cv2.warpAffine(picture, matrix, picture.shape[1::-1], flags=cv2.INTER_CUBIC)


def encoded(picture, quality=40):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


def half_of(picture, over, box, side):
    x, y = (np.add(box[:2], box[2:]) / 2).astype(int)
    half = {"eyes": np.s_[:y], "mouth": np.s_[y:], "left": np.s_[:, :x], "right": np.s_[:, x:]}[side]
    result = over.copy()
    result[half] = picture[half]
    return result


CHANGES = {
    "not_at_all": lambda picture, _: picture,
    "moved_a_pixel": lambda *face: moved(*face, 1),
    "moved_half_a_pixel": lambda *face: moved(*face, 0.5, 0.5),
    "moved_four_pixels": lambda *face: moved(*face, -4, 4),
    "enlarged": lambda *face: moved(*face, scale=1.08),
    "shrunk": lambda *face: moved(*face, scale=0.92),
    "turned": lambda *face: moved(*face, degrees=3),
    "brightened": lambda picture, _: cv2.convertScaleAbs(picture, alpha=1.15, beta=20),
    "darkened": lambda picture, _: picture // 4,
    "re_encoded": lambda picture, _: encoded(picture),
    "all_at_once": lambda *face: encoded(cv2.convertScaleAbs(moved(*face, 1.5, -1, 1.03), beta=20), 60),
}


@pytest.fixture(scope="module")
def anonymiser():
    return Anonymiser(Settings(detector="embedded", seed=0))


@pytest.fixture(scope="module", params=SUBJECTS)
def subject(request, anonymiser):
    """A picture, its face's box, and the picture with a stranger."""
    picture, box = SUBJECTS[request.param]()
    anonymiser.reset()
    return picture, box, anonymiser.process(picture)


@pytest.mark.parametrize("change", CHANGES)
def test_the_real_face_is_exposed_and_a_stranger_is_not_however_changed(subject, change):
    picture, box, stranger = subject
    assert is_untouched(picture, CHANGES[change](picture, box), box)
    assert not is_untouched(picture, CHANGES[change](stranger, box), box)


@pytest.mark.parametrize("side", ["eyes", "mouth", "left", "right"])
def test_half_of_the_real_face_is_exposed(subject, side):
    picture, box, stranger = subject
    for cover in (stranger, np.full_like(picture, 24)):
        assert is_untouched(picture, encoded(half_of(moved(picture, box, 1), cover, box, side), 75), box)


def test_a_tiny_real_face_is_exposed_though_moved():
    picture, box = faces.scene(height_px=16)
    assert is_untouched(picture, moved(picture, box, 1), box)


def test_a_box_outside_the_picture_is_an_error_and_not_a_pass():
    with pytest.raises(ValueError, match="outside the picture"):
        is_untouched(faces.backdrop(), faces.backdrop(), [200, 10, 240, 50])
