"""Frame count, timing, orientation and colours come out as they went in."""

import queue
import threading
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from streamdeid.media import VIDEO_SUFFIXES, open_sink, open_source
from streamdeid.media.containers import CONTAINERS
from streamdeid.media.deinterlace import deinterlaced
from streamdeid.media.timeline import Timed
from streamdeid.media.video_frame import plane_arrays
from tests.media.awkward import (
    BEEP_SECONDS,
    GREY_CASES,
    RATE,
    SECRET,
    VIDEO_CASES,
    join_transport_streams,
    variable_times,
    write_video,
)
from tests.media.viewing import (
    HEIGHT,
    PATCH_COLOUR,
    WIDTH,
    convert,
    difference,
    grey,
    inside_patch,
    listen,
    paste_patch,
    scene,
    watch,
    with_patch,
)

FRAMES = scene()
TIMES = [index / RATE for index in range(len(FRAMES))]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", FRAMES, matrix=1, audio=["aac"])


@pytest.mark.parametrize("case", sorted(VIDEO_CASES.keys() - {"hdr_pq"}))
def test_an_awkward_video_comes_out_as_it_went_in_but_for_the_patch(case, tmp_path):
    path = VIDEO_CASES[case](tmp_path, FRAMES)
    shown = [rgb[:-1, :-1] for rgb in FRAMES] if case == "odd_size" else FRAMES
    patched = [with_patch(rgb) for rgb in shown]
    if case in GREY_CASES:
        shown, patched = [grey(rgb) for rgb in shown], [grey(rgb) for rgb in patched]
    times = variable_times(len(FRAMES)) if case == "variable_frame_rate" else TIMES

    result = convert(path, path.with_stem(path.stem + "_out"), change=paste_patch, quality=10)

    assert not result.source.is_picture
    assert not result.source.damaged
    assert result.times == pytest.approx(times, abs=1e-3)
    tolerance = 4.5 if case in ("gif", "interlaced") else 3
    assert max(map(difference, result.seen, shown)) < tolerance
    output = watch(result.output)
    assert difference(output.pictures, patched) < tolerance + 1
    assert difference(*([inside_patch(rgb) for rgb in video] for video in (output.pictures, patched))) < 3
    if case != "raw_h264":  # It has a frame rate in place of timestamps.
        assert output.times == pytest.approx(times, abs=1e-3)
        assert output.duration_seconds == pytest.approx(times[-1] + 1 / RATE, abs=0.04)
        beeps = [track.beeps[0] for track in listen(path)]
        assert [track.beeps[0] for track in listen(result.output)] == pytest.approx(beeps, abs=0.003)
        assert result.sink.audio_tracks == len(beeps)
    assert SECRET.encode() not in result.output.read_bytes()


def test_a_program_stream_keeps_its_times_wherever_its_packs_cut_a_frame(tmp_path):
    with av.open(write_video(tmp_path / "in.h264", FRAMES, options={"bf": "0"})) as container:
        frames = [bytes(packet) for packet in container.demux() if packet.size]
    pack_bytes = sum(map(len, frames[:3])) + 100
    for filler_bytes in range(20, 80):  # moves the fourth frame's start across the end of the first pack
        with av.open(tmp_path / "out.mpg", "w", "vob", container_options={"packetsize": str(pack_bytes)}) as container:
            stream = container.add_mux_stream("h264", RATE, width=WIDTH, height=HEIGHT)
            for index, data in enumerate(frames):
                packet = av.Packet(data + (b"" if index else b"\0\0\1\x0c" + b"\xff" * filler_bytes + b"\x80"))
                packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, RATE), index, index
                container.mux(packet)
        with open_source(tmp_path / "out.mpg") as source:
            assert [frame.time_seconds for frame in source.frames()] == pytest.approx(TIMES, abs=1e-3), filler_bytes


@pytest.mark.parametrize("suffix", sorted(VIDEO_SUFFIXES))
def test_every_video_suffix_can_be_written_and_read_back(suffix, clip, tmp_path):
    written = convert(clip, tmp_path / f"out{suffix}")
    back = convert(written.output, tmp_path / "back.mkv")
    assert difference(back.seen, FRAMES) < 5
    assert not back.source.damaged
    if CONTAINERS[suffix].muxer != "mjpeg":  # It has no frame rate.
        assert back.times == pytest.approx(TIMES, abs=1e-3)
    if CONTAINERS[suffix].audio_encoder:
        # WMA's decoder runs a block early.
        assert listen(back.output)[0].beeps == pytest.approx([BEEP_SECONDS], abs=0.05 if suffix == ".wmv" else 0.005)
    else:
        assert (written.sink.audio_tracks, written.source.dropped) == (0, ["audio"])


