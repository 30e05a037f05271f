from copy import copy

import numpy as np
import pytest

from streamdeid.core.regions import Region
from streamdeid.vision.faces.nearby import judged_again
from streamdeid.vision.pyramid import pyramid
from tests import faces

LEAST = 0.27


@pytest.fixture(scope="module")
def picture():
    rgb = np.random.default_rng(0).integers(60, 160, (1080, 1920, 3), np.uint8)
    for centre, height_px in (((700, 450), 40), ((30, 60), 50), ((1300, 700), 130)):
        faces.add_face(rgb, centre, height_px)
    return rgb


def spying(detector, context_px):
    spy, sizes = copy(detector), []
    spy.context_px = context_px
    spy.candidates = lambda rgb, least: sizes.append(rgb.size) or detector.candidates(rgb, least)
    return spy, sizes


def differences(detector, picture, context_px):
    """From the whole picture's score and box, for each face alone; and the largest share that was searched."""
    found, shares = [], []
    for face in detector.detect(picture, 0.6):
        spy, sizes = spying(detector, context_px)
        again = judged_again(spy, pyramid(picture), [], face.box_px[None], LEAST)[0]
        found.append(np.abs(np.r_[again.score - face.score, again.box_px - face.box_px]).max())
        shares.append(sum(sizes) / picture.size)
    return found, max(shares)


def test_a_face_comes_out_as_in_the_whole_picture_for_a_part_of_the_search(detector, picture):
    found, share = differences(detector, picture, detector.context_px)
    assert found == pytest.approx([0, 0, 0], abs=1e-3)
    assert share < 0.5
    assert max(differences(detector, picture, 16)[0]) > 0.01


def test_it_replaces_that_face_and_its_pieces_and_leaves_the_others(detector, picture):
    large = max(detector.detect(picture, 0.6), key=lambda face: face.size_px)
    doubtful, elsewhere = Region(large.box_px + 5, 0, 0.5), Region(np.array([10.0, 800, 40, 840]), 0, 0.4)
    piece = Region(np.tile(large.centre_px, 2) + np.array([-10, -10, 10, 10]), 0, 0.3)
    first, *rest = judged_again(detector, pyramid(picture), [doubtful, elsewhere, piece], doubtful.box_px[None], LEAST)
    assert first.score == pytest.approx(large.score)
    assert [face.score for face in rest] == [0.4]


def test_a_detector_of_unknown_reach_searches_the_whole_picture(detector, picture):
    spy, sizes = spying(detector, None)
    judged_again(spy, pyramid(picture), [], np.array([[0, 0, 20, 20]]), LEAST)
    assert sizes[0] == picture.size
