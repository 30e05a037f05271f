"""Whole relays, from a Motion JPEG camera into recordings."""

import threading
import time
from dataclasses import replace

import cv2
import pytest

from pipelines.rig.footage import Footage, number_of
from pipelines.rig.processes import free_port, wait_for
from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.core.stage import Stage
from streamdeid.live import inbox
from streamdeid.pipeline.models import Models
from streamdeid.replacers.strangers.in_background import START_FRAMES
from tests.live.mjpeg import PASSWORD


class Trouble(Stage):
    name = "trouble"
    pause_seconds, error = 0.0, None

    def __call__(self, records):
        for record in records:
            time.sleep(self.pause_seconds)
            if self.error:
                raise self.error
            yield record


@pytest.fixture
def trouble(monkeypatch):
    """A stage just before the blend, which can be made slow or broken."""
    stage, make_chain = Trouble(), Models.chain

    def with_trouble(*arguments, **keywords):
        chain = make_chain(*arguments, **keywords)
        return replace(chain, prepare=[*chain.prepare, stage])

    monkeypatch.setattr(Models, "chain", with_trouble)
    return stage


def test_overload_skips_refinement_then_masks_then_drops_and_passes(
    mjpeg, footage, trouble, relaying, recorded, tmp_path, monkeypatch
):
    monkeypatch.setattr(inbox, "HOLD_SECONDS", 0.5)
    with relaying(mjpeg.url(), tmp_path / "rec", mode="synthesise", steps=3, max_wait=1) as relay:
        relay.until("faces_replaced_total")
        trouble.pause_seconds = 0.2
        relay.until("frames_dropped_total", 2, reason="overloaded")
        assert relay.metric("queue_depth", queue="admit") <= inbox.MOST_WAITING_FRAMES
        trouble.pause_seconds = 0.0
        wait_for(lambda: relay.metric("load") < inbox.Load.MASKING, "the load to pass")
        relay.until("faces_replaced_total", relay.metric("faces_replaced_total") + 8)
    (camera,) = relay.report["cameras"]
    assert camera["frames_hurried"] > 0
    assert camera["mask_reasons"]["starting"] >= START_FRAMES
    assert camera["frames_masked"] >= camera["mask_reasons"]["overloaded"] > 0
    assert len(recorded()) == camera["frames"]
    assert not any(map(footage.is_exposed, recorded()))


def test_a_failing_stage_withholds_its_frames_and_is_started_again(
    mjpeg, footage, trouble, relaying, recorded, tmp_path, caplog
):
    trouble.error = ValueError("broken")
    with relaying(mjpeg.url(), tmp_path / "rec") as relay:
        relay.until("frames_dropped_total", 6, reason="failed")
        assert (relay.metric("frames_total"), list((tmp_path / "rec").iterdir())) == (0, [])
        trouble.error = None
        relay.until("healthy")
    assert caplog.text.count("anonymising is down: the trouble stage failed: ValueError: broken") == 1
    assert not any(map(footage.is_exposed, recorded()))


def test_a_stall_and_a_new_resolution_are_survived(mjpeg, footage, relaying, recorded, tmp_path, caplog):
    odd = Footage.of_one_face(10, (191, 143))
    threads = threading.active_count()
    with relaying(mjpeg.url(), tmp_path / "rec", stall_after=1) as relay:
        relay.more(3)
        mjpeg.flowing.clear()
        wait_for(lambda: "is down" in caplog.text, "the stall to be noticed")
        mjpeg.flowing.set()
        relay.until("reconnects_total", part="input")
        relay.more(3)
        mjpeg.show(odd.pictures)
        wait_for(lambda: "the picture is now 191x143" in caplog.text, "the new size")
        relay.more(8)
    assert "is down: it has stalled" in caplog.text
    assert {picture.shape[:2] for picture in recorded()} == {(128, 160), (144, 192)}
    for picture in recorded():
        is_odd = picture.shape[1] == 192
        assert not (odd.is_exposed(cv2.resize(picture, (191, 143))) if is_odd else footage.is_exposed(picture))
    wait_for(lambda: threading.active_count() <= threads, "every thread to end")


def test_failing_cameras_do_not_disturb_a_working_one(mjpeg, footage, relaying, recorded, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", PASSWORD)
    loads, load = [], Models.__init__
    monkeypatch.setattr(Models, "__init__", lambda *arguments: loads.append(load(*arguments)))
    (path := tmp_path / "cameras.toml").write_text(f"""
        segment = "1s"
        [[cameras]]
        name = "door"
        input = "{mjpeg.url("${SECRET}")}"
        [[cameras]]
        name = "unplugged"
        input = "/dev/v4l/by-id/no-such-camera"
        [[cameras]]
        name = "locked"
        input = "{mjpeg.url("wrong")}"
        [[cameras]]
        name = "misplaced zone"
        input = "{mjpeg.url()}"
        zones = [{{x = 5000, y = 0, width = 9, height = 9}}]
    """)
    with relaying(path, tmp_path / "rec") as relay:
        relay.more(25, camera="door")
        assert relay.metric("healthy") == relay.metric("healthy", camera="door") == 1
        assert relay.metric("latency_seconds_count", camera="door") >= 25
        assert relay.metric("frames_per_second", camera="door") > 0
    problems = [" ".join(camera["problems"].values()) for camera in relay.report["cameras"]]
    assert problems[:3] == ["", "No such file or directory", "wrong user name or password"]
    assert "covers nothing" in problems[3]
    assert len(loads) == 1
    assert len(list(tmp_path.glob("rec/door_*Z.mp4"))) == len(list(tmp_path.glob("rec/*"))) >= 2
    numbers = [number_of(picture) for picture in recorded()]
    assert numbers == [number % len(footage.pictures) for number in range(len(numbers))]
    assert not any(map(footage.is_exposed, recorded()))


def test_a_timed_run_that_relayed_nothing_fails(tmp_path, monkeypatch, caplog):
    def wait_after_the_first_try(_):
        wait_for(lambda: "is down" in caplog.text, "the first try")

    settings, stop = Settings(mode="solid", detector="embedded", end=1e-6), threading.Event()
    monkeypatch.setattr(stop, "wait", wait_after_the_first_try)
    with pytest.raises(StreamdeidError, match=r"camera: nothing was relayed: Connection refused \(input\)"):
        anonymise(f"rtsp://127.0.0.1:{free_port()}/camera", tmp_path, settings, stop=stop)
