"""A fault is injected into each stage in turn."""

import dataclasses
import itertools

import numpy as np
import pytest
import torch

from streamdeid import StreamdeidError
from streamdeid.media.video_frame import VideoFrame
from streamdeid.media.video_sink import VideoSink
from streamdeid.media.video_source import VideoSource
from streamdeid.pipeline import blend
from streamdeid.replacers.packs.compact.occluders import OccluderFinder
from streamdeid.replacers.packs.compact.pack import CompactPack
from streamdeid.replacers.strangers.optimiser.descent import Optimiser
from streamdeid.vision.faces.detectors.embedded import EmbeddedDetector
from streamdeid.vision.tracker import Tracker
from tests import faces

PICTURE, BOX = faces.scene()
FRAMES = [PICTURE] * 6


def fail(_):
    raise RuntimeError("injected")


def nan(tensor):
    return tensor * torch.nan


@pytest.fixture
def inject(monkeypatch):
    def spoil(owner, name, change, calls=range(10**6)):
        real, count = getattr(owner, name), itertools.count()
        monkeypatch.setattr(
            owner, name, lambda *a, **k: (change if next(count) in calls else lambda x: x)(real(*a, **k))
        )

    return spoil


@pytest.mark.parametrize(
    ("owner", "name", "change", "reason"),
    [
        (CompactPack, "observe", fail, "failed"),
        (CompactPack, "observe", lambda seen: dataclasses.replace(seen, maps=nan(seen.maps)), "too_similar"),
        (OccluderFinder, "find", fail, "failed"),
        (CompactPack, "start", fail, "failed"),
        (CompactPack, "start", nan, "too_similar"),
        (CompactPack, "identities", nan, "too_similar"),
        (CompactPack, "identities", lambda identities: identities * 0 + 128**-0.5, "too_similar"),
        (Optimiser, "descend", fail, "failed"),
        (Optimiser, "descend", nan, "too_similar"),
        (CompactPack, "render_many", fail, "failed"),
    ],
)
def test_a_fault_in_synthesis_masks_the_face(inject, run_frames, owner, name, change, reason):
    inject(owner, name, change)
    after, report = run_frames(FRAMES, steps=8)
    assert (report["faces_replaced"], report["mask_reasons"]) == (0, {reason: len(FRAMES)})
    assert not any(faces.is_untouched(PICTURE, result, BOX) for result in after)
    assert any("injected" in warning for warning in report["files"][0]["warnings"]) == (change is fail)


def test_nan_in_a_frame_between_two_checks_masks_that_frame(inject, run_frames):
    inject(CompactPack, "observe", lambda seen: dataclasses.replace(seen, maps=nan(seen.maps)), calls=[2])
    after, report = run_frames(FRAMES)
    assert (report["faces_replaced"], report["mask_reasons"]) == (5, {"failed": 1})
    assert not faces.is_untouched(PICTURE, after[2], BOX)


@pytest.mark.parametrize("change", [fail, nan])
def test_a_track_recovers_from_one_bad_optimisation(inject, run_frames, change):
    inject(Optimiser, "descend", change, calls=[0])
    assert run_frames(FRAMES)[1]["faces_replaced"] == 5


@pytest.mark.parametrize(
    ("owner", "name", "change", "message"),
    [
        (VideoSource, "frames", lambda frames: (f if f.index < 3 else fail(f) for f in frames), "decode stage"),
        (EmbeddedDetector, "candidates", fail, "detect stage"),
        (EmbeddedDetector, "candidates", lambda rows: rows * np.nan, "not numbers"),
        (Tracker, "regions_at", fail, "detect stage"),
        (blend, "composite", fail, "blend stage"),
        (VideoFrame, "_paste", fail, "blend stage"),
        (VideoSink, "write", fail, "encode stage"),
    ],
)
def test_any_other_fault_stops_the_job_and_leaves_nothing(inject, run_frames, tmp_path, owner, name, change, message):
    inject(owner, name, change, calls=range(0 if owner is VideoSource else 3, 99))
    with pytest.raises(StreamdeidError, match=message):
        run_frames(FRAMES)
    assert [path.name for path in tmp_path.iterdir()] == ["in.mp4"]
