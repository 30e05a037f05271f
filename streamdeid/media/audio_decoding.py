"""Decode a track whose rate, channels or codec can change at any packet, as a broadcast's or a joined file's does."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

import av
from av.stream import Discard

from streamdeid.media.demuxing import open_container, packets

_BROADCAST_CODECS = ("aac", "ac3", "eac3", "mp2", "mp3")


class SoundFormat(NamedTuple):
    codec: str
    rate: int
    channels: int

    @staticmethod
    def of(stream: av.AudioStream) -> "SoundFormat":
        context = stream.codec_context
        return SoundFormat(context.codec.canonical_name, context.sample_rate, context.channels)


class SoundDecoder:
    def __init__(self, stream: av.AudioStream) -> None:
        self._context = stream.codec_context
        self.codec: str = self._context.codec.canonical_name
        self._can_change = stream.container.format.name == "mpegts" and self.codec in _BROADCAST_CODECS

    def decode(self, packet: av.Packet) -> list[av.AudioFrame]:
        # FFmpeg follows a change of codec in a transport stream, but PyAV keeps the decoder that it began with.
        codec = _codec_by_sync_word(bytes(packet)) if self._can_change else None
        if codec and codec != self.codec:
            self._context, self.codec = cast(av.AudioCodecContext, av.CodecContext.create(codec, "r")), codec
        return self._context.decode(packet)


def _codec_by_sync_word(frame: bytes) -> str | None:
    if len(frame) < 6:
        return None
    if frame.startswith(b"\x0b\x77"):
        return "ac3" if frame[5] >> 3 <= 10 else "eac3"  # by the bit stream's version
    if int.from_bytes(frame[:2]) >> 5 == 0x7FF:
        return {0: "aac", 1: "mp3", 2: "mp2"}.get(frame[1] >> 1 & 3)  # by MPEG's layer
    return None


def sound_formats(path: Path, stream_indices: list[int], until_seconds: float) -> dict[int, set[SoundFormat]]:
    """Every format that each track has, which only decoding it tells."""
    with open_container(path) as container:
        streams = {stream.index: stream for stream in container.streams.audio if stream.index in stream_indices}
        for stream in container.streams:
            if stream.index not in streams:
                stream.discard = Discard.all
        formats = {index: {SoundFormat.of(stream)} for index, stream in streams.items()}
        decoders = {index: SoundDecoder(stream) for index, stream in streams.items()}
        heard_seconds = dict.fromkeys(streams, 0.0)
        # Damage is left to the pass that writes the sound, which reports it.
        with suppress(av.FFmpegError):
            for packet in packets(container):
                if min(heard_seconds.values(), default=math.inf) > until_seconds:
                    break
                if (index := packet.stream_index) not in streams:
                    continue
                with suppress(av.FFmpegError):
                    for sound in decoders[index].decode(packet):
                        formats[index].add(SoundFormat(decoders[index].codec, sound.rate, sound.layout.nb_channels))
                        heard_seconds[index] += sound.samples / sound.rate
    return formats
