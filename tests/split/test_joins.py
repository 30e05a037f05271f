"""A split video has the frames, the times and the sound of one that was done whole."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from streamdeid import Settings
from streamdeid.files.parts.cutting import cut, run_ins_to_fill_workers
from streamdeid.media import open_source
from streamdeid.media.frame_index import CannotSplitError, FrameIndex
from streamdeid.media.video_sink import VideoSink
from tests.media import awkward
from tests.media.awkward import RATE, join_transport_streams, variable_times
from tests.media.viewing import listen, watch
from tests.release.material import quick
from tests.split.material import FRAMES, counting, long_video, numbers_in, whole_and_split

pytestmark = pytest.mark.usefixtures("no_search")
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}
SAME_IN_REPORT = ("status", "frames", "codec", "audio_tracks", "damaged", "dropped")


def assert_alike(whole, split):
    one, other = (watch(Path(file["output"])) for file in (whole, split))
    assert numbers_in(other.pictures) == numbers_in(one.pictures)
    assert (other.times, other.duration_seconds) == (one.times, one.duration_seconds)
    assert list(map(vars, listen(Path(split["output"])))) == list(map(vars, listen(Path(whole["output"]))))
    assert [split[key] for key in SAME_IN_REPORT] == [whole[key] for key in SAME_IN_REPORT]
    assert sorted(split["warnings"]) == sorted(whole["warnings"])
    assert not [path.name for path in Path(split["output"]).parent.iterdir() if path.is_dir() or path.name[0] == "."]
    return numbers_in(other.pictures)


@pytest.mark.parametrize(
    ("name", "made", "suffix", "settings"),
    [
        ("open.mp4", {"options": OPEN_GOP, "audio": ["aac"]}, ".mp4", {}),
        ("open.ts", {"options": OPEN_GOP, "audio": ["aac"]}, ".ts", {}),
        ("uneven.mkv", {"times": variable_times(FRAMES), "audio": ["aac"]}, ".webm", {}),
        ("hevc.mp4", {"codec": "libx265"}, ".mp4", {"codec": "hevc"}),
        ("intra.avi", {"codec": "mpeg4", "audio": ["pcm_s16le"]}, ".avi", {}),
        ("bare.mp4", {}, ".h264", {}),
        ("muted.mp4", {"audio": ["aac"]}, ".mp4", {"mute": ["3-5"], "fps": 3, "width": 32}),
        *(("any.mp4", {}, ".mkv", {"codec": codec}) for codec in ("vp8", "av1", "mpeg4", "mjpeg", "prores", "ffv1")),
        ("any.mp4", {}, ".wmv", {}),
    ],
)
def test_the_joins_do_not_show(tmp_path, steps, monkeypatch, name, made, suffix, settings):
    monkeypatch.setattr(awkward, "BEEP_SECONDS", 4.5)  # after the last join
    whole, split = whole_and_split(long_video(tmp_path / name, **made), suffix, **settings)
    assert split["parts"] > 1 and "parts" not in whole
    numbers = assert_alike(whole, split)
    assert numbers == list(range(FRAMES)) or "fps" in settings
    beeps = [seconds for track in listen(Path(split["output"])) for seconds in track.beeps]
    assert beeps == pytest.approx([4.5] if "audio" in made and "mute" not in settings else [], abs=0.03)


def test_ray_splits_a_video_too(tmp_path):
    pytest.importorskip("ray")
    source = long_video(tmp_path / "in.mp4", counting(40), audio=["aac"])
    (whole,) = quick(source, tmp_path / "whole.mp4")["files"]
    (split,) = quick(source, tmp_path / "split.mp4", ray="local", jobs=2)["files"]
    assert (split["parts"], assert_alike(whole, split)) == (2, list(range(40)))


def test_a_trimmed_video_is_split_between_its_start_and_its_end(tmp_path, steps):
    source = long_video(tmp_path / "in.mp4", counting(100), OPEN_GOP, audio=["aac"])
    whole, split = whole_and_split(source, start=2.55, end=8.95)
    assert (split["parts"], assert_alike(whole, split)) == (2, list(range(26, 90)))


def test_the_label_and_the_date_are_those_of_a_whole_run(tmp_path, steps):
    dated = {"prepare": lambda container, _: container.metadata.update(creation_time="2020-01-02T03:04:05Z")}
    source = long_video(tmp_path / "in.mp4", counting(size=(96, 64)), **dated)
    whole, split = whole_and_split(source, label="ID", keep_date=True, quality=0)
    assert split["parts"] == 3 and np.array_equal(*(watch(Path(file["output"])).pictures for file in (whole, split)))
    with av.open(split["output"]) as container:
        assert container.metadata["creation_time"].startswith("2020-01-02")


def test_a_later_part_of_another_size_is_fitted_into_the_first(tmp_path, steps):
    frames = counting()
    halves = frames[:25], [cv2.resize(rgb, None, fx=0.5, fy=0.5) for rgb in frames[25:]]
    source = join_transport_streams(tmp_path / "in.ts", halves, [1, 1 + 25 / RATE], options={"g": "7", "bf": "0"})
    whole, split = whole_and_split(source)
    assert (split["parts"], assert_alike(whole, split)) == (3, list(range(FRAMES)))
    assert "size changes" in split["warnings"][0]


def test_a_recording_that_was_cut_off_is_still_split(tmp_path, steps):
    source = long_video(tmp_path / "in.mp4", counting(70), muxer_options={"movflags": "+faststart"})
    source.write_bytes(source.read_bytes()[:-90])
    whole, split = whole_and_split(source)
    assert split["parts"] == 3 and split["damaged"] and FRAMES < len(assert_alike(whole, split)) < 70


def with_a_frame_spoilt(path):
    with av.open(long_video(path, options={"bf": "0"})) as container:
        place = [packet.pos for packet in container.demux()][32]
    content = path.read_bytes()
    path.write_bytes(content[:place] + b"\xff" * 8 + content[place + 8 :])
    return path


def with_a_restart(path):
    return join_transport_streams(path, [counting()[:30], counting()[30:]], [1, 40], options={"g": "7"})


@pytest.mark.parametrize(
    ("name", "make", "suffix", "cause"),
    [
        ("in.mp4", lambda path: long_video(path, counting(90), {"g": "500"}), ".mp4", None),
        ("in.mp4", long_video, ".gif", "parts in gif cannot be joined"),
        ("in.mp4", with_a_frame_spoilt, ".mp4", "a frame near 3.2 s is damaged"),
        ("in.ts", with_a_restart, ".mp4", "its clock stalls or restarts"),
    ],
)
def test_what_cannot_be_split_is_done_in_one_piece(tmp_path, steps, caplog, name, make, suffix, cause):
    whole, split = whole_and_split(make(tmp_path / name), suffix)
    assert_alike(whole, split)
    assert split.get("parts") == (None if cause else 2)  # one key frame serves only the cut that is near it
    assert not cause or f"is done in one piece, since {cause}" in caplog.text


def test_a_join_that_loses_a_frame_is_noticed(tmp_path, steps, caplog, monkeypatch):
    write, calls = VideoSink.write_encoded, iter(range(FRAMES))
    monkeypatch.setattr(VideoSink, "write_encoded", lambda *both: next(calls) == 30 or write(*both))
    assert assert_alike(*whole_and_split(long_video(tmp_path / "in.mp4"))) == list(range(FRAMES))
    assert "its joined parts had 59 frames and not 60" in caplog.text


def test_any_run_of_frames_is_read_as_from_the_start(tmp_path):
    combed = [np.where(np.arange(48)[:, None, None] % 2, rgb, 255 - rgb).astype(np.uint8) for rgb in counting(30)]
    path = long_video(tmp_path / "in.mp4", combed, OPEN_GOP | {"flags": "+ildct"})
    with open_source(path) as source:
        frames, index = [frame.rgb() for frame in source.frames()], FrameIndex.of(source)
        assert "interlaced" in source.warnings[0]
        for wanted in (range(17, 20), range(4), range(26, 30)):
            read = {frame.index: frame.rgb() for frame in index.frames(source, wanted)}
            assert list(read) == list(wanted) and all(np.array_equal(read[at], frames[at]) for at in wanted)


def test_a_bare_stream_has_no_index(tmp_path):
    with open_source(long_video(tmp_path / "in.h264")) as source, pytest.raises(CannotSplitError, match="timestamp"):
        FrameIndex.of(source)


@pytest.mark.parametrize(("minutes", "workers", "count"), [(19, 8, 1), (30, 8, 3), (160, 2, 2)])
def test_a_long_run_in_is_repeated_only_to_give_every_worker_a_part(minutes, workers, count):
    stamps, run_in, least = np.arange(60 * minutes), 180, 15
    filling = run_ins_to_fill_workers(Settings(hide="people"), least)
    assert (
        len(cut(FrameIndex(stamps, np.c_[stamps, stamps]), workers, least * run_in, run_in, filling * run_in)) == count
    )


def test_a_video_that_is_too_short_to_split_says_so(tmp_path, steps, caplog):
    caplog.set_level("INFO", "streamdeid")
    (file,) = quick(long_video(tmp_path / "in.mp4", counting(9)), jobs=2)["files"]
    assert "parts" not in file and "is done in one piece: --jobs splits a video of" in caplog.text


@pytest.mark.parametrize(
    ("frames", "key_every", "workers", "count"),
    [(1500, 250, 2, 2), (9000, 50, 2, 6), (2_160_000, 50, 16, 288), (9000, 9000, 2, 1)],
)
def test_parts_are_even_and_cover_every_frame_once(frames, key_every, workers, count):
    stamps = np.arange(frames)
    parts = cut(FrameIndex(stamps, np.c_[stamps[::key_every], stamps[::key_every]]), workers, 750, 50, 750)
    assert [0, *(part.stop for part in parts)] == [*(part.start for part in parts), frames]
    assert len(parts) == count and max(map(len, parts)) < 1.1 * min(map(len, parts))
