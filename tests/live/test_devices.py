"""A file stands in for the device, in the raw, packed 4:2:2 that webcams give, behind each system's way of opening."""

import errno
from types import SimpleNamespace

import av
import pytest

from pipelines.rig.processes import wait_for
from streamdeid.live import address, devices


class NeverWaits:
    """As macOS's: before each frame, it says that there is none yet."""

    def __init__(self, container):
        self._container, self.streams, self._packets = container, container.streams, container.demux()
        self._has_frame = False

    def demux(self):
        if self._has_frame:
            yield next(self._packets)
        self._has_frame = True
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._container.close()


@pytest.fixture
def on(monkeypatch, tmp_path):
    """Gives the list of what was opened."""
    (device := tmp_path / "device").write_bytes(bytes([200, 128]) * 64 * 48 * 5)
    opened, real_open = [], av.open
    listed = [("microphone", ["audio"]), ("@built_in", ["video"]), ("@usb", ["video", "audio"])]

    def open_device(url, *arguments, **keywords):
        if (kind := keywords.get("format")) not in ("v4l2", "avfoundation", "dshow"):
            return real_open(url, *arguments, **keywords)
        if kind == "avfoundation" and keywords["container_options"].get("framerate") != "25":
            raise av.error.OSError(errno.EIO, "Input/output error")
        opened.append((kind, url))
        container = real_open(device, format="rawvideo", options={"video_size": "64x48", "pixel_format": "yuyv422"})
        return NeverWaits(container) if kind == "avfoundation" else container

    def pretend(platform):
        monkeypatch.setattr(address, "sys", SimpleNamespace(platform=platform))
        return opened

    monkeypatch.setattr(av, "open", open_device)
    monkeypatch.setattr(
        av, "enumerate_input_devices", lambda _: [av.DeviceInfo(name, name.upper(), False, has) for name, has in listed]
    )
    return pretend


@pytest.mark.parametrize(
    ("platform", "name"),
    [("linux", ("v4l2", "/dev/video1")), ("darwin", ("avfoundation", "1:none")), ("win32", ("dshow", "video=@usb"))],
)
def test_a_local_camera_is_opened_by_its_number(on, platform, name, relaying, recorded, tmp_path):
    opened = on(platform)
    with relaying(1, tmp_path / "rec", hide="none") as relay:
        relay.more(3)
    assert opened[0] == name
    assert {picture.shape for picture in recorded()} == {(48, 64, 3)}


def test_a_missing_camera_on_windows_lists_those_that_are_there(on, relaying, tmp_path, caplog):
    on("win32")
    with relaying(2, tmp_path / "rec", hide="none"):
        wait_for(lambda: "this machine has 0 (@BUILT_IN), 1 (@USB)" in caplog.text, "the message")


def test_a_camera_that_never_has_a_frame_has_stalled():
    def demux():
        raise BlockingIOError

    with pytest.raises(TimeoutError):
        next(devices.waiting_packets(SimpleNamespace(demux=demux), 0.02))
