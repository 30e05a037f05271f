"""Detection in a child process gives what it gives in this one, or stops the job."""

import itertools
import sys
import time

import cv2
import numpy as np
import psutil
import pytest

from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.core.choices import TARGETS
from streamdeid.pipeline import find_apart
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.vision.motion.search import CAMERA_MOVES
from streamdeid.vision.toolbox import Toolbox
from tests import faces
from tests.media.awkward import write_video
from tests.media.viewing import watch

pytestmark = pytest.mark.skipif(sys.platform == "win32" or cv2.getNumberOfCPUs() < 2, reason="it needs a second core")


@pytest.fixture
def children(monkeypatch, models_loaded_once):
    """Those that are started, as by the command on a long video."""
    started, start = [], find_apart.Child
    monkeypatch.setattr(find_apart, "is_ours_alone", lambda: True)
    monkeypatch.setattr(find_apart, "LEAST_FRAMES", 5)
    monkeypatch.setattr(find_apart, "Child", lambda module: started.append(start(module)) or started[-1])
    yield started
    assert all(child.process.returncode is not None for child in started)


def run(clip, name, **settings):
    """In a lossless codec, since x264 does not always give the same bytes twice."""
    output = clip.with_name(f"{name}.mkv")
    report = anonymise(clip, output, Settings(detector="embedded", seed=0, codec="ffv1", **settings))
    assert report["faces_replaced"] + report["faces_masked"] >= report["frames"]
    return np.array(watch(output).pictures).tobytes(), report["files"][0]["warnings"]


def change_fourth_frame(monkeypatch, change):
    count, send = itertools.count(1), find_apart._send
    monkeypatch.setattr(
        find_apart, "_send", lambda child, frame: send(child, change(child, frame) if next(count) == 4 else frame)
    )


@pytest.mark.parametrize(("hide", "ahead"), [*zip(TARGETS.names, itertools.cycle([0, 4, 60]))])
def test_the_output_and_the_warnings_are_the_same(children, monkeypatch, tmp_path, hide, ahead):
    clip = write_video(tmp_path / "in.mp4", [np.roll(faces.scene()[0], 3 * shift, axis=1) for shift in range(8)])
    settings = {"look_ahead_frames": ahead, "hide": hide}
    here = run(clip, "here", jobs=1, **settings)
    assert not children and (CAMERA_MOVES in here[1]) == (hide in ("heads", "motion", "people"))
    monkeypatch.delattr(DetectAndTrack, "_look")  # so that this process cannot do it
    assert run(clip, "apart", **settings) == here


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda child, frame: child.process.kill() or frame, "was killed"),
        (lambda child, frame: lambda: "cannot be pickled", "was killed"),
        (lambda child, frame: None, "was killed"),
        (lambda child, frame: setattr(frame, "samples", "no picture") or frame, "the detect stage failed"),
        (lambda child, frame: setattr(frame, "index", 99) or frame, "frame 3 was given the regions of frame 99"),
    ],
    ids=["killed", "not sent", "ends early", "fails", "out of step"],
)
def test_a_fault_in_the_child_leaves_no_output(children, monkeypatch, clip, change, cause):
    change_fourth_frame(monkeypatch, change)
    with pytest.raises(StreamdeidError, match=cause):
        run(clip, "out")
    assert len(children) == 1 and list(clip.parent.iterdir()) == [clip]


@pytest.mark.parametrize("fault", ["no Python", "other models"])
def test_a_child_that_would_not_do_the_same_is_not_used(children, monkeypatch, clip, fault):
    here = run(clip, "here", jobs=1)
    monkeypatch.delattr(find_apart.FindApart, "_found_by")
    if fault == "no Python":
        monkeypatch.setattr(sys, "executable", str(clip.with_name("python")))
    else:
        monkeypatch.setattr(Toolbox, "hashes", lambda _: {"detector/other.onnx": "0" * 64})
    assert run(clip, "out") == here


def test_a_mask_a_short_clip_and_a_callers_program_start_no_child(children, monkeypatch, clip):
    run(clip, "mask", mode="solid")
    run(clip, "short", end=0.3)
    monkeypatch.setattr(find_apart, "is_ours_alone", lambda: False)
    run(clip, "caller")
    assert not children


def test_more_jobs_than_a_short_video_can_use_still_start_one(children, clip):
    run(clip, "out", jobs=2)
    assert len(children) == 1


def test_the_command_starts_one_which_ends_with_it(tmp_path):
    clip = write_video(tmp_path / "in.mp4", [faces.scene()[0]] * 3 * find_apart.LEAST_FRAMES)
    with psutil.Popen([sys.executable, "-m", "streamdeid", "run", clip, "--detector", "embedded"]) as command:
        while not (found := [one for one in command.children() if "streamdeid.pipeline.find_process" in one.cmdline()]):
            assert command.poll() is None
            time.sleep(0.02)
        command.kill()
    for _ in range(600):
        if not found[0].is_running() or found[0].status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.1)
    pytest.fail("the child is still there")
