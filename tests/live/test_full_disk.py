import pytest

from pipelines.rig import disk
from pipelines.rig.footage import pictures_in
from pipelines.rig.processes import wait_for
from streamdeid.live.recorder import Recorder


@pytest.fixture
def small_disk(tmp_path):
    try:
        with disk.small_disk(tmp_path / "disk", 2) as folder:
            yield folder
    except disk.CannotMountError as error:
        pytest.skip(str(error))


def test_a_recording_goes_on_after_a_full_disk_and_counts_what_it_lost(relaying, mjpeg, small_disk):
    with relaying(mjpeg.url(), small_disk, hide="none") as relay:
        relay.until("up", part="record")
        with disk.filled(small_disk):
            relay.until("frames_lost_total", 25, part="record")  # long enough for a new file to fail as well
        relay.until("reconnects_total", part="record")
    (camera,) = relay.report["cameras"]
    saved = sum(len(list(pictures_in(path))) for path in small_disk.glob("*.mp4"))
    assert camera["frames_written"]["record"] == saved == camera["frames"] - camera["frames_lost"]["record"]


def test_a_thread_that_dies_is_reported(relaying, mjpeg, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Recorder, "run", lambda _: 1 / 0)
    with relaying(mjpeg.url(), tmp_path, hide="none") as relay:
        wait_for(lambda: "has stopped for good: unexpected ZeroDivisionError" in caplog.text, "the message")
        assert relay.metric("healthy") == 0
    assert "ZeroDivisionError" in relay.report["cameras"][0]["problems"]["record"]
