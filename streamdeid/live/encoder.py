"""Encode a feed once, without delay, for all of its outputs."""

import itertools
import math
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorTrc

from streamdeid.core.records import SafeFrame
from streamdeid.errors import StreamdeidError
from streamdeid.live.audio import AudioEncoder
from streamdeid.live.chunks import TICKS_PER_SECOND, Chunk, Encoding
from streamdeid.live.inbox import Captured, Feed
from streamdeid.media.encoders import WORST_QUALITY, encoder_options, find_encoder
from streamdeid.media.priority import keeping_priority
from streamdeid.media.scaling import scaled_image, scaled_layout
from streamdeid.media.video_frame import VideoFrame
from streamdeid.settings import Settings

LIVE_QUALITY = 23
KEY_FRAME_SECONDS = 1.0  # how long a viewer, a new segment or a reconnected server waits at most
_WITHOUT_DELAY = {
    # The fastest preset, with the cheap tools that keep a recording small put back.
    "libx264": {"preset": "ultrafast", "tune": "zerolatency", "x264-params": "cabac=1:deblock=0,0:8x8dct=1"},
    "libx265": {"preset": "ultrafast", "tune": "zerolatency", "x265-params": "log-level=none:open-gop=0"},
    "h264_nvenc": {"delay": "0", "zerolatency": "1"},
    "hevc_nvenc": {"delay": "0", "zerolatency": "1"},
}
_numbers = itertools.count()


def live_encoder(settings: Settings) -> tuple[av.Codec, dict[str, str]]:
    codec = find_encoder(Path("codec"), settings.codec or "h264")
    if codec.name not in _WITHOUT_DELAY:
        raise StreamdeidError(f"a camera is encoded as h264, hevc, h264_nvenc or hevc_nvenc, not {settings.codec!r}")
    if (quality := LIVE_QUALITY if settings.quality is None else settings.quality) > WORST_QUALITY:
        raise StreamdeidError(f"quality must be from 0 (best) to {WORST_QUALITY}, not {quality}")
    return codec, encoder_options(codec, quality) | _WITHOUT_DELAY[codec.name] | {"bf": "0", "forced-idr": "1"}


class Encoder:
    def __init__(self, feed: Feed, settings: Settings) -> None:
        codec, options = live_encoder(settings)
        self._layout = layout = scaled_layout(feed.layout, settings.width)
        size = layout.stored_width, layout.stored_height
        self._encoding = Encoding(next(_numbers), codec.canonical_name, *size, feed.has_audio)
        self._audio = AudioEncoder() if feed.has_audio else None
        self._key_seconds = -math.inf
        self._video = video = cast(av.VideoCodecContext, av.CodecContext.create(codec, "w"))
        video.options, video.pix_fmt, (video.width, video.height) = options, layout.pixel_format, size
        video.time_base, video.framerate = Fraction(1, TICKS_PER_SECOND), feed.frame_rate
        video.sample_aspect_ratio = layout.pixel_aspect
        video.color_range, video.colorspace = layout.colour.range, layout.colour.matrix
        video.color_primaries = layout.colour.primaries or ColorPrimaries.UNSPECIFIED
        video.color_trc = layout.colour.transfer or ColorTrc.UNSPECIFIED
        video.thread_type, video.thread_count = "SLICE", min(4, max(1, cv2.getNumberOfCPUs() // 2))
        try:
            with keeping_priority():
                video.open()
        except av.FFmpegError as error:
            raise StreamdeidError(f"{codec.name} cannot encode {size[0]}x{size[1]} here: {error.strerror}") from None

    def encode(self, safe: SafeFrame, captured: Captured) -> Iterator[Chunk]:
        """The picture is taken from `safe` alone."""
        image, seconds = scaled_image(cast(VideoFrame, safe.frame).image, self._layout), safe.frame.time_seconds
        unix_time = time.time() - (time.monotonic() - captured.arrived_at)
        for data, at_seconds in self._audio.encode(captured.audio, seconds) if self._audio else ():
            yield Chunk(self._encoding, data, at_seconds, unix_time, is_video=False, is_key=False)
        image.pts, image.time_base = round(seconds * TICKS_PER_SECOND), Fraction(1, TICKS_PER_SECOND)
        # By time and not by count, since the frame rate is the camera's to change.
        if seconds - self._key_seconds > KEY_FRAME_SECONDS - 0.01:
            image.pict_type, self._key_seconds = PictureType.I, seconds
        for packet in self._video.encode(image):
            at_seconds = (packet.pts or 0) / TICKS_PER_SECOND
            yield Chunk(self._encoding, bytes(packet), at_seconds, unix_time, is_video=True, is_key=packet.is_keyframe)
