"""What a stranger takes from the real face, and what is the stranger's own."""

import copy
import dataclasses
from functools import partial

import cv2
import numpy as np
import pytest

from streamdeid import Settings
from streamdeid.core.regions import Region
from streamdeid.media import array_frame
from streamdeid.replacers.packs.compact.latent import Latent
from streamdeid.replacers.packs.compact.plain_features import PlainFeatures
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from streamdeid.vision.mesh.topology import PARTS
from tests import faces
from tests.replacers.packs.drawing import pasted, rendered


@pytest.fixture(scope="module")
def large():
    return cv2.resize(faces.portrait()[30:200, 140:310], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def face(large, detector):
    return detector.detect(large, detector.sure_score)[0]


@pytest.fixture(scope="module")
def seen(pack, large, face):
    return pack.observe(array_frame(large, 0, 0.0), face, None)


@pytest.fixture(scope="module")
def latent(pack, seen):
    """With the real proportions, so that each part is drawn where the real one is."""
    latent = pack.start([seen], np.random.default_rng(0))
    Latent.of(latent).drawn[pack._model.shape] = 0
    return latent


def pulled(rgb, centres, reach, by):
    y, x = np.indices(rgb.shape[:2], np.float32)
    weight = sum(np.exp(-(((x - a) / reach[0]) ** 2 + ((y - b) / reach[1]) ** 2) / 2) for a, b in centres)
    return cv2.remap(rgb, np.float32(x - by[0] * weight), np.float32(y - by[1] * weight), cv2.INTER_LINEAR)


def inside(seen, part, shape):
    matte = np.zeros(shape[:2], np.uint8)
    return cv2.fillPoly(matte, [seen.close_ups.mesh.points_px[PARTS[part], :2].round().astype(np.int32)], 1) > 0


def darkness_centre(rgb, where):
    weights = (np.median(rgb[where, 0]) - rgb[..., 0].astype(float)).clip(min=0) * where
    return (np.indices(weights.shape)[::-1] * weights).sum(axis=(1, 2)) / weights.sum()


def test_raised_inner_brows_are_raised_on_the_stranger(pack, large, face, seen, latent):
    ends = [seen.close_ups.mesh.points_px[PARTS[brow][2:4], :2].mean(axis=0) for brow in ("left_brow", "right_brow")]
    worried, heights = pulled(large, ends, (16, 9), (0, -5)), []
    near = np.zeros(large.shape[:2], bool)
    near[int(ends[1][1]) - 12 : int(ends[1][1]) + 7, int(ends[1][0]) : int(ends[1][0]) + 10] = True
    for rgb in (large, worried):
        observed = dataclasses.replace(pack.observe(array_frame(rgb, 0, 0.0), face, None), creases=None)
        heights.append(darkness_centre(pasted(rendered(pack, observed, latent), rgb), near)[1])
    assert 2 < heights[0] - heights[1] < 6


def test_no_stranger_has_other_lids_brows_or_smile_than_the_real_face(pack):
    moves = pack._model.shape_basis.numpy()
    for points in (PARTS["left_eye"] + PARTS["left_brow"], PARTS["mouth"]):
        assert np.ptp(moves[:, points, 1], axis=1).max() < 1e-5 < np.abs(moves[:, points, 1]).max()


def test_a_stranger_has_no_fuller_lips_for_the_real_ones_and_still_opens_the_mouth(pack):
    usual, lower_lip = pack._model.atlas.frontal, PARTS["lips"][1:6]
    full, opened = usual.copy(), usual.copy()
    full[lower_lip, 1] += 0.02
    opened[lower_lip + PARTS["mouth"][1:6], 1] += 0.02
    plain = partial(PlainFeatures(usual), usual=usual, facing=np.array([0, 0, 1]), emphasis=np.zeros_like(usual))
    assert plain(full) == pytest.approx(usual, abs=1e-6)
    assert plain(opened) == pytest.approx(opened, abs=1e-6)


def test_the_iris_follows_the_real_gaze(pack, large, face, seen, latent):
    eye, places = inside(seen, "left_eye", large.shape), []
    for shift in (-4, 4):
        rgb = pulled(large, seen.close_ups.irises_px, (11, 5), (shift, 0))
        observed = pack.observe(array_frame(rgb, 0, 0.0), face, None)
        places.append(darkness_centre(pasted(rendered(pack, observed, latent), rgb), eye)[0])
    assert 3.5 < places[1] - places[0] < 10


def test_the_real_irises_colour_is_gone(pack, large, face, seen, latent):
    def greenness(rgb):
        return (rgb[..., 1].astype(int) - rgb[..., 0])[inside(seen, "left_eye", rgb.shape)].max()

    green = large.copy()
    for centre in seen.close_ups.irises_px.round().astype(int).tolist():
        cv2.circle(green, centre, 4, (10, 110, 10), cv2.FILLED)
    after = pasted(rendered(pack, pack.observe(array_frame(green, 0, 0.0), face, None), latent), green)
    assert greenness(after) < 25 < 90 < greenness(green)


def test_a_gap_in_the_real_teeth_is_gone_and_the_teeth_stay_white(pack, large, face, seen, latent):
    mouth = cv2.erode(inside(seen, "mouth", large.shape).view(np.uint8), np.ones((5, 5))) > 0
    column, gapped = int(np.nonzero(mouth)[1].mean()) + 7, large.copy()
    gapped[:, column : column + 2][mouth[:, column : column + 2]] = 40
    after = pasted(rendered(pack, pack.observe(array_frame(gapped, 0, 0.0), face, None), latent), gapped)
    assert after[:, column][mouth[:, column]].mean() > 0.6 * large[mouth].mean() > 80
    assert after[mouth].mean() == pytest.approx(large[mouth].mean(), rel=0.15)


def test_a_crease_that_comes_is_drawn_and_a_scar_that_stays_is_not(pack, large, face, seen, latent):
    x, y = seen.mesh.points_px[PARTS["skin"][0], :2].round().astype(int)  # on a cheek
    line = np.s_[y - 8 : y + 8, x : x + 2]
    marked = large.copy()
    marked[line] = marked[line] * 0.72

    def depth(pictures):
        observed = None
        for index, rgb in enumerate(pictures):
            observed = pack.observe(array_frame(rgb, index, 0.0), face, observed)
        creased, plain = (
            pasted(rendered(pack, one, latent), rgb)[line].mean()
            for one in (observed, dataclasses.replace(observed, creases=None))
        )
        return 1 - creased / plain

    assert depth([large] * 8 + [marked] * 8) > 0.1
    assert abs(depth([marked] * 16)) < 0.02


def test_strangers_of_one_gender_differ_in_every_part_and_a_seed_holds_in_doubt(pack):
    offsets = np.array([pack._model.sample_offset(0.0, np.random.default_rng(seed)) for seed in range(100)])
    doubtful = [pack._model.sample_offset(maleness, np.random.default_rng(0)) for maleness in (0.45, 0.55)]
    assert offsets.std(axis=0).min() > 0.2
    assert np.corrcoef(doubtful)[0, 1] > 0.95


@pytest.fixture(scope="module")
def tiny(pack):
    rgb = cv2.resize(faces.portrait(), (110, 110), interpolation=cv2.INTER_AREA)
    box = np.array(faces.PORTRAIT_FACE, float) * 110 / 512
    assert np.ptp(box.reshape(2, 2), axis=0).max() < 25
    return rgb, box, pack.observe(array_frame(rgb, 0, 0.0), Region(box, 0.0, 1.0), None)


def test_a_face_of_24_px_gets_a_stranger_who_cannot_be_taken_for_it(pack, tiny):
    rgb, box, observed = tiny
    latent = WarmStarter(pack, Settings(), np.random.default_rng(0)).advance({0: [observed]})[0]
    assert not faces.is_untouched(rgb, pasted(rendered(pack, observed, latent), rgb), box)


def test_a_stranger_who_keeps_a_small_faces_detail_is_not_shown(pack, tiny):
    lenient = copy.copy(pack)
    lenient.identity_limit, lenient.learning_rate = 2.0, 0.0
    assert WarmStarter(lenient, Settings(steps=1), np.random.default_rng(0)).advance({0: [tiny[2]]}) == {}
    lenient.criteria = [criterion for criterion in pack.criteria if criterion.name != "detail"]
    assert WarmStarter(lenient, Settings(steps=1), np.random.default_rng(0)).advance({0: [tiny[2]]})


def test_a_small_face_is_drawn_bolder_and_that_changes_slowly(pack, large, face, seen, tiny):
    grown = pack.observe(array_frame(large, 1, 0.0), face, dataclasses.replace(seen, boldness=tiny[2].boldness))
    assert seen.boldness + 0.5 < grown.boldness < tiny[2].boldness < grown.boldness + 0.1