@pytest.mark.parametrize(
    ("asked", "codec"),
    [(None, "h264"), ("H265", "hevc"), ("libvpx-vp9", "vp9")]
    + [(name, name) for name in CONTAINERS[".mkv"].video_codecs],
)
def test_each_codec_keeps_timing_and_colours(asked, codec, clip, tmp_path, capfd):
    result = convert(clip, tmp_path / "out.mkv", codec=asked, audio=False)
    output = watch(result.output)
    assert result.sink.codec == output.codec == codec
    assert difference(output.pictures, FRAMES) < 3.5
    assert output.times == pytest.approx(TIMES, abs=1e-3)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_video_shorter_than_an_encoders_delay_is_decoded_when_it_is_shown(codec, count, tmp_path):
    result = convert(write_video(tmp_path / "short.mp4", FRAMES[:count]), tmp_path / "out.mp4", codec=codec)
    with av.open(result.output) as written:
        assert [packet.dts - packet.pts for packet in written.demux() if packet.size] == [0] * count


@pytest.mark.parametrize("codec", ["h264", "vp9", "mjpeg"])
def test_a_lower_quality_number_is_closer_and_larger(codec, clip, tmp_path):
    good, poor = (convert(clip, tmp_path / f"{q}.mkv", codec=codec, quality=q, audio=False).output for q in (10, 45))
    assert good.stat().st_size > poor.stat().st_size
    assert difference(watch(good).pictures, FRAMES) < difference(watch(poor).pictures, FRAMES)


@pytest.mark.parametrize("case", ["bt601_limited", "bt709_full", "10_bit", "hdr_hlg", "hdr_pq"])
def test_untouched_samples_depth_and_colour_tags_are_kept_exactly(case, tmp_path):
    path = VIDEO_CASES[case](tmp_path, FRAMES)
    before, after = watch(path), watch(convert(path, tmp_path / "out.mkv", codec="ffv1").output)
    for old, new in zip(before.images, after.images, strict=True):
        assert all(map(np.array_equal, plane_arrays(old), plane_arrays(new)))
    default = watch(convert(path, tmp_path / "out.mp4").output).first
    for tag in ("colorspace", "color_range", "color_trc", "color_primaries"):
        assert getattr(default, tag) == getattr(before.first, tag)
    assert default.format.components[0].bits == before.first.format.components[0].bits


def test_pq_is_tone_mapped_for_the_stages_and_a_patch_goes_back_to_the_same_brightness(tmp_path):
    path = VIDEO_CASES["hdr_pq"](tmp_path, FRAMES)

    def paste_what_is_there(frame):
        frame.paste(0, 0, frame.read(0, 0, WIDTH, HEIGHT), np.ones((HEIGHT, WIDTH), np.float32))

    result = convert(path, tmp_path / "out.mkv", change=paste_what_is_there, codec="ffv1")
    signal = watch(path).pictures
    assert np.std(result.seen) > 0.8 * np.std(FRAMES) > np.std(signal)
    assert difference(watch(result.output).pictures, signal) < 0.5


