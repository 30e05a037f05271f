import dataclasses
import shutil

import cv2
import numpy as np
import pytest

from streamdeid import Settings
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.glasses import BAND, WINDOW_PX, Glasses, GlassesFinder, guarded_glasses
from streamdeid.replacers.packs.compact.occluders import BARE_EVERY_FRAMES, OCCLUDERS_FILE, OccluderFinder
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from streamdeid.vision.mesh.topology import PARTS
from streamdeid.vision.weights import WEIGHTS
from tests import faces
from tests.replacers.packs.drawing import pasted, rendered

SURE, DOUBTFUL, NO = 8.0, 0.5, -8.0
BLACK = 25, 22, 22
THICK, WIRE, RED = (0.09, BLACK), (0.03, (90, 80, 70)), (0.06, (170, 30, 40))  # a rim and its colour
LEAKS = pytest.mark.xfail(strict=True, reason="about 1% is kept, at the brow and where hair meets the temple")


def glasses(points_px, side_px, rim=0.08):
    """Mattes of a frame and its lenses. `rim` is a share of the distance between the eyes."""
    left, right = (points_px[PARTS[eye], :2].mean(axis=0) * 2 for eye in ("left_eye", "right_eye"))
    across, (frame, lenses) = right - left, np.zeros((2, 2 * side_px, 2 * side_px), np.uint8)
    apart, degrees = np.linalg.norm(across), np.degrees(np.arctan2(*across[::-1]))
    cv2.line(frame, *np.int32([left - 0.6 * across, right + 0.6 * across]).tolist(), 255, round(rim * apart))
    for eye in (left, right):
        oval = np.add(eye, (0, 0.08 * apart)), np.array([0.78, 0.56]) * apart
        cv2.ellipse(frame, (oval[0], oval[1] + 2 * rim * apart, degrees), 255, cv2.FILLED)
        cv2.ellipse(lenses, (*oval, degrees), 255, cv2.FILLED)
    return [cv2.resize(matte, (side_px, side_px)) / np.float32(255) for matte in (frame & ~lenses, lenses)]


def painted(rgb, matte, colour=BLACK):
    return (rgb + matte[..., None] * (np.array(colour) - rgb)).astype(np.uint8)


def part(seen, *names):
    return raster.polygons([seen.points[PARTS[name]] for name in names], WINDOW_PX) > 0.5


def answer(*mattes):
    return np.stack([np.where(matte[BAND] > 0.5, SURE, NO) for matte in mattes]).astype(np.float32)


@pytest.fixture(scope="module")
def pair(seen):
    return glasses(seen.points * WINDOW_PX, WINDOW_PX)


def guarded(seen, logits, worn=SURE, dark=NO, real=None, previous=None):
    real = seen.real if real is None else real
    last = None if previous is None else Glasses(previous, are_dark=False, bridge=np.zeros(2))
    found = guarded_glasses(logits, np.array([worn, dark]), real, seen.points, last)
    return found.matte if found else None


def shown_beside(shape, matte, seen):
    """The share that is kept of the face more than a pixel from the glasses."""
    return matte[part(seen, "outline") & (cv2.dilate(shape, np.ones((3, 3))) == 0)].mean()


@pytest.mark.parametrize("exposure", [1, 0.35])
@pytest.mark.parametrize(("rim", "colour"), [THICK, WIRE, RED])
def test_a_frame_is_kept_and_what_lies_behind_clear_lenses_is_not(finder, seen, rim, colour, exposure):
    frame, _ = glasses(seen.points * WINDOW_PX, WINDOW_PX, rim)
    matte = finder.find((painted(seen.real, frame, colour) * exposure).astype(np.uint8), seen.points).matte
    assert (matte.shape, matte.dtype, matte.min(), matte.max()) == (seen.real.shape[:2], np.float32, 0, 1)
    assert matte[frame > 0.5].mean() > 0.75
    assert shown_beside(frame, matte, seen) < 0.015
    assert not matte[part(seen, "left_eye", "right_eye")].any()


