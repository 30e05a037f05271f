import dataclasses

import cv2
import numpy as np
import pytest

from streamdeid import Settings
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.observation import MAP_PX
from streamdeid.replacers.packs.compact.occluders import OCCLUDERS_FILE, guarded_matte
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from streamdeid.vision.mesh.topology import PARTS
from streamdeid.vision.weights import WEIGHTS
from tests import faces
from tests.replacers.packs.drawing import pasted, rendered

FROM_BELOW = np.s_[19:, 10:18]


def microphone():
    shape = cv2.circle(np.zeros((MAP_PX, MAP_PX), np.uint8), (62, 86), 18, 1, cv2.FILLED)
    return cv2.line(shape, (62, 86), (80, 130), 1, 18)


def fingers():
    shape = np.zeros((MAP_PX, MAP_PX), np.uint8)
    for x, y in ((36, 72), (48, 64), (60, 66), (72, 74)):
        cv2.line(shape, (x, y), (x - 8, 130), 1, 10)
    return shape


def answer(*places):
    logits = np.full((28, 28), -8, np.float32)
    for place in places:
        logits[place] = 8
    return logits


def test_the_network_is_under_a_megabyte():
    assert (WEIGHTS / OCCLUDERS_FILE).stat().st_size < 1e6


@pytest.mark.parametrize(("shape", "colour"), [(microphone(), (40, 60, 170)), (fingers(), (225, 180, 155))])
def test_a_thing_in_front_is_kept_and_the_face_round_it_is_not(finder, seen, shape, colour):
    shading = 0.6 + 0.1 * cv2.distanceTransform(shape, cv2.DIST_L2, 3).clip(max=4)
    real = np.where(shape[..., None], shading[..., None] * colour, seen.real).astype(np.uint8)
    matte = finder.find(cv2.blur(real, (3, 3)), seen.points).matte
    assert (matte.shape, matte.dtype, matte.min(), matte.max()) == ((MAP_PX, MAP_PX), np.float32, 0, 1)
    assert matte[shape > 0].mean() > 0.5
    face = raster.polygons([seen.points[PARTS["outline"]]], MAP_PX) > 0.5
    assert matte[face & (cv2.dilate(shape, np.ones((5, 5))) == 0)].mean() < 0.005


@pytest.mark.parametrize("lean_px", [-14, 0, 14])
def test_one_finger_on_the_lips_is_kept_to_its_tip(finder, seen, lean_px):
    lips = raster.polygons([seen.points[PARTS["lips"]]], MAP_PX) > 0.5
    x, y = (seen.points[PARTS["lips"]].mean(axis=0) * MAP_PX).astype(int).tolist()
    finger = cv2.line(np.zeros((MAP_PX, MAP_PX), np.uint8), (x, y - 7), (x + lean_px, 125), 1, 8)
    shading = 0.6 + 0.1 * cv2.distanceTransform(finger, cv2.DIST_L2, 3).clip(max=4)
    real = np.where(finger[..., None], shading[..., None] * (225, 180, 155), seen.real).astype(np.uint8)
    matte = finder.find(cv2.blur(real, (3, 3)), seen.points).matte
    assert matte[lips & (finger > 0)].mean() > 0.7
    assert matte[lips & (cv2.dilate(finger, np.ones((5, 5))) == 0)].mean() < 0.03


@pytest.mark.parametrize(
    "change",
    [
        lambda rgb: rgb,
        lambda rgb: rgb // 5,
        lambda rgb: rgb.mean(axis=2, keepdims=True).repeat(3, axis=2),
        lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 2.5),
        lambda rgb: rgb * (1 - 0.5 * fingers()[..., None]),
        lambda rgb: rgb * 0,
    ],
    ids=["plain", "dim", "grey", "blurred", "in a hand's shadow", "black"],
)
def test_nothing_of_a_bare_face_is_kept(finder, seen, change):
    assert finder.find(change(seen.real).astype(np.uint8), seen.points).matte is None


def test_nothing_of_a_talking_face_is_kept(finder, observe):
    assert all(finder.find(seen.real, seen.points).matte is None for seen in map(observe, faces.talking_head()[::4]))


def test_only_a_piece_that_reaches_in_from_outside_is_kept(seen):
    matte = guarded_matte(answer(FROM_BELOW, np.s_[11:17, 10:18]), seen.points, MAP_PX)
    assert matte[80:, 44:68].min() == 1
    assert not matte[:76].any()


@pytest.mark.parametrize(
    "logits",
    [answer(np.s_[11:]), answer(np.s_[7:12]), answer(np.s_[:, :1]), answer(FROM_BELOW) / 4],
    ids=["most of the face", "both eyes", "beside the face", "unsure"],
)
def test_an_unsafe_or_useless_answer_is_refused(seen, logits):
    assert guarded_matte(logits, seen.points, MAP_PX) is None


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_numbers_keep_nothing(seen, value):
    logits, points = answer(FROM_BELOW), seen.points.copy()
    logits[0, 0] = points[0, 0] = value
    assert guarded_matte(logits, seen.points, MAP_PX) is None
    assert guarded_matte(answer(FROM_BELOW), points, MAP_PX) is None


def test_a_piece_is_held_through_doubt_but_not_once_it_has_gone(seen):
    held, doubtful = guarded_matte(answer(FROM_BELOW), seen.points, MAP_PX), answer(FROM_BELOW) / 4
    assert guarded_matte(doubtful, seen.points, MAP_PX, held)[84:, 48:64].min() > 0.9
    assert guarded_matte(doubtful, seen.points, MAP_PX, held[::-1]) is None
    assert guarded_matte(answer(), seen.points, MAP_PX, held) is None


def test_nothing_is_kept_on_a_burnt_out_face(finder, seen):
    real = cv2.convertScaleAbs(seen.real, alpha=1.7)
    real[microphone() > 0] = 40, 60, 170
    assert finder.find(real, seen.points).matte is None


def with_microphone():
    rgb = cv2.line(faces.portrait().copy(), (228, 152), (260, 230), (28, 42, 120), 22)
    return cv2.GaussianBlur(cv2.circle(rgb, (228, 152), 22, (36, 54, 150), cv2.FILLED), (0, 0), 0.7)


def test_a_microphone_stays_in_front_of_the_stranger(pack, observe):
    behind = observe(rgb := with_microphone())
    patch = rendered(pack, behind, pack.start([behind], np.random.default_rng(0)))
    after = pasted(patch, rgb)
    assert np.abs(after[148:162, 222:236] - rgb[148:162, 222:236].astype(int)).max() < 12
    assert not faces.is_untouched(rgb, after, np.array([190, 85, 260, 128]))
    # What is in front may be a neighbour's face, which the pass that pastes the new faces alone must not bring back.
    assert patch.face[155 - patch.top, 229 - patch.left] < 0.01


def test_a_track_is_checked_at_once_when_more_of_its_face_is_left(pack, observe, seen):
    starter = WarmStarter(pack, Settings(steps=3, check_every_frames=50), np.random.default_rng(0))
    starter.advance({0: [seen, seen]})
    assert starter.advance({0: [seen]})
    whole_face_left = dataclasses.replace(seen, maps=seen.maps * np.float32([1, 1, 0, 1]), occluded_share=1.0)
    assert not starter.advance({0: [whole_face_left]}, hurried=True)
    assert 0.05 < (behind := observe(with_microphone())).held_share == behind.occluded_share < 0.4