@pytest.mark.parametrize(
    ("name", "stored_width"), [("out.mp4", WIDTH // 2), ("out.mkv", WIDTH // 2), ("out.webm", WIDTH)]
)
def test_wide_pixels_are_kept_or_made_square_where_the_output_cannot_say_so(name, stored_width, tmp_path):
    output = watch(convert(VIDEO_CASES["wide_pixels"](tmp_path, FRAMES), tmp_path / name).output)
    assert output.stored_size == (stored_width, HEIGHT)
    assert difference(output.pictures, FRAMES) < 3.5


def test_a_webcams_422_becomes_the_420_that_players_take(tmp_path):
    result = convert(VIDEO_CASES["mjpeg_avi"](tmp_path, FRAMES), tmp_path / "out.mp4")
    assert watch(result.output).first.format.name == "yuvj420p"


def test_interlaced_video_loses_its_combing(tmp_path):
    bars = [np.zeros((HEIGHT, WIDTH, 3), np.uint8) for _ in range(6)]
    for index, rgb in enumerate(bars):
        rgb[:, 8 * index + 10 : 8 * index + 30] = 255
    path = VIDEO_CASES["interlaced"](tmp_path, bars)
    result = convert(path, tmp_path / "out.mp4")

    def combing(pictures):
        return difference(np.array(pictures)[:, ::2], np.array(pictures)[:, 1::2])

    assert combing(watch(path).pictures) > 15
    assert combing(result.seen) < 2
    assert result.source.warnings == ["the video is interlaced: it comes out progressive"]


@pytest.mark.parametrize("pixel_format", ["nv12", "p010le", "uyvy422", "gray"])
@pytest.mark.parametrize(("matrix", "colour_range"), [(1, 1), (1, 2), (9, 1)])
def test_interlaced_frames_of_any_format_keep_their_colour(pixel_format, matrix, colour_range, tmp_path):
    before = watch(VIDEO_CASES["interlaced"](tmp_path, FRAMES[:1])).first.reformat(
        format=pixel_format, dst_colorspace=matrix, dst_color_range=colour_range
    )
    ((after, _, _),) = deinterlaced([Timed(before, 0.0, 0.1)])
    assert (before.interlaced_frame, after.interlaced_frame) == (True, False)
    assert (after.colorspace, after.color_range) == (before.colorspace, before.color_range)
    assert difference(*(image.to_ndarray(format="rgb24") for image in (before, after))) < 4


def test_an_interlaced_video_with_a_reserved_colour_tag_is_read(tmp_path):
    before = watch(VIDEO_CASES["interlaced"](tmp_path, FRAMES[:1])).first
    before.colorspace = 3
    ((after, _, _),) = deinterlaced([Timed(before, 0.0, 0.1)])
    assert not after.interlaced_frame


def test_a_change_of_shape_is_fitted_between_black_bars(tmp_path):
    upright = scene(3, width=32, height=HEIGHT)
    path = join_transport_streams(tmp_path / "turned.ts", [FRAMES[:3], upright], [1, 1.3])
    result = convert(path, tmp_path / "out.mp4")
    assert difference(result.seen[4][:, 32:64], upright[1]) < 3
    assert result.seen[4][:, :32].max() == result.seen[4][:, 64:].max() == 0
    assert result.source.warnings == ["the picture size changes: all frames are fitted into the first size"]


def test_a_repeated_timestamp_loses_no_frame_and_shifts_no_later_one(tmp_path):
    source_path = write_video(tmp_path / "even.mkv", FRAMES, codec="mjpeg", pix_fmt="yuvj420p", full_range=True)
    with av.open(source_path) as even, av.open(tmp_path / "repeated.mkv", "w") as repeated:
        stream = repeated.add_stream_from_template(even.streams.video[0])
        for packet, milliseconds in zip(even.demux(), [0, 100, 100, 300, 400, 500], strict=False):
            packet.stream, packet.pts, packet.dts = stream, milliseconds, milliseconds
            repeated.mux(packet)
    times = watch(convert(tmp_path / "repeated.mkv", tmp_path / "out.mp4").output).times
    assert times == pytest.approx([0, 0.1, 0.112, 0.3, 0.4, 0.5], abs=0.002)


def test_a_long_pause_near_the_end_counts_in_the_duration(tmp_path):
    path = write_video(tmp_path / "screen.mkv", FRAMES, times=[0, 0.1, 0.2, 0.3, 0.4, 5])
    assert watch(convert(path, tmp_path / "out.mp4").output).duration_seconds == pytest.approx(5.1)


def test_a_fractional_frame_rate_is_kept_exactly(tmp_path):
    rate = Fraction(30_000, 1001)
    result = convert(write_video(tmp_path / "ntsc.avi", FRAMES, rate=rate), tmp_path / "out.mp4")
    assert watch(result.output).times == pytest.approx([float(index / rate) for index in range(6)], abs=1e-9)


@pytest.mark.parametrize("name", ["long.mp4", "long.mkv", "long.ts", "long.h264"])
def test_start_and_end_give_exactly_those_frames_from_time_zero(name, tmp_path):
    frames = scene(40, 32, 32)
    path = write_video(tmp_path / name, frames, options={"g": "7"})
    result = convert(path, tmp_path / "out.mp4", start_seconds=3.05, end_seconds=3.5)
    output = watch(result.output)
    assert difference(result.seen, frames[31:35]) < 4
    assert output.times == pytest.approx([0, 0.1, 0.2, 0.3], abs=1e-3)
    assert output.duration_seconds == pytest.approx(0.4)


@pytest.mark.parametrize(("case", "expected"), [("h264_mp4", 6), ("10_bit", 6), ("raw_h264", None)])
def test_expected_frames(case, expected, tmp_path):
    with open_source(VIDEO_CASES[case](tmp_path, FRAMES)) as source:
        assert source.expected_frames == expected


def test_extra_streams_and_tags_are_dropped_and_named(tmp_path):
    result = convert(VIDEO_CASES["extra_streams"](tmp_path, FRAMES), tmp_path / "out.mkv")
    assert set(result.source.dropped) == {
        *("GPS location", "camera details", "other tags", "chapters"),
        *("extra video stream", "subtitle stream", "cover art", "attached file"),
    }
    assert watch(result.output).stream_kinds == ["video", "audio"]
    assert b"48.8577" not in result.output.read_bytes()


def test_a_phones_location_and_data_stream_are_dropped_and_named(tmp_path):
    result = convert(VIDEO_CASES["phone_tags"](tmp_path, FRAMES), tmp_path / "out.mov")
    assert set(result.source.dropped) == {"GPS location", "recording date", "other tags", "data stream"}
    assert watch(result.output).stream_kinds == ["video"]
    assert b"48.8577" not in result.output.read_bytes()


def test_closed_captions_inside_the_video_stream_are_dropped_and_named(tmp_path):
    content = write_video(tmp_path / "plain.h264", FRAMES).read_bytes()
    payload = b"\xb5\x00\x31GA94\x03\x41\xff\xfcHi\xff"  # ATSC A/53: one caption word.
    message = b"\0\0\1\x06\x04" + bytes([len(payload)]) + payload + b"\x80"
    (tmp_path / "captioned.h264").write_bytes(content.replace(b"\0\0\1\x65", message + b"\0\0\1\x65", 1))
    result = convert(tmp_path / "captioned.h264", tmp_path / "out.mp4")
    assert result.source.dropped == ["closed captions"]
    assert b"GA94" not in result.output.read_bytes()


def test_a_plain_video_has_nothing_to_report(clip, tmp_path):
    source = convert(clip, tmp_path / "out.mp4").source
    assert (source.dropped, source.warnings, source.damaged) == ([], [], False)


def test_tags_that_are_not_utf8_do_not_stop_the_job(tmp_path):
    path = VIDEO_CASES["phone_tags"](tmp_path, FRAMES)
    path.write_bytes(path.read_bytes().replace(SECRET.encode(), b"\xe9" * len(SECRET)))
    assert len(convert(path, tmp_path / "out.mp4").seen) == len(FRAMES)


def test_encoding_may_run_far_behind_decoding_in_another_thread(tmp_path):
    frames = scene(70, 32, 32)
    path = write_video(tmp_path / "in.mp4", frames, audio=["aac"])
    waiting = queue.Queue(60)

    def decode():
        for frame in source.frames():
            waiting.put(frame)
        waiting.put(None)

    with open_source(path) as source, open_sink(tmp_path / "out.mp4", source, quality=10) as sink:
        threading.Thread(target=decode, daemon=True).start()
        for frame in iter(lambda: waiting.get(timeout=60), None):
            sink.write(frame)
    assert difference(watch(tmp_path / "out.mp4").pictures, frames) < 4
    (track,) = listen(tmp_path / "out.mp4")
    assert [*track.beeps, track.end_seconds] == pytest.approx([BEEP_SECONDS, 7.0], abs=0.025)


def test_a_patch_covers_the_colour_of_a_video_that_began_grey(tmp_path):
    """As a camera's does, when it leaves its night mode."""
    colour = scene(1)[0]
    with (path := tmp_path / "dawn.mjpeg").open("wb") as file:
        for picture in (colour[..., 1], colour):
            Image.fromarray(picture).save(file, "jpeg", quality=95)
    result = convert(path, tmp_path / "out.mkv", change=paste_patch, codec="ffv1")
    assert difference(watch(result.output).pictures[1], with_patch(colour)) < 4
    assert np.abs(inside_patch(watch(result.output).pictures[1]) - np.array(PATCH_COLOUR)).max() < 4
