"""Carry a camera's audio along with its frames."""

from collections.abc import Iterator
from fractions import Fraction
from typing import cast

import av

from streamdeid.live.chunks import AUDIO_CODEC, AUDIO_LAYOUT, AUDIO_RATE

TOLERANCE_SECONDS = 0.5


class AudioEncoder:
    """Audio is timed by counting its samples, and held to the frames it came with, so no camera clock can upset it."""

    def __init__(self) -> None:
        self._context = context = cast(av.AudioCodecContext, av.CodecContext.create(AUDIO_CODEC, "w"))
        context.sample_rate, context.layout, context.format = AUDIO_RATE, AUDIO_LAYOUT, "fltp"
        context.bit_rate, context.time_base = 64_000, Fraction(1, AUDIO_RATE)
        self._end_seconds = 0.0  # of all the audio taken in
        self._zero_seconds: float | None = None  # where the encoder's first sample would lie, without gaps
        self._samples = 0

    def encode(self, audio: list[av.AudioFrame], frame_seconds: float) -> Iterator[tuple[bytes, float]]:
        """Packets with their times, for the audio that came just before the frame at `frame_seconds`."""
        if not audio:
            return
        start_seconds = frame_seconds - sum(part.samples / part.sample_rate for part in audio)
        if self._zero_seconds is None:
            self._zero_seconds = self._end_seconds = start_seconds
        elif (gap_seconds := start_seconds - self._end_seconds) > TOLERANCE_SECONDS:
            self._zero_seconds, self._end_seconds = self._zero_seconds + gap_seconds, start_seconds
        elif gap_seconds < -TOLERANCE_SECONDS:
            return
        for part in audio:
            part.pts, part.time_base = self._samples, Fraction(1, part.sample_rate)
            self._samples += part.samples
            self._end_seconds += part.samples / part.sample_rate
            for packet in self._context.encode(part):
                yield bytes(packet), self._zero_seconds + (packet.pts or 0) / AUDIO_RATE
