"""What each output container can hold. FFmpeg's own answer is "maybe" for several of them."""

from dataclasses import dataclass, field
from fractions import Fraction


@dataclass(frozen=True)
class Container:
    muxer: str
    video_codecs: tuple[str, ...]  # The first is the default.
    audio_codecs: tuple[str, ...] = ()  # Kept as they are.
    audio_encoder: str | None = None  # For all other audio. None where the container has no audio.
    tick_seconds: Fraction | None = None  # Where the container fixes its timestamps' unit.
    counts_frames: bool = False  # It has a frame rate in place of timestamps.
    has_edit_lists: bool = False  # It can hide what lies before time zero.
    stores_pixel_aspect: bool = False
    options: dict[str, str] = field(default_factory=dict)


def _iso(muxer: str, video_codecs: tuple[str, ...], audio_codecs: tuple[str, ...]) -> Container:
    return Container(
        muxer,
        video_codecs,
        audio_codecs,
        "aac",
        has_edit_lists=True,
        stores_pixel_aspect=True,
        options={"movflags": "+faststart"},
    )


_MILLISECOND = Fraction(1, 1000)
_PCM = ("pcm_s16le", "pcm_s24le", "pcm_alaw", "pcm_mulaw")
_MP4 = _iso(
    "mp4", ("h264", "hevc", "vp9", "av1", "mpeg4", "mjpeg"), ("aac", "mp3", "ac3", "eac3", "opus", "flac", "alac")
)
_TS = Container("mpegts", ("h264", "hevc"), ("aac", "ac3", "eac3", "mp2", "mp3"), "aac", Fraction(1, 90_000))
# A program stream stamps only some frames, and players count the rest at the frame rate.
_MPEG = Container("vob", ("h264",), ("mp2", "mp3", "ac3"), "ac3", counts_frames=True, options={"preload": "0"})
_H264 = Container("h264", ("h264",), counts_frames=True)
_HEVC = Container("hevc", ("hevc",), counts_frames=True)
_MJPEG = Container("mjpeg", ("mjpeg",), counts_frames=True)

CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": _iso("mov", ("h264", "hevc", "prores", "mpeg4", "mjpeg"), ("aac", "mp3", "ac3", "eac3", "alac", *_PCM)),
    ".3gp": _iso("3gp", ("h264", "mpeg4"), ("aac",)),
    ".mkv": Container(
        "matroska",
        ("h264", "hevc", "vp9", "vp8", "av1", "mpeg4", "mjpeg", "prores", "ffv1"),
        ("aac", "mp2", "mp3", "ac3", "eac3", "dts", "opus", "vorbis", "flac", "alac", "pcm_s16le", "pcm_s24le"),
        "aac",
        _MILLISECOND,
    ),
    ".webm": Container("webm", ("vp9", "vp8", "av1"), ("opus", "vorbis"), "libopus", _MILLISECOND),
    # AVI's audio has no timestamps. Only PCM can be padded and cut to the sample, to stay in sync.
    ".avi": Container("avi", ("h264", "mpeg4", "mjpeg", "ffv1"), _PCM, "pcm_s16le", counts_frames=True),
    ".ts": _TS,
    ".mts": _TS,
    ".m2ts": _TS,
    ".mpg": _MPEG,
    ".mpeg": _MPEG,
    ".flv": Container("flv", ("h264",), ("aac",), "aac", _MILLISECOND),
    ".wmv": Container("asf", ("wmv2",), ("wmav2",), "wmav2", _MILLISECOND),
    ".gif": Container("gif", ("gif",), tick_seconds=Fraction(1, 100)),
    ".h264": _H264,
    ".264": _H264,
    ".h265": _HEVC,
    ".265": _HEVC,
    ".hevc": _HEVC,
    ".mjpeg": _MJPEG,
    ".mjpg": _MJPEG,
}
VIDEO_SUFFIXES = frozenset(CONTAINERS)
