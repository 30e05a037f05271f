"""Against a real MediaMTX."""

import json
import time

import av
import numpy as np
import psutil
import pytest

from pipelines.rig.footage import leaked, number_of, write_clip
from pipelines.rig.processes import MEDIAMTX, NO_MEDIAMTX, PASSWORD, Camera, Server, wait_for
from pipelines.rig.viewer import Viewer
from streamdeid.live import devices
from tests.live.mjpeg import RATE


@pytest.fixture
def publishers():
    """The commands of the processes that publish. What an earlier test left may be a zombie, which has none."""
    earlier = set(psutil.Process().children())

    def commands():
        started = (child.cmdline() for child in set(psutil.Process().children()) - earlier)
        return [command for command in started if "streamdeid.live.publisher_process" in command]

    return commands


def test_the_check_for_exposure_sees_every_leaked_face(footage, loop, tmp_path):
    pictures = list(leaked(loop, tmp_path / "leak.mp4", RATE))
    assert [number_of(picture) for picture in pictures] == list(range(len(footage.pictures)))
    assert all(map(footage.is_exposed, pictures))


def test_a_relay_starts_before_its_server_and_outlives_it(
    server, loop, footage, relaying, recorded, publishers, tmp_path, caplog, monkeypatch
):
    monkeypatch.setenv("SECRET", PASSWORD)
    server.kill()
    source, output = server.url("camera", "${SECRET}"), server.url("safe", PASSWORD)
    with (
        Camera(loop, server.url("camera"), tmp_path, "--sound") as camera,
        relaying(source, output, record=str(tmp_path / "rec"), mode="synthesise", steps=3) as relay,
        Viewer(server.url("safe")) as viewer,
    ):
        wait_for(lambda: "is down" in caplog.text, "the first failure")
        server.start()
        wait_for(viewer.frames_since, "video")
        relay.until("faces_replaced_total", 11)
        camera.jump_clock()
        relay.until("clock_jumps_total")
        server.kill()
        wait_for(lambda: not relay.metric("up", part="input"), "the loss to be noticed")
        assert not relay.metric("healthy")
        restarted = time.monotonic()
        server.start()
        wait_for(lambda: viewer.frames_since(restarted) > 3, "video to return")
        relay.until("healthy")
        lines, page, ours = caplog.text, relay.page(), publishers()

    for pictures in ([picture for _, picture in viewer.pictures()], recorded()):
        assert len(pictures) > 3
        assert not any(map(footage.is_exposed, pictures))
    assert relay.report["faces_replaced"] > 10
    assert {tuple(sitting.kinds) for sitting in viewer.sittings} == {("video",)}
    states = [line.split("/camera is ")[1][:4] for line in lines.splitlines() if "/camera is " in line]
    assert states == ["down", "up", "down", "back"]
    for path in (tmp_path / "rec").glob("*.mp4"):
        with av.open(path) as recording:
            assert recording.duration / av.time_base < 600  # the camera's clock leapt an hour
    assert len(ours) == 1
    assert PASSWORD[:4] not in str([lines, page, ours, json.dumps(relay.report), list(tmp_path.glob("rec/*"))])


def test_hevc_over_udp_with_sound(server, footage, relaying, recorded, tmp_path):
    clip = write_clip(tmp_path / "hevc.mp4", footage.pictures, RATE, "libx265")
    settings = {"transport": "udp", "audio": True, "codec": "hevc", "record": str(tmp_path / "rec")}
    with (
        Camera(clip, server.url("camera"), tmp_path, "--sound"),
        relaying(server.url("camera"), server.url("safe"), **settings) as relay,
        Viewer(server.url("safe")) as viewer,
    ):
        wait_for(viewer.frames_since, "video")
        relay.until("frames_total", 15)
    assert "with UDP" in server.log.read_text()
    assert (viewer.sittings[-1].codec, viewer.sittings[-1].kinds) == ("hevc", ["video", "audio"])
    assert not any(map(footage.is_exposed, recorded()))
    parts = []
    for path in sorted((tmp_path / "rec").glob("*.mp4")):  # the clock may have started a second one
        with av.open(path) as recording:
            parts += [frame.to_ndarray()[0] for frame in recording.decode(audio=0)]
    sound = np.concatenate(parts)
    assert len(sound) > 48_000 / 2
    assert abs(np.abs(np.fft.rfft(sound)).argmax() * 48_000 / len(sound) - 500) < 10


def test_the_first_time_out_on_a_stalled_camera_ends_its_connection(server, loop, relaying, tmp_path, monkeypatch):
    waits, packets = [], devices.packets

    def noting_waits(container):
        asked = time.monotonic()
        for packet in packets(container):
            waits.append(time.monotonic() - asked)
            yield packet
            waits.append(0)  # the receiver has asked for another
            asked = time.monotonic()

    monkeypatch.setattr(devices, "packets", noting_waits)
    with (
        Camera(loop, server.url("camera"), tmp_path) as camera,
        relaying(server.url("camera"), tmp_path / "rec", stall_after=1) as relay,
    ):
        relay.more(3)
        camera.stall()
        wait_for(lambda: not relay.metric("up", part="input"), "the stall to be noticed")
        assert waits[-1] >= 1
        camera.resume()
        relay.until("reconnects_total", part="input")


def test_a_stalled_output_does_not_stop_the_recording(server, mjpeg, relaying, recorded, publishers, tmp_path, caplog):
    server.stall()
    with relaying(mjpeg.url(), server.url("safe"), record=str(tmp_path / "rec"), stall_after=2) as relay:
        wait_for(lambda: "/safe is down: it has stalled" in caplog.text, "the stall to be noticed")
        assert relay.metric("up", part="record")
        server.resume()
        relay.until("up", part="publish")
    (camera,) = relay.report["cameras"]
    assert camera["frames_lost"]["publish"] > 0 == camera["frames_lost"]["record"]
    assert len(recorded()) == camera["frames"]
    assert not publishers()


def test_a_wrong_password_is_said_to_be_that(server, mjpeg, relaying, tmp_path, caplog):
    cameras = {"a": (server.url("camera", "n0t-it"), tmp_path), "b": (mjpeg.url(), server.url("safe", "n0t-it"))}
    tables = (f"[[cameras]]\nname = '{name}'\ninput = '{i}'\noutput = '{o}'\n" for name, (i, o) in cameras.items())
    (path := tmp_path / "cameras.toml").write_text("".join(tables))
    with relaying(path) as relay:
        wait_for(lambda: caplog.text.count("is down: wrong user name or password") == 2, "both refusals")
    wrong = "wrong user name or password"
    assert [camera["problems"] for camera in relay.report["cameras"]] == [{"input": wrong}, {"publish": wrong}]
    assert "n0t-it" not in caplog.text


@pytest.mark.skipif(MEDIAMTX is None, reason=NO_MEDIAMTX)
def test_a_transport_that_the_camera_lacks_is_named(loop, relaying, tmp_path):
    with (
        Server(tmp_path, udp=False) as only_tcp,
        Camera(loop, only_tcp.url("camera"), tmp_path),
        relaying(only_tcp.url("camera"), tmp_path / "rec", transport="udp") as relay,
    ):
        wait_for(lambda: "is publishing" in only_tcp.log.read_text(), "the camera")
        tries = only_tcp.log.read_text().count("opened")
        wait_for(lambda: only_tcp.log.read_text().count("opened") > tries + 1, "a whole try")
    assert relay.report["cameras"][0]["problems"] == {"input": "it does not offer udp; change the transport"}
