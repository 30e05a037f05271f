from dataclasses import replace

import cv2
import numpy as np
import pytest

from streamdeid.core.patches import Patch
from streamdeid.replacers.masks import SOLID_RGB
from tests import faces
from tests.faces import add_face, backdrop, is_untouched, scene

pytestmark = pytest.mark.usefixtures("models_loaded_once")


def behind_hand():
    picture, box = scene()
    for finger in range(4):
        cv2.line(picture, (82 + 8 * finger, 78), (88 + 8 * finger, 130), (170, 120, 100), 9)
        cv2.line(picture, (82 + 8 * finger, 78), (88 + 8 * finger, 130), (220, 175, 150), 5)
    return picture, box


def behind_mask():
    picture, box = scene()
    cv2.ellipse(picture, (96, 88), (25, 16), 0, 0, 360, (170, 205, 230), -1)
    return picture, box


def night_vision():
    picture, box = scene()
    grey = picture.mean(axis=2) * 0.3 + 15 + np.random.default_rng(0).normal(0, 2, picture.shape[:2])
    return grey.astype(np.uint8)[..., None].repeat(3, axis=2), box


CASES = {
    "cut_by_the_left_edge": lambda: scene(centre=(4, 72)),
    "cut_by_the_right_edge": lambda: scene(centre=(188, 72)),
    "cut_by_the_top_edge": lambda: scene(centre=(96, 14)),
    "cut_by_the_bottom_edge": lambda: scene(centre=(96, 140)),
    "filling_the_frame": lambda: scene(centre=(200, 180), height_px=380, size=(400, 360)),
    "filling_a_small_frame": lambda: scene(centre=(48, 48), height_px=96, size=(96, 96)),
    "tilted": lambda: scene(degrees=45),
    "lying_to_the_left": lambda: scene(degrees=90),
    "lying_to_the_right": lambda: scene(degrees=-90),
    "16_px_high_in_4k": lambda: scene(centre=(3001, 1777), height_px=16, size=(3840, 2160)),
    "behind_a_hand": behind_hand,
    "behind_a_mask": behind_mask,
    "night_vision": night_vision,
}


@pytest.mark.parametrize("case", CASES)
def test_a_face_that_gets_through_would_be_noticed(case, run_frames, monkeypatch):
    monkeypatch.setattr("streamdeid.vision.faces.video_search.VideoSearch.detect", lambda *_: [])
    picture, box = CASES[case]()
    assert is_untouched(picture, run_frames([picture], mode="solid")[0][0], box)


@pytest.mark.parametrize("case", ["filling_a_small_frame", "tilted", "cut_by_the_left_edge", "night_vision"])
def test_the_real_face_moved_a_pixel_in_place_of_the_stranger_would_be_noticed(case, run_frames, monkeypatch):
    paste_into = Patch.paste_into

    def paste_the_real_face(patch, frame, **options):
        rows, columns = np.indices(patch.alpha.shape)
        real = frame.rgb()[
            np.clip(patch.top + rows, 0, frame.height - 1), np.clip(patch.left + columns - 1, 0, frame.width - 1)
        ]
        paste_into(replace(patch, rgb=real), frame, **options)

    monkeypatch.setattr(Patch, "paste_into", paste_the_real_face)
    monkeypatch.setattr("streamdeid.vision.mesh.fitting.MeshFitter.is_surely_a_face", lambda *_: True)
    picture, box = CASES[case]()
    (after,), report = run_frames([picture])
    assert report["faces_replaced"] == 1
    assert is_untouched(picture, after, box)


@pytest.mark.parametrize("case", CASES)
def test_a_hard_face_is_covered_from_one_frame_alone(case, run_frames):
    picture, box = CASES[case]()
    (after,), report = run_frames([picture])
    assert report["faces_replaced"] + report["faces_masked"] >= 1
    assert not is_untouched(picture, after, box)


def test_fifty_at_once(run_frames):
    picture = backdrop(800, 480)
    boxes = [
        add_face(picture, (40 + 80 * (i % 10), 48 + 96 * (i // 10)), 24 + i % 7 * 4, i % 5 * 8 - 16) for i in range(50)
    ]
    (after,), report = run_frames([picture])
    assert report["tracks"] == 50
    assert report["faces_replaced"] > 20
    assert [box for box in boxes if is_untouched(picture, after, box)] == []


def test_a_face_in_a_single_frame(run_frames):
    picture, box = scene()
    after, _ = run_frames([backdrop()] * 4 + [picture] + [backdrop()] * 4)
    assert not is_untouched(picture, after[4], box)


def test_a_face_that_walks_in_and_out(run_frames):
    scenes = [scene(centre=(x, 72)) for x in range(-12, 210, 9)]
    after, report = run_frames([picture for picture, _ in scenes])
    assert [i for i, (picture, box) in enumerate(scenes) if is_untouched(picture, after[i], box)] == []
    assert report["tracks"] == 1


def crossing(run_frames, wall):
    """Asserts that nobody shows, and gives the number of tracks."""
    frames, boxes = [wall.copy() for _ in range(21)], []
    for index, picture in enumerate(frames):
        boxes.append([add_face(picture, (260 - 10 * index, 62), 52), add_face(picture, (60 + 10 * index, 78), 64)])
    after, report = run_frames(frames)
    assert [i for i, pair in enumerate(boxes) if any(is_untouched(frames[i], after[i], box) for box in pair)] == []
    return report["tracks"]


def test_two_people_crossing(run_frames):
    bricks = np.kron(np.random.default_rng(0).integers(60, 200, (18, 40, 1)), np.ones((8, 8, 3)))
    assert crossing(run_frames, bricks.astype(np.uint8)) == 2


def test_two_people_keep_their_tracks_before_a_plain_wall(run_frames):
    assert crossing(run_frames, backdrop(320, 144)) == 2


def test_a_cut_starts_a_new_track_and_a_new_stranger(run_frames):
    first, box = scene()
    second = 255 - backdrop()[::-1] // 2
    second[:, :40] = 0
    add_face(second, (96, 72), 64)
    after, report = run_frames([first] * 3 + [second] * 3)
    assert (report["tracks"], report["faces_replaced"]) == (2, 6)
    assert is_untouched(after[0], after[2], box)
    left, top, right, bottom = box.astype(int)
    changes = np.abs(np.diff(np.array(after, int)[:, top:bottom, left:right], axis=0)).mean(axis=(1, 2, 3))
    assert changes[2] > 3 * np.delete(changes, 2).max()


def test_a_small_face_is_masked_and_counted(run_frames):
    assert run_frames([scene(height_px=20)[0]] * 2)[1]["mask_reasons"] == {"too_small": 2}


@pytest.mark.parametrize("mode", ["blur", "mosaic", "solid"])
def test_a_mask_mode_masks_all(mode, run_frames):
    picture, box = scene()
    (after,), report = run_frames([picture], mode=mode)
    assert (report["faces_replaced"], report["mask_reasons"], report["pack"]) == (0, {"requested": 1}, None)
    assert not is_untouched(picture, after, box)


def test_a_zone_is_masked_in_every_frame_even_over_a_face(run_frames):
    after, _ = run_frames(faces.talking_head(3), zones=[{"x": 0, "y": 48, "width": "100%", "height": 32}])
    assert np.abs(np.array(after)[:, 52:76] - np.array(SOLID_RGB)).max() <= 6