@pytest.mark.parametrize(("rim", "colour"), [THICK, pytest.param(*WIRE, marks=LEAKS), pytest.param(*RED, marks=LEAKS)])
def test_next_to_nothing_is_kept_beside_a_frame(finder, seen, rim, colour):
    frame, _ = glasses(seen.points * WINDOW_PX, WINDOW_PX, rim)
    assert shown_beside(frame, finder.find(painted(seen.real, frame, colour), seen.points).matte, seen) < 0.005


def test_dark_lenses_are_kept_whole(finder, seen, pair):
    matte = finder.find(painted(seen.real, shape := 0.95 * sum(pair)), seen.points).matte
    assert matte[pair[1] > 0.5].mean() > 0.97
    assert shown_beside(shape, matte, seen) < 0.005


def test_eyes_in_deep_shadow_are_not_dark_lenses(finder, seen, pair):
    assert finder.find(painted(seen.real, 0.7 * cv2.GaussianBlur(pair[1], (0, 0), 3), 0), seen.points).matte is None


def test_eyes_that_show_are_not_kept_whatever_the_network_says(seen, pair):
    eyes, logits = part(seen, "left_eye", "right_eye"), answer(pair[0], sum(pair))
    assert guarded(seen, logits, dark=SURE, real=painted(seen.real, pair[1]))[eyes].min() == 1
    assert not guarded(seen, logits, dark=SURE)[pair[1] == 1].any()
    assert not guarded(seen, answer(pair[0] + eyes, pair[1]))[eyes].any()


def test_the_tip_of_the_nose_and_the_lips_are_never_glasses(seen, pair):
    x, y = (seen.points[PARTS["nose"][0], :2] * WINDOW_PX).astype(int)
    matte = guarded(seen, answer(cv2.line(pair[0].copy(), (x, y), (x, WINDOW_PX), 1, 3), pair[1]))
    assert not matte[y, x]
    assert not matte[part(seen, "lips")].any()


def test_brows_alone_or_half_a_face_are_not_glasses(seen, pair):
    assert guarded(seen, answer(part(seen, "left_brow", "right_brow"), pair[1])) is None
    assert guarded(seen, answer(part(seen, "outline"), pair[1])) is None


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_numbers_keep_nothing(seen, pair, value):
    logits = answer(*pair)
    assert guarded(seen, logits, worn=value) is None
    logits[0, 0, 0] = value
    assert guarded(seen, logits) is None


def test_glasses_are_held_through_doubt_and_leave_no_trace_when_they_move(seen, pair):
    held = guarded(seen, logits := answer(*pair))
    assert guarded(seen, logits, DOUBTFUL) is None
    assert np.array_equal(guarded(seen, logits, DOUBTFUL, previous=held), held)
    assert guarded(seen, logits, NO, previous=held) is None
    moved = np.roll(logits, 1, axis=1)
    assert not guarded(seen, moved, previous=held)[BAND][moved[0] < 0].any()


def test_the_matte_is_steadier_along_a_track_than_frame_by_frame(finder, seen, pair):
    worn, random, tracked, alone = painted(seen.real, 0.5 * pair[0]), np.random.default_rng(0), [None], []
    for _ in range(8):
        real = (worn + random.normal(0, 8, worn.shape)).clip(0, 255).astype(np.uint8)
        tracked.append(finder.find(real, seen.points, tracked[-1]))
        alone.append(finder.find(real, seen.points).matte)
    assert np.abs(np.diff([t.matte for t in tracked[1:]], axis=0)).sum() < 0.75 * np.abs(np.diff(alone, axis=0)).sum()


def followed(finder, pictures, points):
    found = None
    return [(found := finder.find(real, points, found)).matte for real in pictures]


def test_a_bare_face_is_seldom_searched_and_glasses_put_on_are_found(finder, seen, pair, monkeypatch):
    searches, find = [], GlassesFinder.find
    monkeypatch.setattr(GlassesFinder, "find", lambda *arguments: searches.append(1) or find(*arguments))
    followed(finder, [seen.real] * 50, seen.points)
    assert len(searches) < 12
    pictures = [seen.real] * 10 + [painted(seen.real, pair[0])] * BARE_EVERY_FRAMES
    assert followed(finder, pictures, seen.points)[-1] is not None


