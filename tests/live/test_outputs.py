import errno
import itertools
import os
import shutil
import threading
import time
from dataclasses import replace
from fractions import Fraction

import av
import pytest

from pipelines.rig.footage import number_of, pictures_in
from pipelines.rig.processes import wait_for
from streamdeid import Settings
from streamdeid.core.records import SafeFrame
from streamdeid.live.address import parse_address
from streamdeid.live.camera import Camera
from streamdeid.live.encoder import Encoder
from streamdeid.live.inbox import Captured, Feed
from streamdeid.live.plan import plan_cameras
from streamdeid.live.publisher import Publisher
from streamdeid.live.recorder import Recorder
from streamdeid.live.retention import Retention, segment_path
from streamdeid.live.unnamed import OWNER_NAME
from streamdeid.media.conform import Orientation, conform, layout_of
from streamdeid.media.video_frame import VideoFrame


@pytest.fixture
def chunks(loop):
    """Four seconds, at 10 frames a second."""
    with av.open(loop) as container:
        images = list(container.decode(video=0)) * 2
    feed = Feed(layout := layout_of(images[0], Orientation(), Fraction(1)), Fraction(10), has_audio=False)
    encoder, encoded = Encoder(feed, Settings()), []
    for number, image in enumerate(images):
        frame = VideoFrame(conform(image, Orientation(), layout), layout, number, number / 10, 0.0)
        encoded += encoder.encode(SafeFrame(frame), Captured(feed, frame, time.monotonic() + number / 10, []))
    return encoded


@pytest.fixture
def recorder(tmp_path):
    recorder = Recorder("door", tmp_path / "rec" / "door", Settings(segment="2s"))
    (thread := threading.Thread(target=recorder.run)).start()
    yield recorder
    recorder.stop()
    thread.join()


def give(output, chunk):
    count = output.frames_written + output.frames_lost
    output.put(chunk)
    while output.frames_written + output.frames_lost == count:
        time.sleep(0.001)


def test_a_server_that_stalls_in_mid_stream_is_given_up_and_found_again(server, chunks):
    publisher = Publisher("door", parse_address(server.url("safe"), "it"), Settings(stall_after=1, max_wait=10))
    (thread := threading.Thread(target=publisher.run)).start()
    seconds = itertools.count()

    def is_up_after_a_frame(filler_bytes):
        filler = b"\0\0\1\x0c" + b"\xff" * filler_bytes + b"\x80"  # to fill the kernel's buffers soon
        give(publisher, replace(chunks[0], data=chunks[0].data + filler, seconds=next(seconds)))
        return publisher.status.is_up

    try:
        assert is_up_after_a_frame(1)
        server.stall()
        wait_for(lambda: not is_up_after_a_frame(1_000_000), "the stall to be noticed")
        assert "stalled" in publisher.status.problem
        server.resume()
        wait_for(lambda: is_up_after_a_frame(1), "a new session")
    finally:
        publisher.stop()
        thread.join()


def test_at_every_moment_each_file_plays_and_lacks_at_most_half_a_second(recorder, chunks, tmp_path):
    for count, chunk in enumerate(chunks, 1):
        give(recorder, chunk)
        files = [[number_of(picture) for picture in pictures_in(path)] for path in sorted(tmp_path.glob("rec/*"))]
        numbers = [number for file in files for number in file]
        assert all(files)
        assert numbers == [number % 20 for number in range(len(numbers))]
        assert count - len(numbers) <= 5
    assert len(files) >= 2


def test_recording_goes_on_after_its_folder_is_deleted(recorder, chunks, tmp_path, recorded, caplog):
    for chunk in chunks[:6]:
        give(recorder, chunk)
    shutil.rmtree(tmp_path / "rec")
    for chunk in chunks[6:]:
        give(recorder, chunk)
    recorder.end_feed()
    wait_for(lambda: len(recorded()) >= 20, "the last fragment")
    assert caplog.text.count("is down") == 1
    assert recorder.status.recoveries == 1


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_two_relays_that_start_a_file_at_once_keep_both(has_hard_links, chunks, tmp_path, monkeypatch):
    def record(frames):
        recorder = Recorder("camera", tmp_path / "rec" / "camera", Settings())
        for chunk in chunks[:frames]:
            recorder.put(replace(chunk, unix_time=0.0))
        recorder.stop()
        recorder.run()

    def overtaken(descriptor, sync=os.fsync):
        monkeypatch.setattr(os, "fsync", sync)
        record(7)

    def no_link(*_):
        raise OSError(errno.EPERM, "as on FAT")

    monkeypatch.setattr(os, "fsync", overtaken)
    if not has_hard_links:
        monkeypatch.setattr(os, "link", no_link)
    record(9)
    assert [len(list(pictures_in(path))) for path in sorted((tmp_path / "rec").iterdir())] == [7, 9]


@pytest.mark.parametrize(("limits", "kept_hours"), [((2.5 * 3600, None), [0, 1, 2]), ((None, 25e-9), [0, 1])])
def test_retention_deletes_only_this_cameras_oldest_recordings(tmp_path, limits, kept_hours):
    def made(name, hours):
        (path := segment_path(tmp_path / name, then := time.time() - hours * 3600)).write_bytes(bytes(10))
        os.utime(path, (then, then))
        return path

    own = [made("a.b", hours) for hours in range(6)]
    others = [made(name, 99) for name in ("a-b", "a.b_2", "xa.b")] + [made("a.b", 98).rename(tmp_path / "a.b_kept.mp4")]
    Retention(tmp_path / "a.b", *limits).prune(spare=own[5])
    assert set(tmp_path.iterdir()) == {*(own[hours] for hours in kept_hours), own[5], *others}


def test_a_recorder_prunes_even_while_its_camera_is_down(tmp_path):
    (old := segment_path(tmp_path / "door", 0)).touch()
    os.utime(old, (0, 0))
    recorder = Recorder("door", tmp_path / "door", Settings(retain="30d"))
    recorder.stop()
    recorder.run()
    assert not old.exists()


def test_unnamed_cameras_in_one_folder_delete_only_their_own_recordings(chunks, tmp_path, caplog):
    def record(address, **limits):
        """Gives the recording. The relay is never started, so the address is not called."""
        before = set(tmp_path.glob("*.mp4"))
        _, (plan,) = plan_cameras([address], tmp_path, Settings(**limits))
        recorder = Camera(plan, None, None).outputs["record"]
        for chunk in chunks[:7]:
            recorder.put(replace(chunk, unix_time=next(hours) * 3600.0) if chunk.is_key else chunk)
        recorder.stop()
        recorder.run()
        (new,) = set(tmp_path.glob("*.mp4")) - before
        os.utime(new, (0, 0))
        return new

    hours, address = itertools.count(), "rtsp://admin:{}@127.0.0.1:9/live?channel={}".format
    door, desk = record(address("old", 1)), record(address("old", 2), retain="1d")
    assert door.exists() and door.name.startswith("camera_") and desk.name.startswith("camera-")
    assert "is another camera's name" in caplog.text
    later = record(address("new", 1), retain="1d")
    assert set(tmp_path.glob("*.mp4")) == {desk, later} and later.name.startswith("camera_")
    (tmp_path / OWNER_NAME).unlink()  # as the warning says, for a camera that has moved
    assert {record(address("old", 2), retain="1d")} == set(tmp_path.glob("*.mp4"))
