import dataclasses
import math

import cv2
import numpy as np
import pytest
import torch

from streamdeid.media import array_frame
from streamdeid.replacers.packs.compact.head import backdrop, matte, skull, stage
from streamdeid.replacers.packs.compact.head.hair import Hair
from streamdeid.replacers.packs.compact.head.pose import Pose
from streamdeid.replacers.packs.compact.head.sheet import Sheet
from streamdeid.replacers.packs.compact.head.style import CHOICES, Wearer, style_of
from streamdeid.replacers.packs.compact.observation import MAP_PX
from streamdeid.replacers.packs.compact.pack import CompactPack
from tests import faces
from tests.replacers.packs.drawing import pasted, rendered

X, Y = stage.places(stage.MATTE_PX)
FACE = (np.hypot(X / 0.3, Y / 0.36) < 1).astype(np.float32)
CRANIUM = (np.hypot(X / 0.32, (Y + 0.19) / 0.36) < 1).astype(np.float32)
EXPECTED = matte.Expected(FACE, CRANIUM, ears=np.zeros_like(FACE))
WOMAN = Wearer(seed=0, maleness=0, age=0, skin_luma=0.7, reach=0)
UNIT_PX, SIDE_PX = 50, 120
SHEET = Sheet(np.zeros(2), np.full(2, SIDE_PX), (SIDE_PX, SIDE_PX))


@pytest.fixture(scope="module")
def heads():
    return CompactPack(torch.device("cpu"), head=True)


@pytest.fixture(scope="module")
def frontal(heads):
    return heads._model.atlas.frontal


@pytest.fixture(scope="module")
def observe_head(heads, detector):
    return lambda rgb, previous=None: heads.observe(
        array_frame(rgb, 0, 0.0), detector.detect(rgb, detector.sure_score)[0], previous
    )


def patch_for(heads, seen, seed=0):
    return rendered(heads, seen, heads.start([seen], np.random.default_rng(seed)))


def turning(frontal, angles):
    """The poses along a track of a face that is turned by each of these degrees."""
    pose = None
    for degrees in angles:
        points_px = UNIT_PX * frontal @ skull.rotation(math.radians(degrees), 0).T + SIDE_PX / 2
        yield (pose := Pose.of(points_px, frontal, pose))


def hair_of(name):
    return Hair(dataclasses.replace(style_of(WOMAN), cut=CHOICES[name].cut), 112)


def styles(**changes):
    return [style_of(WOMAN._replace(seed=seed, **changes)) for seed in range(60)]


def test_the_real_hair_is_covered_and_the_backdrop_beside_it_is_not(observe_head):
    seen = observe_head(faces.portrait())
    from_frame = cv2.invertAffineTransform(stage.stage_of(seen.window).to_picture) * stage.MATTE_PX
    hair, backdrop = [(225, 25), (180, 50), (270, 50), (165, 90), (285, 95)], [(125, 50), (325, 40), (330, 110)]
    columns, rows = (from_frame @ np.c_[hair + backdrop, np.ones(8)].T).astype(int)
    covered = seen.head.behind.room[rows, columns, 3]
    assert covered[:5].min() == 255
    assert covered[5:].mean() < 32  # a faint line there is taken for a stray hair


def test_nothing_in_the_hole_reaches_what_fills_it():
    head = (np.hypot(X / 0.5, Y / 0.7) < 1).astype(np.float32)
    found = matte.Matte(head, np.maximum(head, Y > 0.6))
    rgb = np.where(head[..., None], (255, 0, 0), (0, 90, 200)).astype(np.uint8)
    known, skin = 1 - found.hole().round(), np.zeros(rgb.shape, np.float32)
    assert backdrop.room(rgb, found, known)[..., 0].max() < 1
    assert backdrop.body(rgb, found, known, skin, 0, FACE)[0][..., 0].max() < 1


@pytest.mark.parametrize("logit", [-9, np.nan], ids=["blind", "broken"])
def test_all_that_could_be_head_is_covered_if_the_network_misses_the_face(logit):
    hole = matte.guarded_matte(np.full((2, *FACE.shape), logit, np.float32), EXPECTED).hole()
    assert hole[np.hypot(X, Y + 0.1) < 0.7].min() == 1


def test_all_that_could_be_head_is_covered_if_the_network_finds_only_the_face():
    logits = np.where(FACE > 0, 9, -9).astype(np.float32)
    assert matte.guarded_matte(np.array([logits, logits]), EXPECTED).hole()[np.hypot(X, Y + 0.1) < 0.7].min() == 1


def test_doubtful_hair_is_covered_and_another_head_is_not():
    logits = np.select([FACE > 0, np.hypot(X, Y) < 0.55, np.hypot(X - 1, Y) < 0.2], [9, -1, 9], -9).astype(np.float32)
    hole = matte.guarded_matte(np.array([logits, logits]), EXPECTED).hole()
    assert hole[np.hypot(X, Y) < 0.55].min() == 1
    assert hole[X > 0.7].max() == 0


