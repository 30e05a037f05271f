"""The whole chain, on cameras that are turned, shaken or badly lit, and on things that only look like faces."""

import numpy as np
import pytest
import skimage.data

from pipelines.training.hard_conditions import CONDITIONS
from streamdeid import Settings
from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import Region
from streamdeid.core.tally import Tally
from streamdeid.media import array_frame
from streamdeid.replacers.strangers.align import AlignAndInvert
from streamdeid.vision.mesh.fitting import MeshFitter, Surroundings
from tests import faces
from tests.faces import add_face, is_untouched

pytestmark = pytest.mark.usefixtures("models_loaded_once")


@pytest.mark.parametrize("condition", ["upside down", "half width", "blinds"])
def test_a_face_on_a_hard_camera_is_covered(run_frames, condition):
    picture, box = faces.scene()
    picture, (box,) = CONDITIONS[condition](picture, box[None])
    after, _ = run_frames([picture] * 2)
    assert not any(is_untouched(picture, frame, box) for frame in after)


def test_a_squeezed_face_is_masked_since_no_stranger_fits_it(run_frames):
    picture, box = faces.scene(centre=(192, 72), height_px=100, size=(384, 144))
    _, report = run_frames([CONDITIONS["half width"](picture, box[None])[0]])
    assert (report["faces_replaced"], report["faces_masked"]) == (0, 1)


def test_a_stranger_on_an_upside_down_camera_is_upside_down_too(run_frames, detector):
    (after,), report = run_frames([faces.scene(height_px=90, degrees=180)[0]])
    righted = np.ascontiguousarray(after[::-1, ::-1])
    mesh = MeshFitter().fit(Surroundings(righted, np.zeros(2)), detector.detect(righted, 0.8)[0], None)
    assert report["faces_replaced"] == 1
    assert abs(mesh.window.roll) < 0.3


def test_a_mesh_that_also_fits_the_wrong_way_up_is_turned(monkeypatch):
    monkeypatch.setattr(
        "streamdeid.vision.mesh.fitting.LARGEST_ERROR", 0.1
    )  # so that this face lets the wrong one pass
    picture, face = faces.portrait()[:240, 124:324], Region(np.array([54.0, 64, 146, 176]), np.pi, 0.9)
    assert abs(MeshFitter().fit(Surroundings(picture, np.zeros(2)), face, None).window.roll) < 0.3


@pytest.mark.parametrize(("is_checked", "replaced"), [(True, 0), (False, 1)])
def test_a_headlamp_gets_no_stranger(run_frames, monkeypatch, is_checked, replaced):
    if not is_checked:
        monkeypatch.setattr(MeshFitter, "is_surely_a_face", lambda *_: True)
    lamp = skimage.data.stereo_motorcycle()[0][64:256, 448:640]
    assert run_frames([lamp])[1]["faces_replaced"] == replaced


def test_a_box_with_the_wrong_roll_gets_its_stranger_soon_after_the_face_shows(pack):
    box, frames = Region(np.array([66.0, 42, 126, 102]), 0.0, 1.0), [faces.scene(degrees=180)[0]] * 8
    frames[0] = np.zeros_like(frames[0])
    records = [
        TrackedFrame(array_frame(rgb, index, 0.0), [TrackedRegion(0, box)], frozenset([0]))
        for index, rgb in enumerate(frames)
    ]
    aligned = AlignAndInvert(pack, Settings(), Tally())(records)
    assert [record.faces[0].observation is not None for record in aligned] == [False] * 4 + [True] * 4


def test_a_face_keeps_its_track_when_the_light_turns_blue(run_frames):
    frames = faces.talking_head(6)
    frames = frames[:3] + [(rgb * (0.12, 0.12, 0.8)).astype(np.uint8) for rgb in frames[3:]]
    _, report = run_frames(frames, mode="solid")
    assert (report["tracks"], report["faces_masked"]) == (1, 6)


@pytest.mark.parametrize("is_followed", [True, False])
def test_a_shaking_camera_gives_one_mask_for_each_face(run_frames, monkeypatch, is_followed):
    if not is_followed:
        monkeypatch.setattr("streamdeid.vision.shake.Shake.offset_px", lambda *_: np.zeros(2))
    room = skimage.data.coffee()[:260, :400] // 2 + 60
    boxes = [add_face(room, (x, 130), 28) for x in (140, 260)]
    places = np.random.default_rng(0).integers(0, 60, (10, 2))
    frames = [room[y : y + 192, x : x + 320] for x, y in places]
    after, report = run_frames(frames, mode="solid")
    assert ((report["tracks"], report["faces_masked"]) == (2, 20)) == is_followed
    for before, frame, place in zip(frames, after, places, strict=True):
        assert not any(is_untouched(before, frame, box - np.tile(place, 2)) for box in boxes)
