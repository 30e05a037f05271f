"""The search that skips unchanged places, against `Detector.detect` on every whole frame."""

from copy import copy
from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamdeid.core.boxes import overlaps
from streamdeid.vision.faces import gate
from streamdeid.vision.faces.changes import Brightness, Changes
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.detectors.yunet import YuNetDetector
from streamdeid.vision.faces.level import SWEEP_BANDS, SWEEP_EVERY_FRAMES
from streamdeid.vision.faces.video_search import VideoSearch
from streamdeid.vision.faces.windows import CELL_PX, windows_over
from streamdeid.vision.pyramid import halved
from tests import faces
from tests.shared.material import CLIPS

LEAST, SURE = 0.27, 0.6


def room(width=352, height=224):
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 40, (height, width)), (0, 0), 3)
    return (faces.backdrop(width, height) + texture[..., None]).astype(np.uint8)


def with_face(centre, height_px, picture=None):
    picture = room() if picture is None else picture.copy()
    faces.add_face(picture, centre, height_px)
    return picture


def searched(detector, frames):
    """Each frame's faces, and the area that went through the network over the frame's."""
    spy, areas = copy(detector), []
    spy.candidates = lambda rgb, least: areas.append(rgb.size) or detector.candidates(rgb, least)
    search, found, shares = VideoSearch(spy, least_score=LEAST, sure_score=SURE), [], []
    for rgb in frames:
        areas.clear()
        found.append(search.detect(rgb))
        shares.append(sum(areas) / rgb.size)
    return found, shares


def is_changed(before, after):
    changes = Changes(before.shape)
    changes.note_searched(changes.find(Brightness.of(before.shape, halved(before))) | True)
    return changes.find(Brightness.of(after.shape, halved(after))).any()


def assert_agree(found, plain):
    sure = [face for face in plain if face.score >= SURE + 0.05]
    assert sure
    for face in sure:
        overlap = overlaps(face.box_px, np.reshape([other.box_px for other in found], (-1, 4)))
        assert overlap.max(initial=0) > 0.75
        assert found[overlap.argmax()].score >= max(SURE, face.score - 0.1)


@pytest.mark.parametrize("size", [(352, 224), (1, 1), (700, 3), (33, 65)])
def test_the_first_frame_of_each_size_is_searched_whole(any_detector, size):
    picture = with_face((100, 90), 70, room(*size))
    found, plain = (
        searched(any_detector, [room(320, 200), picture])[0][-1],
        any_detector.detect(picture, LEAST),
    )
    assert [face.box_px.tolist() for face in found] == [face.box_px.tolist() for face in plain]


def test_a_still_scene_with_sensor_noise_is_hardly_searched(any_detector):
    noise = np.random.default_rng(0).normal(0, 2, (8, 224, 352, 3))
    assert np.mean(searched(any_detector, (room() + noise).round().astype(np.uint8))[1][1:]) < 0.1


@pytest.mark.parametrize(("gain", "haze"), [(1, 0), (0.15, 0), (0.25, 150)])
@pytest.mark.parametrize(
    ("centre", "height_px"), [((160, 96), 32), ((201, 135), 40), ((340, 30), 60), ((150, 110), 150)]
)
def test_a_face_in_one_frame_is_found_however_small_or_faint(any_detector, centre, height_px, gain, haze):
    empty, full = ((rgb * gain + haze).astype(np.uint8) for rgb in (room(), with_face(centre, height_px)))
    found, _ = searched(any_detector, [empty, empty, full, empty])
    assert_agree(found[2], any_detector.detect(full, LEAST))
    assert [face for face in found[3] if face.score >= SURE] == []


@pytest.mark.parametrize("centre", [(160, 96), (168, 104), (175, 81)])
def test_a_dim_face_of_16_px_is_found_wherever_it_lies_on_the_grid(detector, centre):
    empty, full = room() // 3, with_face(centre, 16) // 3
    (face,), (plain,) = searched(detector, [empty, full])[0][1], detector.detect(full, LEAST)
    assert (face.score, *face.centre_px / 20) == pytest.approx((plain.score, *plain.centre_px / 20), abs=0.1)


def test_a_fade_too_slow_to_see_between_frames_adds_up(any_detector):
    empty, full = room(224, 160) // 4, with_face((100, 70), 40, room(224, 160)) // 4
    frames = [cv2.addWeighted(empty, 1 - share, full, share, 0) for share in np.linspace(0, 1, 60)]
    assert not any(is_changed(before, after) for before, after in pairwise(frames))
    assert is_changed(frames[0], frames[20])
    found, _ = searched(any_detector, frames[:40])
    assert_agree(found[-1], any_detector.detect(frames[39], LEAST))


