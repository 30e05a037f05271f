"""What is a cut, and what is only the light or a shaking hand."""

import cv2
import numpy as np
import pytest

from streamdeid.core.regions import Region
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.shake import Shake, Shifts
from tests import faces


def seen_from(x, y):
    return faces.portrait()[100 + y : 316 + y, 60 + x : 444 + x]


def cuts_in(frames):
    finder = CutFinder()
    return [index for index, rgb in enumerate(frames) if finder.is_cut(rgb)]


def following():
    shifts, shake = Shifts(), Shake()
    return lambda rgb, regions: shake.offset_px(shifts.of(rgb, False), rgb.shape[1::-1], regions)


@pytest.mark.parametrize("light", [(1, 0.15, 0.15), (0.1, 0.1, 1), (0, 0.5, 0), (0.04, 0.04, 0.04)])
def test_a_change_of_light_is_no_cut_but_another_scene_in_that_light_is(light):
    first, other = seen_from(0, 0), cv2.resize(faces.talking_head(1)[0], (384, 216))
    lit, other_lit = ((rgb * light).astype(np.uint8) for rgb in (first, other))
    assert cuts_in([first, lit, *[first] * 6, other_lit]) == [8]


def test_a_jolt_is_no_cut():
    assert cuts_in([seen_from(0, 0), seen_from(0, 0), seen_from(50, -30), seen_from(-20, 20)]) == []


def test_the_offset_follows_a_shaking_camera():
    shake, places = following(), np.random.default_rng(0).integers(-30, 30, (8, 2))
    offsets = [shake(seen_from(*place), []) for place in places]
    assert np.abs(offsets - (places[0] - places)).max() < 4


def test_a_slow_pan_is_left_alone():
    shake = following()
    assert not any(shake(seen_from(3 * step, 0), []).any() for step in range(8))


def test_a_face_that_moves_with_the_camera_is_not_moved_even_in_a_frame_that_misses_it():
    shake, face = following(), Region(np.array([100, 50, 150, 110]), 0, 0.9)
    frames = [(seen_from(0, 0), [face]), (seen_from(30, 0), [face]), (seen_from(0, 20), [])]
    assert not any(shake(rgb, found).any() for rgb, found in frames)
