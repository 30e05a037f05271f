"""The command in a process of its own, ended from outside."""

import json
import signal
import time

import psutil

from pipelines.rig.processes import Relay, wait_for
from tests.live.mjpeg import RATE

FLAGS = "--mode", "solid", "--detector", "embedded", "--hide", "none", "--max-wait", "5"


def test_sigterm_closes_everything_though_camera_and_server_have_stalled(server, mjpeg, recorded, tmp_path):
    outputs = "-o", server.url("safe"), "--record", tmp_path / "rec", "--report", tmp_path / "report.json"
    with Relay(tmp_path, mjpeg.url(), *outputs, *FLAGS, "--stall-after", "10m") as relay:
        wait_for(lambda: relay.metric("healthy"), "the relay to work")
        children = psutil.Process(relay.process.pid).children()
        server.stall()
        mjpeg.flowing.clear()
        time.sleep(3 / RATE)  # for the frame on its way
        relay.process.send_signal(signal.SIGTERM)
        relay.process.send_signal(signal.SIGINT)
        assert relay.process.wait(30) == 0
    assert [child.is_running() for child in children] == [False]
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["frames"], report["stopped_in_time"]) == (len(recorded()), False)  # the receiver is still waiting
    assert "s3cr" not in relay.log.read_text()


def test_after_kill_9_the_recordings_play_and_little_is_lost(mjpeg, footage, recorded, tmp_path):
    with Relay(tmp_path, mjpeg.url(), "-o", tmp_path / "rec", "--segment", "2s", *FLAGS) as relay:
        wait_for(lambda: relay.metric("frames_total") > 25 and not relay.metric("queue_depth"), "some video")
        relay.kill()
        sent = mjpeg.sent
    assert "Warning:" not in relay.log.read_text()
    assert len(recorded()) >= sent - 2 * RATE
    assert not any(map(footage.is_exposed, recorded()))
