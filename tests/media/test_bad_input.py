"""A file that cannot be done gives one line; one that is damaged gives what is left, and says so."""

import os
import struct

import av
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from streamdeid.errors import StreamdeidError
from streamdeid.media import open_source
from tests.media.awkward import PICTURE_CASES, TRAILER, VIDEO_CASES, write_png, write_video
from tests.media.viewing import convert, scene, watch

FRAMES = scene()
NOISE = list(np.random.default_rng(0).integers(0, 256, (12, 32, 32, 3), np.uint8))


def assert_refused(path, cause, **settings):
    with pytest.raises(StreamdeidError, match=cause) as refusal, open_source(path, **settings):
        pass
    assert str(refusal.value).startswith(f"{path}: ")
    assert "\n" not in str(refusal.value)


def cut(path, fraction):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * fraction) | 1])  # Odd, and so inside a transport packet.
    return path


def test_missing_empty_and_not_a_file(tmp_path):
    (tmp_path / "empty.mp4").touch()
    os.mkfifo(tmp_path / "pipe.mp4")
    assert_refused(tmp_path / "missing.mp4", "No such file")
    assert_refused(tmp_path / "empty.mp4", "is empty")
    assert_refused(tmp_path / "pipe.mp4", "not a plain file")
    assert_refused(tmp_path, "is a folder")


@pytest.mark.parametrize("suffix", [".txt", ".nfo", ".mp4", ".h264", ".mjpeg", ".jpg", ".ts", ".gif"])
def test_text_is_not_a_video_under_any_name(suffix, tmp_path):
    path = tmp_path / f"notes{suffix}"
    path.write_text("Minutes of the meeting.\n" * 300)
    assert_refused(path, "not a video")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile plain.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nplain.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_does_not_lead_to_another_file(name, text, tmp_path):
    VIDEO_CASES["h264_ts"](tmp_path, FRAMES)
    (tmp_path / name).write_text(text)
    with av.open(tmp_path / name) as followed:
        assert followed.streams.video  # FFmpeg on its own does follow it.
    assert_refused(tmp_path / name, "not a video")


@pytest.mark.parametrize(("name", "codec"), [("talk.wav", "pcm_s16le"), ("talk.mp4", "aac")])
def test_audio_only(name, codec, tmp_path):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 8000)
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 4000), np.int16), "s16", "mono")
        sound.sample_rate = 8000
        container.mux(stream.encode(sound) + stream.encode(None))
    assert_refused(tmp_path / name, "has audio but no video")


@pytest.mark.parametrize(
    ("start_seconds", "end_seconds", "cause"),
    [
        (0.7, None, "past the end"),
        (1e30, None, "past the end"),
        (0.11, 0.12, "no frame lies between"),
        (0.3, 0.2, "before the end"),
        (-1, None, "zero or more"),
    ],
)
def test_a_range_with_no_frames(start_seconds, end_seconds, cause, tmp_path):
    path = VIDEO_CASES["h264_mp4"](tmp_path, FRAMES)
    assert_refused(path, cause, start_seconds=start_seconds, end_seconds=end_seconds)


@pytest.mark.parametrize("name", ["moving.png", "moving.webp", "moving.avif"])
def test_an_animated_picture_is_refused_rather_than_cut_to_one_frame(name, tmp_path):
    first, *rest = map(Image.fromarray, FRAMES[:2])
    first.save(tmp_path / name, save_all=True, append_images=rest)
    assert_refused(tmp_path / name, "animated")


@pytest.mark.parametrize("name", ["photo.dng", "photo.tif"])
@pytest.mark.parametrize("says_dng", [True, False])
def test_a_raw_photo_is_refused_rather_than_cut_to_its_preview(name, says_dng, tmp_path):
    with tifffile.TiffWriter(tmp_path / name) as tiff:
        tags = [(ExifTags.Base.DNGVersion, "B", 4, (1, 4, 0, 0))] * says_dng
        tiff.write(FRAMES[0][::4, ::4], subfiletype=1, subifds=1, extratags=tags)
        tiff.write(FRAMES[0])
    assert_refused(tmp_path / name, "raw file .* export the full picture")


@pytest.mark.parametrize("head", [b"II*\0\x10\0\0\0CR\2\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW 0201"])
def test_other_raw_photos_are_named_as_such(head, tmp_path):
    (tmp_path / "photo").write_bytes(head + bytes(100))
    assert_refused(tmp_path / "photo", "raw file")


@pytest.mark.parametrize("progressive", [False, True])
def test_a_trailer_does_not_pass_for_the_rest_of_a_jpeg(progressive, tmp_path):
    path = tmp_path / "cut.jpg"
    Image.fromarray(np.hstack(NOISE)).save(path, progressive=progressive)
    path.write_bytes(cut(path, 0.6).read_bytes() + TRAILER)
    assert_refused(path, "damaged")


@pytest.mark.parametrize("side_px", [12_000, 60_000])
def test_a_picture_over_the_limit_is_refused_from_its_header(side_px, tmp_path):
    header = struct.pack(">IIBBBBB", side_px, side_px, 8, 2, 0, 0, 0)
    assert_refused(write_png(tmp_path / "huge.png", IHDR=header, IDAT=b""), "limit of 134 megapixels")


def test_a_video_over_the_limit_is_refused_from_its_header(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F10:1 C420\nFRAME\n")
    assert_refused(tmp_path / "huge.y4m", "134 megapixels")


@pytest.mark.parametrize("case", ["jpeg", "png", "16_bit", "webp", "16_bit_tiff", "heic", "avif"])
def test_a_picture_that_is_cut_off_is_refused(case, tmp_path, capfd):
    assert_refused(cut(PICTURE_CASES[case](tmp_path, FRAMES[0]), 0.6), "damaged")
    assert capfd.readouterr().err == ""


def test_an_mp4_that_lost_its_index_is_refused(tmp_path):
    assert_refused(cut(write_video(tmp_path / "in.mp4", NOISE), 0.6), "damaged")


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts", ".h264", ".gif"])
def test_a_recording_that_is_cut_off_gives_the_frames_that_decode_and_says_how_many(suffix, tmp_path):
    if suffix == ".gif":
        path = VIDEO_CASES["gif"](tmp_path, NOISE)
    else:
        index_first = {"movflags": "+faststart"} if suffix == ".mp4" else None
        audio = [] if suffix == ".h264" else ["aac"]
        path = write_video(tmp_path / f"in{suffix}", NOISE, options={"bf": "0"}, audio=audio, muxer_options=index_first)
    result = convert(cut(path, 0.7), tmp_path / "out.mp4")
    count = len(result.seen)
    assert 5 <= count <= 9
    assert result.source.damaged
    assert f"the recording is damaged or cut off: {count} frames could be decoded" in result.source.warnings
    assert len(watch(result.output).pictures) == count


def test_frames_after_a_damaged_one_are_kept_at_their_own_times(tmp_path):
    path = write_video(tmp_path / "in.mp4", NOISE, options={"g": "1"})
    with av.open(path) as container:
        position = container.streams.video[0].index_entries[4].pos
    with path.open("rb+") as file:
        file.seek(position)
        file.write(b"\xff" * 64)
    result = convert(path, tmp_path / "out.mp4")
    assert watch(result.output).times == pytest.approx([index / 10 for index in range(12) if index != 4])
    assert result.source.warnings == ["the recording is damaged or cut off: 11 frames could be decoded"]
