"""Audio stays in sync, whether it is copied or encoded again."""

import struct

import av
import numpy as np
import pytest

from tests.media.awkward import BEEP_SECONDS, SECRET, VIDEO_CASES, join_transport_streams, write_video
from tests.media.viewing import convert, listen, scene, watch

FRAMES = scene(8, 32, 32)


def audio_packets(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def test_audio_that_the_container_holds_is_copied_bit_for_bit(tmp_path):
    path = VIDEO_CASES["audio_first"](tmp_path, FRAMES)
    assert audio_packets(convert(path, tmp_path / "out.mp4").output) == audio_packets(path)


@pytest.mark.parametrize(("name", "codec"), [("out.mp4", "aac"), ("out.webm", "opus"), ("out.mov", "pcm_mulaw")])
def test_g711_is_encoded_again_only_where_it_must_be(name, codec, tmp_path):
    result = convert(VIDEO_CASES["g711_audio"](tmp_path, FRAMES), tmp_path / name)
    (track,) = listen(result.output)
    assert track.codec == codec
    assert track.beeps == pytest.approx([BEEP_SECONDS], abs=0.003)
    assert watch(result.output).times[0] == 0


def test_several_tracks_keep_their_order_and_language(tmp_path):
    def name_languages(container, _):
        for stream, language in zip(container.streams.audio, ["slv", "eng"], strict=True):
            stream.metadata["language"] = language

    path = write_video(tmp_path / "in.mkv", FRAMES, audio=["flac", "pcm_s16le"], prepare=name_languages)
    tracks = listen(convert(path, tmp_path / "out.mp4").output)
    assert [(track.codec, track.language) for track in tracks] == [("flac", "slv"), ("aac", "eng")]
    assert [track.beeps[0] for track in tracks] == pytest.approx([0.3, 0.4], abs=0.003)


def test_audio_can_be_left_out(tmp_path):
    result = convert(VIDEO_CASES["several_audio_tracks"](tmp_path, FRAMES), tmp_path / "out.mkv", audio=False)
    assert (result.sink.audio_tracks, result.source.dropped) == (0, ["audio"])
    assert watch(result.output).stream_kinds == ["video"]


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.avi"])
@pytest.mark.parametrize("delay_seconds", [-0.5, 0.2])
def test_audio_that_starts_before_or_after_the_video_stays_in_sync(delay_seconds, name, tmp_path):
    times = [1 + index / 10 for index in range(len(FRAMES))]
    path = write_video(tmp_path / "in.ts", FRAMES, times=times, audio=["aac"], audio_delay_seconds=delay_seconds)
    result = convert(path, tmp_path / name)
    assert listen(result.output)[0].beeps == pytest.approx([BEEP_SECONDS], abs=0.003)
    assert watch(result.output).times[0] == 0


@pytest.mark.parametrize(("encoder", "name"), [("aac", "out.mp4"), ("pcm_s16le", "out.mov"), ("aac", "out.webm")])
def test_start_and_end_cut_the_audio_with_the_video(encoder, name, tmp_path):
    path = write_video(tmp_path / "in.mov", FRAMES, audio=[encoder])
    (track,) = listen(convert(path, tmp_path / name, start_seconds=0.15, end_seconds=0.5).output)
    assert track.beeps == pytest.approx([BEEP_SECONDS - 0.2], abs=0.003)
    assert track.end_seconds == pytest.approx(0.3, abs=0.025)


@pytest.mark.parametrize("name", ["out.mp4", "out.avi"])
@pytest.mark.parametrize("starts_seconds", [(30, 5, 1), (1, 1, 1), (1, 500, 9000)])
def test_audio_follows_the_video_across_restarts_of_the_clock(starts_seconds, name, tmp_path):
    path = join_transport_streams(tmp_path / "joined.ts", [FRAMES] * 3, starts_seconds, audio=["aac"])
    result = convert(path, tmp_path / name)
    assert result.times == pytest.approx([index / 10 for index in range(24)])
    assert listen(result.output)[0].beeps == pytest.approx([0.3, 1.1, 1.9], abs=0.03)


@pytest.mark.parametrize(("layout", "channels", "warns"), [("5.1", 6, False), ("quad", 2, True)])
def test_surround_sound_is_kept_and_rare_layouts_are_mixed_down(layout, channels, warns, tmp_path):
    path = write_video(tmp_path / "in.mov", FRAMES[:5], audio=["pcm_s16le"], audio_layout=layout)
    result = convert(path, tmp_path / "out.mp4")
    assert listen(result.output)[0].channels == channels
    assert bool(result.source.warnings) == warns


@pytest.mark.parametrize("name", ["out.mp4", "out.avi"])
@pytest.mark.parametrize(
    "formats",
    [
        [("aac", 48_000, "stereo"), ("aac", 16_000, "mono")],
        [("aac", 8000, "mono"), ("aac", 48_000, "stereo")],
        [("ac3", 48_000, "stereo"), ("ac3", 32_000, "mono")],
        [("aac", 48_000, "stereo"), ("mp2", 48_000, "mono")],
    ],
)
def test_audio_whose_format_changes_plays_whole_and_in_step(formats, name, tmp_path):
    path, content = tmp_path / "joined.ts", b""
    for part, (codec, rate, layout) in enumerate(formats):
        times = [1 + part + index / 10 for index in range(len(FRAMES))]
        content += write_video(
            path, FRAMES, times=times, audio=[codec], audio_rate=rate, audio_layout=layout
        ).read_bytes()
    path.write_bytes(content)
    result = convert(path, tmp_path / name)
    (track,) = listen(result.output)
    assert track.beeps == pytest.approx([BEEP_SECONDS, 1 + BEEP_SECONDS], abs=0.01)
    assert track.end_seconds == pytest.approx(1.8, abs=0.06)
    assert (track.channels, result.source.warnings) == (2, [])


def test_vorbis_is_copied_without_the_tags_in_its_own_header(tmp_path):
    def add_vorbis(container, _):
        track = container.add_stream("vorbis", 48_000, {"strict": "experimental"}, layout="stereo")
        track.codec_context.open()
        header, tag = track.codec_context.extradata, f"LOCATION={SECRET}".encode()
        comments = b"\x03vorbis" + struct.pack("<3I", 0, 1, len(tag)) + tag + b"\x01"
        track.codec_context.extradata = bytes([2, 30, len(comments)]) + header[3:33] + comments + header[49:]
        sound = av.AudioFrame.from_ndarray(np.full((2, 24_000), 0.1, np.float32), "fltp", "stereo")
        sound.sample_rate, sound.pts = 48_000, 0
        return track.encode(sound) + track.encode(None)

    path = write_video(tmp_path / "in.mkv", FRAMES, prepare=add_vorbis)
    output = convert(path, tmp_path / "out.mkv").output
    assert SECRET.encode() in path.read_bytes() and SECRET.encode() not in output.read_bytes()
    assert listen(output)[0].codec == "vorbis" and audio_packets(output)[-5:] == audio_packets(path)[-5:]
