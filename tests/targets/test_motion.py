import cv2
import numpy as np
import pytest

from streamdeid.vision.motion.search import CAMERA_MOVES
from tests.targets.street import SIZE, UNSEEN, anonymised, head, painted, street, trunk, with_figure

pytestmark = pytest.mark.usefixtures("by_colour")


def unseen(x, picture=None):
    return with_figure(street() if picture is None else picture, x, coat=UNSEEN, hair=UNSEEN)


def noisy(pictures):
    random = np.random.default_rng(0)
    return [(rgb + random.normal(0, 2, rgb.shape)).clip(0, 255).astype(np.uint8) for rgb in pictures]


def test_an_empty_street_is_left_alone():
    results, tally = anonymised(noisy([street()] * 12), hide="motion")
    assert not np.any([painted(rgb) for rgb in results]) and not tally.warnings


def test_someone_who_stands_still_for_over_a_minute_stays_covered():
    results, _ = anonymised(noisy([street()] * 3 + [unseen(40), unseen(50)] + [unseen(60)] * 80), rate=1, hide="motion")
    assert all(painted(rgb)[trunk(60)].all() and painted(rgb).mean() < 0.1 for rgb in results[5:])


def test_someone_who_stands_there_from_the_first_frame_stays_covered():
    results, _ = anonymised([with_figure(street(), 60)] * 70, rate=1, hide="motion")
    assert all(painted(rgb)[trunk(60)].all() for rgb in results)


def test_a_thing_that_is_left_for_minutes_becomes_background():
    results, _ = anonymised([street()] * 2 + [unseen(60)] * 50, rate=0.25, hide="motion")
    assert painted(results[30])[trunk(60)].all() and not painted(results[-1]).any()


def test_a_walker_in_the_first_frame_is_covered_from_there_and_leaves_no_ghost():
    places = range(30, 180, 5)
    results, _ = anonymised(noisy([unseen(x) for x in places]), hide="motion")
    assert all(painted(rgb)[trunk(x)].all() for x, rgb in zip(places, results, strict=True))
    assert not painted(results[-1])[:, :140].any()


_SPOT = cv2.GaussianBlur(cv2.circle(np.zeros(SIZE[::-1], np.float32), (190, 70), 36, 1, -1), (0, 0), 10)[..., None]


@pytest.mark.parametrize(
    "light", [1.4, 0.5, np.array([1.3, 1.0, 0.6]), 1 + 0.5 * _SPOT], ids=["brighter", "dimmer", "redder", "a lamp"]
)
def test_a_change_of_light_is_no_motion_and_uncovers_nobody(light):
    frames = [street()] * 22 + [unseen(60)] * 3 + [(unseen(60) * light).clip(0, 255).astype(np.uint8)] * 10
    results, tally = anonymised(noisy(frames), hide="motion")
    assert all(painted(rgb)[trunk(60)].all() for rgb in results[22:])
    assert max(painted(rgb)[:, 90:].mean() for rgb in results[25:]) < 0.02 and not tally.warnings


def test_someone_stays_covered_when_the_whole_scene_is_lit_anew():
    relit = (unseen(60) * np.linspace(0.45, 1.55, SIZE[1])[:, None, None]).clip(0, 255).astype(np.uint8)
    results, _ = anonymised([street()] * 22 + [unseen(60)] * 3 + [relit] * 25, hide="motion")
    assert all(painted(rgb)[trunk(60)].all() and painted(rgb).mean() < 0.15 for rgb in results[26:])


@pytest.mark.parametrize("shifts", [[0, 3, -2, 2, -3] * 3, range(15)], ids=["shakes", "pans"])
@pytest.mark.parametrize("hide", ["motion", "people"])
def test_a_camera_that_moves_is_reported_and_the_detector_takes_over(shifts, hide):
    results, tally = anonymised([np.roll(with_figure(street(), 60), shift, axis=1) for shift in shifts], hide=hide)
    assert tally.warnings == [CAMERA_MOVES]
    for shift, rgb in zip(shifts, results, strict=True):
        assert painted(rgb)[head(60 + shift)].all() and painted(rgb)[trunk(60 + shift)].all()
        assert painted(rgb).mean() < 0.12


def test_hard_jolts_do_not_multiply_a_heads_masks():
    shifts = [0, 0, 22, -18, 16, -22, 20, -16, 22, -20, 0]
    _, tally = anonymised([np.roll(with_figure(street(), 120), shift, axis=1) for shift in shifts], hide="heads")
    assert (len(tally.tracks), tally.others["heads"]) == (1, len(shifts))


def test_one_picture_has_no_motion_so_its_people_are_covered():
    (rgb,), _ = anonymised([with_figure(street(), 60)], hide="motion")
    assert painted(rgb)[trunk(60)].all() and painted(rgb).mean() < 0.1
