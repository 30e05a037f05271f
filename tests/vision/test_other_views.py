"""Cameras that are turned, squeezed, badly lit or behind bars."""

from copy import copy

import numpy as np
import pytest
import skimage.data

from pipelines.training.hard_conditions import CONDITIONS
from streamdeid.core.boxes import areas, shared_areas
from streamdeid.core.regions import Region, boxes_of
from streamdeid.vision.faces.exposure import corrected
from streamdeid.vision.faces.other_views import OtherViews
from streamdeid.vision.faces.video_search import VideoSearch
from streamdeid.vision.faces.views import VIEWS, View
from tests import faces

SCORES = {"least_score": 0.27, "sure_score": 0.6}
HARD = [name for name in CONDITIONS if name != "as it is"]


def two_people():
    picture = faces.backdrop(288, 144)
    picture[:, :176] = faces.talking_head(1)[0]
    return picture, np.array([faces.add_face(picture, (232, 72), 52), [70, 48, 108, 90]])


def searched(detector, frames):
    """For each frame, the faces of the plain search and those with the other views."""
    plain, others = VideoSearch(detector, **SCORES), OtherViews(detector, **SCORES)
    return [(found := plain.detect(rgb), others.added_to(found, rgb)) for rgb in frames]


def missed(found, boxes):
    sure = boxes_of([face for face in found if face.score >= SCORES["sure_score"]])
    return sum(not (shared_areas(box, sure) > 0.7 * areas(box)).any() for box in boxes)


@pytest.mark.parametrize("condition", HARD)
def test_faces_are_found_in_a_hard_picture(any_detector, condition):
    picture, boxes = CONDITIONS[condition](*two_people())
    ((_, found),) = searched(any_detector, [picture])
    assert missed(found, boxes) == 0


def test_bad_light_and_a_turned_camera_are_undone_together(any_detector):
    picture, boxes = CONDITIONS["blue light"](*CONDITIONS["upside down"](*two_people()))
    ((plain, found),) = searched(any_detector, [picture])
    assert missed(plain, boxes) > missed(found, boxes) == 0


@pytest.mark.parametrize(("condition", "degrees"), [("turned left", -90), ("turned right", 90), ("upside down", 180)])
def test_a_turned_face_has_its_true_roll(any_detector, condition, degrees):
    ((_, found),) = searched(any_detector, [CONDITIONS[condition](*two_people())[0]])
    assert [np.cos(face.roll - np.radians(degrees)) > 0.7 for face in found[:2]] == [True, True]


@pytest.mark.parametrize("name", [name for name in VIEWS if "without" not in name])
def test_a_place_in_a_view_is_the_same_place_in_the_frame(name):
    picture = np.full((200, 300, 3), 20, np.uint8)
    left, top = 280 if "right" in name else 0, 176 if "bottom" in name else 0
    picture[top : top + 24, left : left + 20] = 255
    view = VIEWS[name](View(picture).within(20_000))
    rows, columns = np.nonzero(view.rgb[..., 0] > 200)
    box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    (face,) = view.in_frame([Region(box, 0, 1)])
    assert face.box_px.clip(0, [300, 200] * 2) == pytest.approx([left, top, left + 20, top + 24], abs=3)


@pytest.mark.parametrize("size", [(1, 1), (700, 3), (3, 700), (33, 65)])
def test_a_picture_of_any_size_is_taken(detector, size):
    dark = faces.backdrop(*size) // 5
    assert [found for _, found in searched(detector, [dark, dark * 4, dark * 0])] == [[], [], []]


def test_ordinary_footage_keeps_its_faces_and_pays_little(detector):
    spy, pixels = copy(detector), []
    spy.candidates = lambda rgb, least: pixels.append(rgb.size // 3) or detector.candidates(rgb, least)
    plain, others = VideoSearch(detector, **SCORES), OtherViews(spy, **SCORES)
    for index, rgb in enumerate(faces.talking_head()):
        found = plain.detect(rgb)
        assert list(map(id, others.added_to(found, rgb))) == list(map(id, found))
        assert corrected(rgb) is None
        if index == 0:
            pixels.clear()
    assert 0 < sum(pixels) < 23 * 9000


@pytest.mark.parametrize("condition", ["upside down", "half width", "railings"])
def test_people_who_come_later_are_found_before_the_look_ahead_ends_and_stay_found(any_detector, condition):
    picture, boxes = two_people()
    empty, (full, boxes) = (
        CONDITIONS[condition](faces.backdrop(288, 144), boxes)[0],
        CONDITIONS[condition](picture, boxes),
    )
    results = searched(any_detector, [empty] * 25 + [full] * 24)
    assert [missed(found, boxes) for _, found in results[31:]] == [0] * 18


def test_a_turned_camera_is_noticed_in_time_though_its_picture_never_rests(any_detector):
    wall = np.tile(skimage.data.brick()[:270, :, None] // 2 + 60, (1, 2, 3))
    frames = [wall[:, 5 * index : 5 * index + 480].copy() for index in range(26)]
    boxes = [faces.add_face(rgb, (200, 130), 56) for rgb in frames[14:]]
    turned = [CONDITIONS["upside down"](rgb, boxes[0][None]) for rgb in frames]
    others = OtherViews(any_detector, **SCORES)
    found = [others.added_to([], rgb) for rgb, _ in turned]
    assert missed(found[-1], turned[-1][1]) == 0


def test_a_view_that_finds_nothing_more_is_given_up(detector):
    picture, boxes = two_people()
    others, plain = OtherViews(detector, **SCORES), detector.detect(picture, 0.6)
    assert others.added_to([], CONDITIONS["upside down"](picture, boxes)[0])
    for _ in range(40):
        others.added_to(plain, picture)
    assert not any(one.frames_left for one in others._queue)
