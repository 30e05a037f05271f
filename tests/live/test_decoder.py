"""No picture that is shown differs from what an unbroken stream gives."""

import time
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from pipelines.rig.footage import Footage, number_of, numbered, write_clip
from streamdeid import Settings
from streamdeid.live import whole_pictures
from streamdeid.live.counts import Counts
from streamdeid.live.decoder import Decoder
from streamdeid.live.plan import plan_cameras
from streamdeid.live.status import Status
from tests.live.mjpeg import RATE
from tests.media.viewing import PATCH_COLOUR, inside_patch, paste_patch

FRAMES = 45
H264_REFRESH = {"x264-params": "intra-refresh=1:scenecut=0"}
HEVC_REFRESH = {"x265-params": "log-level=none:intra-refresh=1:scenecut=0:info=0:repeat-headers=1"}
HEVC_WHOLE_AFTER_9_FRAMES = bytes.fromhex("000001 4e01 0602 0950 80")  # a recovery point, which x265 does not write


@pytest.fixture(scope="module")
def pictures():
    return Footage.of_one_face(FRAMES, (320, 128)).pictures


def decoded(path, *, skipped=(), damaged=None, late=None, **settings):
    """The frames that come out of the relay's decoder, and its counts."""
    _, (plan,) = plan_cameras(["rtsp://127.0.0.1:9/camera"], "rec", Settings(max_wait=10, **settings))
    counts, frames = Counts(), []
    with av.open(path) as container:
        decoder = Decoder(container, plan, SimpleNamespace(put=frames.append, end_feed=list), counts, Status("it"))
        for number, packet in enumerate(packet for packet in container.demux() if packet.size):
            if number == damaged:
                whole, kept = bytes(packet), packet.size // 2
                packet.update(whole[:kept] + b"\xff" * (packet.size - kept))
            if number not in skipped:
                decoder.put(packet, time.monotonic() - 60 * (number == late))
        decoder.end()
        decoder.run()
    assert decoder.error is None
    return [captured.frame for captured in frames], counts


def shown(path, **faults):
    """The same, with each frame as its number and its picture."""
    frames, counts = decoded(path, **faults)
    return [(number_of(rgb := frame.rgb()), rgb) for frame in frames], counts


def whole_numbers(path, **faults):
    unbroken, (frames, _) = dict(shown(path)[0]), shown(path, **faults)
    assert all(np.array_equal(rgb, unbroken.get(number)) for number, rgb in frames)
    return [number for number, _ in frames]


@pytest.mark.parametrize(("fault", "reason"), [("damaged", "damaged"), ("late", "decoder_behind")])
def test_after_a_bad_or_late_packet_nothing_is_shown_until_a_key_frame(pictures, tmp_path, fault, reason):
    path = write_clip(tmp_path / "clip.h264", pictures[:20], RATE)
    assert whole_numbers(path, **{fault: 4}) == [*range(4), *range(10, 20)]
    assert {why: count for why, count in shown(path, **{fault: 4})[1].dropped.items() if count} == {reason: 6}


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "h264"), ("libx265", "hevc")])
def test_a_frame_that_is_lost_whole_is_damage_too(pictures, tmp_path, codec, suffix):
    path = write_clip(tmp_path / f"clip.{suffix}", pictures[:20], RATE, codec)
    assert whole_numbers(path, skipped=[4]) == [*range(4), *range(10, 20)]


@pytest.mark.parametrize("profile", ["baseline", "main", "high"])
def test_an_unbroken_stream_loses_nothing_when_its_numbers_wrap_or_its_frames_are_reordered(
    pictures, tmp_path, profile
):
    tuning = {"tune": "film", "bf": "3", "g": "99", "profile": profile, "x264-params": "b-adapt=0:scenecut=0"}
    numbers = [number for number, _ in shown(write_clip(tmp_path / "clip.h264", pictures * 2, RATE, **tuning))[0]]
    assert numbers == [number % FRAMES for number in range(len(numbers))]
    assert len(numbers) >= 2 * FRAMES - 2  # the last are still held for reordering


@pytest.mark.parametrize(
    ("fault", "numbers"),
    [
        ({"skipped": range(13)}, [*range(39, 45)]),
        ({"damaged": 4}, [*range(4), *range(29, 45)]),
        ({"late": 4}, [*range(4), *range(29, 45)]),
        ({"skipped": [4]}, [*range(4), *range(29, 45)]),
        ({"late": 4, "skipped": [15]}, [*range(4), *range(39, 45)]),
    ],
)
def test_gradual_refresh_gives_pictures_again_once_it_has_been_across_twice(pictures, tmp_path, fault, numbers):
    assert whole_numbers(write_clip(tmp_path / "clip.h264", pictures, RATE, **H264_REFRESH), **fault) == numbers


def hevc_with_recovery_points(path, pictures):
    with av.open(write_clip(path, pictures, RATE, "libx265", **HEVC_REFRESH)) as container:
        frames = [bytes(packet) for packet in container.demux() if packet.size]
    for number in range(RATE, len(frames), RATE):
        headers, start, rest = frames[number].rpartition(b"\0\0\1")
        frames[number] = headers + HEVC_WHOLE_AFTER_9_FRAMES + start + rest
    path.write_bytes(b"".join(frames))
    return path


def test_hevc_without_key_frames_gives_pictures_after_a_recovery_point(tmp_path):
    """x265's own refresh is never complete, so this picture changes until nothing can be predicted."""
    noise = np.random.default_rng(0).integers(0, 256, (128, 320, 3), np.uint8)
    pictures = [noise if number < 18 else np.full_like(noise, 250) for number in range(30)]
    pictures = [picture if n < 19 else numbered(picture.copy(), n) for n, picture in enumerate(pictures)]
    assert whole_numbers(hevc_with_recovery_points(tmp_path / "clip.hevc", pictures), skipped=range(5)) == [
        *range(19, 30)
    ]


def test_a_refresh_that_is_said_to_be_complete_and_is_not_shows_nothing(pictures, tmp_path, monkeypatch):
    path = hevc_with_recovery_points(tmp_path / "clip.hevc", pictures)
    assert whole_numbers(path, skipped=range(5)) == []
    monkeypatch.setattr(whole_pictures._Witness, "agrees", lambda *_: True)
    with pytest.raises(AssertionError):
        whole_numbers(path, skipped=range(5))


def test_a_camera_that_turns_from_grey_to_colour_has_its_colour_pasted_over(pictures, tmp_path):
    with (path := tmp_path / "dawn.mjpeg").open("wb") as file:
        for picture in (pictures[0][..., 1], pictures[1]):
            Image.fromarray(picture).save(file, "jpeg")
    (_, frame), _ = decoded(path)
    paste_patch(frame)
    assert np.abs(inside_patch(frame.rgb()) - np.array(PATCH_COLOUR)).max() < 4