@pytest.mark.parametrize("frames_worn", [2, 3])
def test_glasses_taken_off_leave_no_eye_in_view(finder, seen, pair, frames_worn):
    dark, clear = ([painted(seen.real, matte)] * frames_worn for matte in (0.95 * sum(pair), pair[0]))
    assert [matte is None for matte in followed(finder, [*dark, seen.real], seen.points)[-2:]] == [False, True]
    assert followed(finder, [*clear, seen.real, seen.real], seen.points)[-1] is None


def test_between_searches_a_frame_moves_with_the_nose_but_not_through_a_jump(finder, seen, pair):
    found = finder.find(painted(seen.real, pair[0]), seen.points).glasses
    moved = found.moved_to(np.add(seen.points, (0, 2 / WINDOW_PX)))
    assert np.allclose(moved.matte, np.roll(found.matte, 2, axis=0), atol=0.01)
    assert found.moved_to(seen.points + 0.1) is None


def test_a_pack_without_the_network_draws_over_glasses(tmp_path, seen, pair):
    shutil.copy(WEIGHTS / OCCLUDERS_FILE, tmp_path)
    assert OccluderFinder(tmp_path).find(painted(seen.real, pair[0]), seen.points).matte is None


def test_the_stranger_wears_the_glasses(pack, observe, seen):
    frame, _ = glasses(seen.mesh.points_px, len(faces.portrait()))
    behind = observe(rgb := painted(faces.portrait(), frame, (20, 40, 150)))
    after = pasted(rendered(pack, behind, pack.start([behind], np.random.default_rng(0))), rgb)
    # The stranger's proportions move the frame a little, so its blue is counted and not compared in place.
    blue_before, blue_after = (np.sum(p[85:125, 190:260, 2] > p[85:125, 190:260, 0] + 60.0) for p in (rgb, after))
    assert blue_after > 0.7 * blue_before > 0
    assert not faces.is_untouched(rgb, after, np.array([195, 118, 255, 160]))


def test_dark_glasses_do_not_loosen_the_likeness_check_as_a_hand_does(pack, observe, seen, monkeypatch):
    behind = observe(painted(faces.portrait(), 0.95 * sum(glasses(seen.mesh.points_px, len(faces.portrait())))))
    assert behind.occluded_share > 0.15

    def is_shown(observation):
        """When it is a little too like the face in this frame, and unlike the track's running mean."""
        starter = WarmStarter(pack, Settings(steps=3, check_every_frames=1), np.random.default_rng(0))
        starter.advance({0: [observation]})
        track = starter._tracks[0]
        new, real = (pack.identities(pack.view([observation], latents))[0] for latents in (track.latent[None], None))
        track.identity = -new
        with monkeypatch.context() as patch:
            patch.setattr(pack, "identity_limit", float(new @ real) - 0.05)
            return bool(starter.advance({0: [observation]}, hurried=True))

    assert not is_shown(behind)
    assert is_shown(dataclasses.replace(behind, held_share=behind.occluded_share))


def test_brightening_dark_lenses_brings_out_no_eyes(pack, observe, seen):
    side_px = len(faces.portrait())
    behind = observe(rgb := painted(faces.portrait(), 0.85 * sum(glasses(seen.mesh.points_px, side_px))))
    assert behind.occluders.glasses.are_dark
    eyes = raster.polygons([seen.mesh.points_px[PARTS[eye]] / side_px for eye in ("left_eye", "right_eye")], side_px)
    latent, not_wiped = pack.start([behind], np.random.default_rng(0)), dataclasses.replace(behind, occluders=None)
    wiped, kept = (
        np.median(np.abs(cv2.Laplacian(pasted(rendered(pack, one, latent), rgb), cv2.CV_32F, ksize=3))[eyes > 0.5])
        for one in (behind, not_wiped)
    )
    assert wiped < 0.3 * kept