def test_a_face_is_found_whole_when_only_its_hidden_part_changes(any_detector):
    full = with_face((176, 112), 64)
    hidden = full.copy()
    hidden[:120] = room()[:120]
    assert_agree(searched(any_detector, [hidden, full])[0][1], any_detector.detect(full, LEAST))


def test_a_face_that_keeps_still_is_found_in_every_frame(any_detector):
    found, shares = searched(any_detector, [with_face((90, 80), 40)] * 9)
    assert all(faces_found[0].score >= SURE for faces_found in found)
    assert max(shares[1:]) < 0.5


def test_the_middle_of_a_large_face_is_skipped_but_not_a_face_at_its_edge(any_detector):
    large = with_face((330, 330), 560, room(704, 672))
    talking = large.copy()
    talking[330:440, 270:390] = large[320:430, 270:390]
    joined = with_face((110, 570), 40, large)
    found, shares = searched(any_detector, [large, talking, joined])
    assert shares[1] < 0.16  # the coarser levels alone
    assert_agree(found[2], any_detector.detect(joined, LEAST))


def test_part_of_a_large_face_does_not_shrink_its_box(yunet_path):
    detector = YuNetDetector(Path(yunet_path))
    with av.open(CLIPS / "close-up.mp4") as container:
        frames = [image.to_ndarray(format="rgb24") for image in islice(container.decode(video=0), 16)]
    for found, rgb in zip(searched(detector, frames)[0], frames, strict=True):
        assert_agree(found, detector.detect(rgb, LEAST))


def test_a_change_that_goes_unnoticed_is_found_by_the_sweep(detector, monkeypatch):
    find = Changes.find
    monkeypatch.setattr(Changes, "find", lambda *arguments: find(*arguments) & False)
    frames = [room(192, 192), *[with_face((90, 20), 30, room(192, 192))] * SWEEP_BANDS * SWEEP_EVERY_FRAMES]
    found, _ = searched(detector, frames)
    assert (len(found[1]), len(found[-1])) == (0, 1)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 60), st.integers(1, 30), st.sampled_from([0.002, 0.02, 0.2]), st.integers(0, 99))
def test_each_marked_cell_is_in_one_window_with_all_its_neighbours(rows, columns, share, seed):
    cells = np.random.default_rng(seed).random((2 * rows, 2 * columns)) < share
    windows = windows_over(cells) // CELL_PX
    marked = np.argwhere(cells)[:, None, ::-1]
    holds = (windows[:, :2] <= (marked - 1).clip(0)) & (windows[:, 2:] >= np.minimum(marked + 2, cells.shape[::-1]))
    assert holds.all(axis=2).any(axis=1).all()
    assert (windows[:, 2:] - windows[:, :2]).prod(axis=1).sum() <= cells.size


@pytest.mark.parametrize(("coarse_share", "sure_frames"), [(0.01, 3), (0.55, 1)])
def test_a_large_face_that_only_the_finest_level_is_sure_of_is_not_lost(detector, coarse_share, sure_frames):
    blind, doubt = copy(detector), [1, 1, 1, 1, 1, coarse_share]
    blind.at_full_size = lambda rows, depth: detector.at_full_size(rows * (doubt if depth else 1), depth)
    frames = [empty := room(640, 384), *[with_face((200, 150), 112, empty)] * 3]
    found, plain = searched(blind, frames)[0], blind.detect(frames[1], LEAST)
    assert plain[0].size_px > 100
    for faces_in_frame in found[1 : 1 + sure_frames]:
        assert_agree(faces_in_frame, plain)
    for faces_in_frame in found[1:]:  # a doubtful detection is enough to continue its track
        assert overlaps(faces_in_frame[0].box_px, plain[0].box_px[None]) > 0.7


def pan(count, size=(512, 320)):
    """A camera that moves over a pattern, so that every cell changes in every frame."""
    texture = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 150, (size[1], 2 * size[0])), (0, 0), 1, sigmaY=12)
    wall = (faces.backdrop(2 * size[0], size[1]) + texture[..., None]).clip(0, 255).astype(np.uint8)
    return [wall[:, 7 * index : 7 * index + size[0]].copy() for index in range(count)]


def test_the_gate_spares_a_moving_camera_most_of_the_search(any_detector):
    ungated = copy(any_detector)
    ungated.least_gate_logit = None
    assert searched(ungated, pan(2))[1][1] > 1
    assert np.mean(searched(any_detector, pan(4))[1][1:]) < 0.5