def test_hair_that_the_network_misses_for_a_frame_stays_covered():
    with_hair, without = (matte.Matte(head, head) for head in (cv2.dilate(FACE, np.ones((15, 15))), FACE))
    assert np.array_equal(without.after(with_hair).hole()[Y < 0.1], with_hair.hole()[Y < 0.1])
    assert np.array_equal(with_hair.after(without).head, with_hair.head)


@pytest.mark.parametrize("name", CHOICES)
def test_every_cut_covers_the_crown_and_leaves_the_features_clear(frontal, name):
    places = np.array([(0.15, -0.48, 0.2), (-0.135, -0.12, 0), (0.135, -0.12, 0), (0, 0.03, -0.18), (0, 0.17, -0.05)])
    hair = hair_of(name)
    for pose in turning(frontal, (0, 36)):
        columns, rows = pose.place(places).T.astype(int)
        crown, *features = hair.layers(pose, 0, SHEET)[rows, columns, 3] / 255
        assert crown > 0.6
        assert max(features) < 0.1


def test_hair_does_not_jump_as_the_head_turns_from_one_view_to_the_next(frontal):
    hair, poses = hair_of("waves"), list(turning(frontal, range(28)))
    covers = np.array([hair.layers(pose, 0, SHEET)[..., 2] for pose in poses], float)
    steps = np.abs(np.diff(covers, axis=0)).mean(axis=(1, 2))
    assert len({pose.view for pose in poses}) == 3
    assert steps.max() < 2.2 * np.median(steps)


def test_the_meshs_tremor_is_damped_and_a_real_turn_is_not(frontal):
    *trembling, turned = (math.degrees(math.asin(pose.turned[0, 2])) for pose in turning(frontal, (0, 0.5, 0, 0.5, 20)))
    assert np.ptp(trembling) < 0.25
    assert turned == pytest.approx(20, abs=0.1)


def test_shoulders_under_long_hair_are_filled_with_clothes():
    head = ((np.abs(X) < 0.5) & (Y < 0.9)).astype(np.float32)
    person = np.maximum(head, 0.4 + 0.35 * np.abs(X) < Y)
    rgb = np.select([head[..., None] > 0, person[..., None] > 0], [0, 200], 100).repeat(3, axis=2).astype(np.uint8)
    colours, field = backdrop.body(rgb, matte.Matte(head, person), 1 - head, np.zeros(rgb.shape, np.float32), 0, FACE)
    under_hair = (np.abs(X) > 0.38) & (head > 0)
    assert field[under_hair & (Y > 0.65)].min() > 0.5 > field[under_hair & (Y < 0.45)].max()
    assert colours[under_hair & (Y > 0.65)].min() > 190


def test_styles_suit_gender_age_and_skin():
    women, men, old, dark = styles(), styles(maleness=1), styles(age=1.6), styles(skin_luma=0.25)
    assert np.mean([style.cut.fall > 0 for style in women]) > 0.6 > 0.1 > np.mean([style.cut.fall > 0 for style in men])
    assert min(style.grey_share for style in old) > max(style.grey_share for style in women) == 0
    assert max(style.colour[0] for style in dark) < 0.25 < 0.5 < max(style.colour[0] for style in women)
    coiled = [np.mean([style.cut.curl.length < 0.08 for style in group]) for group in (women, dark)]
    assert coiled[0] == 0 < 0.4 < coiled[1]


def test_a_stranger_keeps_the_cut_when_measured_a_little_differently():
    pairs = zip(styles(), styles(maleness=0.1, skin_luma=0.65, age=0.2), strict=True)
    assert np.mean([one.cut == other.cut for one, other in pairs]) > 0.9


def test_a_hand_in_front_stays(heads, observe_head):
    hand = np.zeros((MAP_PX, MAP_PX), np.float32)
    hand[70:, :40] = 1
    seen = dataclasses.replace(observe_head(faces.portrait()), occluder=hand)
    style = heads._heads.sample_style(seen, 0.0, 0.0, np.random.default_rng(0))
    for occluder, is_kept in ((hand, True), (None, False)):
        with_head, _ = heads._heads.draw(dataclasses.replace(seen, occluder=occluder), style)
        assert (np.abs(with_head.real.astype(int) - seen.real)[73:, :37].mean() < 1) == is_kept


def test_a_head_that_the_frame_cuts_off_is_drawn(heads, observe_head):
    real = np.ascontiguousarray(faces.portrait()[60:190, 175:300])
    after = pasted(patch_for(heads, observe_head(real)), real)
    assert np.abs(after.astype(int) - real)[:10].mean() > 10
