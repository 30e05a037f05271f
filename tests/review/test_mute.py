import json

import av
import numpy as np
import pytest

from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.cli.main import main
from streamdeid.media import open_sink, open_source
from tests.media.awkward import write_video
from tests.release.material import quick

FRAMES = [np.zeros((32, 32, 3), np.uint8)] * 10  # one second, with a beep at 0.3 s on one track and 0.4 s on the next


def peaks(path):
    """The loudest sample of each audio track, where full scale is 1."""
    with av.open(path) as container:
        found = {stream.index: 0.0 for stream in container.streams.audio}
        for packet in container.demux(*container.streams.audio):
            for sound in packet.decode():
                samples = sound.to_ndarray()
                scale = np.iinfo(samples.dtype).max if samples.dtype.kind == "i" else 1
                found[packet.stream.index] = max(found[packet.stream.index], np.abs(samples / scale).max())
    return list(found.values())


def copied(source, output, mute, start_seconds=0.0):
    with open_source(source, start_seconds=start_seconds) as opened, open_sink(output, opened, mute=mute) as sink:
        for frame in opened.frames():
            sink.write(frame)
    return opened.warnings


@pytest.mark.parametrize(
    ("name", "audio"), [("a.mp4", ["aac", "ac3"]), ("a.mkv", ["flac", "pcm_s16le"]), ("a.ts", ["mp2", "aac"])]
)
@pytest.mark.parametrize("start_seconds", [0, 0.11])
def test_muted_sound_is_gone_from_every_track_and_the_rest_stays(tmp_path, name, audio, start_seconds):
    source = write_video(tmp_path / name, FRAMES, audio=audio)
    assert copied(source, both := tmp_path / f"both-{name}", [(0.3, 0.45)], start_seconds) == []
    assert [peak < 1e-3 for peak in peaks(both)] == [True, True]
    copied(source, first := tmp_path / f"first-{name}", [(0.3, 0.35), (0.8, 5)], start_seconds)
    assert peaks(first)[0] < 1e-3 and peaks(first)[1] > 0.4


def test_a_stretch_beyond_the_sound_is_pointed_out(tmp_path):
    source = write_video(tmp_path / "a.mp4", FRAMES, audio=["aac"])
    assert copied(source, tmp_path / "b.mp4", [(30, 45)]) == [
        "there is no sound to mute from 30 s to 45 s of the input"
    ]


def test_the_flag_mutes_and_the_track_file_remembers(tmp_path):
    source, tracks = write_video(tmp_path / "a.mp4", FRAMES, audio=["aac"]), tmp_path / "t.json"
    flags = ["--mode", "solid", "--detector", "embedded", "--mute", "0.3-0:00.35", "0.7-0.8"]
    assert main(["run", str(source), "-o", str(tmp_path / "b.mp4"), *flags]) == 0
    quick(source, tmp_path / "c.mp4", mute="0.3-0.35", save_tracks=tracks)
    quick(source, tmp_path / "d.mp4", tracks=tracks)
    assert [peaks(tmp_path / f"{name}.mp4")[0] < 1e-3 for name in "abcd"] == [False, True, True, True]
    assert [json.loads(tracks.read_text())[key] for key in ("version", "mute")] == [2, [[0.3, 0.35]]]


def test_stretches_are_read_as_times_are():
    assert Settings(mute=["1:30-1m45s", "5 - 6,2-3", [2.5, 4]]).mute == ((2, 4), (5, 6), (90, 105))


@pytest.mark.parametrize("wrong", ["", "5", "5-", "-5", "6-5", "5-5", "1-2-3", "a-b", "1,5-2,5", [1, 2], [[0, "inf"]]])
def test_a_wrong_stretch_is_refused(wrong):
    with pytest.raises(StreamdeidError, match="mute should"):
        Settings(mute=wrong)


def test_a_camera_refuses_it(tmp_path):
    (cameras := tmp_path / "cameras.toml").write_text("cameras = []")
    with pytest.raises(StreamdeidError, match=r"--mute\) is only for files"):
        anonymise(cameras, tmp_path / "out", {"mute": "1-2"})