@pytest.mark.parametrize(("gain", "haze"), [(1, 0), (0.2, 0), (0.25, 150)])
def test_faces_in_one_frame_of_a_moving_camera_pass_the_gate(any_detector, gain, haze):
    frames = pan(2)
    for centre, height_px in [((40, 40), 16), ((139, 53), 22), ((245, 60), 40), ((500, 70), 60), ((120, 215), 90)]:
        faces.add_face(frames[1], centre, height_px)
    faces.add_face(frames[1], (340, 220), 140)
    frames = [(rgb * gain + haze).astype(np.uint8) for rgb in frames]
    assert_agree(searched(any_detector, frames)[0][1], any_detector.detect(frames[1], LEAST))


def test_the_gate_says_of_a_few_cells_what_it_says_of_them_in_the_whole_picture():
    picture = with_face((400, 240), 24, with_face((72, 72), 24, pan(1)[0]))
    grey, cells = cv2.cvtColor(halved(picture), cv2.COLOR_RGB2GRAY), np.zeros((20, 32), bool)
    cells[3:6, 3:6] = cells[14:17, 24:27] = True
    few, whole = gate.logits_round(grey, cells), gate.logits_round(grey, cells | True)
    assert np.isinf(few[:, 10, 16]).all()
    assert few[0, cells].max() > 0
    assert few[0, cells].clip(min=-5) == pytest.approx(whole[0, cells].clip(min=-5), abs=1)


@pytest.mark.parametrize(("logit", "is_cut", "count"), [(-99, False, 0), (-99, True, 1), (np.nan, False, 1)])
def test_a_cut_is_not_gated_and_nan_rules_nothing_out(detector, monkeypatch, logit, is_cut, count):
    monkeypatch.setattr(gate, "logits_round", lambda _, cells: np.full((3, *cells.shape), logit))
    before, after = pan(2)
    search = VideoSearch(detector, least_score=LEAST, sure_score=SURE)
    search.detect(before)
    assert sum(face.score >= SURE for face in search.detect(with_face((200, 100), 24, after), is_cut)) == count


def test_a_higher_sensitivity_is_not_gated(detector, monkeypatch):
    monkeypatch.setattr(gate, "logits_round", lambda _, cells: np.full((3, *cells.shape), -99))
    before, after = pan(2)
    search = VideoSearch(detector, least_score=0.9 * LEAST, sure_score=0.9 * SURE)
    search.detect(before)
    assert sum(face.score >= SURE for face in search.detect(with_face((200, 100), 24, after))) == 1


class SwayedByContext(Detector):
    """Takes a white square for a face, with one score in a small window and another in a wide one."""

    name, sure_score, smallest_when_shrunk_px, searches_windows = "swayed", SURE, 26, True

    def __init__(self, narrow, wide):
        self.narrow, self.wide = narrow, wide

    def candidates(self, rgb, least_score):
        x, y, width, height = cv2.boundingRect((rgb[..., 0] == 255).astype(np.uint8))
        score = self.wide if min(rgb.shape[:2]) >= 150 else self.narrow
        return np.array([[x, y, x + width, y + height, 0, score]])[: int(width > 0)]


@pytest.mark.parametrize(("narrow", "wide"), [(0.63, 0.55), (0.55, 0.63)])
def test_whether_a_new_face_is_sure_does_not_hang_on_its_window(narrow, wide):
    empty, full = np.zeros((2, 384, 384, 3), np.uint8)
    full[180:204, 180:204] = 255
    (face,) = searched(SwayedByContext(narrow, wide), [empty, full])[0][1]
    assert face.score == wide


def test_a_new_face_that_just_misses_in_every_window_is_judged_in_the_whole_frame():
    swayed, (empty, full) = SwayedByContext(0.595, 0.595), np.zeros((2, 640, 640, 3), np.uint8)
    swayed.detect = SwayedByContext(0.605, 0.605).detect
    full[180:204, 180:204] = 255
    assert [found[0].score for found in searched(swayed, [empty, full, full])[0][1:]] == [0.605, 0.595]


def test_a_large_face_of_one_frame_gets_the_finest_levels_score(detector):
    """A window leaves that level's doubtful proposal to the next level, which thinks less of it."""
    doubtful = copy(detector)
    doubtful.candidates = lambda rgb, least: detector.candidates(rgb, least) * [1, 1, 1, 1, 1, 0.6]
    doubtful.at_full_size = lambda rows, depth: detector.at_full_size(rows * [1, 1, 1, 1, 1, 0.8**depth], depth)
    empty = room(640, 384)
    full = with_face((200, 150), 112, empty)
    plain = doubtful.detect(full, 0.2)[0]
    search = VideoSearch(doubtful, least_score=0.2, sure_score=SURE)
    search.detect(empty)
    assert search.detect(full)[0].score == plain.score
