"""Encoded, safe video and audio, in a form that can go to a thread or a process and into any muxer."""

from dataclasses import dataclass
from fractions import Fraction

import av
from av.container import OutputContainer
from av.stream import Stream

TICKS_PER_SECOND = 90_000
SHORTEST_STEP_SECONDS = 0.001
AUDIO_CODEC, AUDIO_RATE, AUDIO_LAYOUT = "aac", 48_000, "mono"
# Otherwise a muxer holds the video back for ten seconds when the audio stops.
MUXER_OPTIONS = {"max_interleave_delta": "200000", "flush_packets": "1"}


@dataclass(frozen=True)
class Encoding:
    number: int  # each encoder has its own, and its chunks cannot follow another's in one file or session
    codec: str
    width: int
    height: int
    has_audio: bool


@dataclass(frozen=True)
class Chunk:
    encoding: Encoding
    data: bytes
    seconds: float
    unix_time: float  # when its frame came from the camera
    is_video: bool
    is_key: bool  # a reader can start here


class Muxer:
    """Its timeline starts at zero, with `first`."""

    def __init__(self, container: OutputContainer, first: Chunk) -> None:
        self._container, self._zero_seconds, encoding = container, first.seconds, first.encoding
        self._video = container.add_mux_stream(encoding.codec, width=encoding.width, height=encoding.height)
        self._video.time_base = Fraction(1, TICKS_PER_SECOND)
        self._audio: Stream | None = None
        if encoding.has_audio:
            self._audio = container.add_stream(AUDIO_CODEC, AUDIO_RATE, layout=AUDIO_LAYOUT)

    def write(self, chunk: Chunk) -> None:
        stream, rate = (self._video, TICKS_PER_SECOND) if chunk.is_video else (self._audio, AUDIO_RATE)
        if stream is None or chunk.seconds < self._zero_seconds:
            return
        packet = av.Packet(chunk.data)
        packet.stream, packet.time_base = stream, Fraction(1, rate)
        packet.pts = packet.dts = round((chunk.seconds - self._zero_seconds) * rate)
        # The true length is not known until the next frame, and MP4 refuses a frame that starts inside the last.
        packet.duration = round(SHORTEST_STEP_SECONDS * rate) if chunk.is_video else 1024
        packet.is_keyframe = chunk.is_key or not chunk.is_video
        self._container.mux(packet)

    def close(self) -> None:
        self._container.close()
