"""A file's sound in short pieces of WAV, with all its tracks mixed, so that a reviewer hears what to mute."""

import io
import wave
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from streamdeid.media import open_source
from streamdeid.media.demuxing import open_container, packets
from streamdeid.media.video_source import VideoSource

PIECE_SECONDS = 10
_RATE = 16_000
_INTERLEAVE_SECONDS = 2  # how far one track's packets may lie behind another's in the file


class SoundReader:
    def __init__(self, path: Path, start_seconds: float = 0.0) -> None:
        self._path = path
        with open_source(path, start_seconds=start_seconds) as source:
            video = source if isinstance(source, VideoSource) else None
            self.has_sound = bool(video and video.has_audio)
            self.first_frame_seconds = source.first_frame_seconds
            self._first_stamp_seconds = -video.timeline.shifts_seconds[0] if video else 0.0

    def wav(self, piece: int) -> bytes:
        """Pieces count from the first frame. What cannot be read is silence."""
        mixed = np.zeros(PIECE_SECONDS * _RATE, np.int32)
        if self.has_sound:
            with open_container(self._path) as container:
                mixed += sum(_tracks(container, self._first_stamp_seconds + piece * PIECE_SECONDS))
        content = io.BytesIO()
        with wave.open(content, "wb") as file:
            file.setparams((1, 2, _RATE, 0, "NONE", ""))
            file.writeframes(mixed.clip(-(2**15), 2**15 - 1).astype(np.int16).tobytes())
        return content.getvalue()


def _tracks(container: InputContainer, stamp_seconds: float) -> list[np.ndarray]:
    readable = [stream.index for stream in container.streams.audio if stream.codec_context]
    tracks = {index: np.zeros(PIECE_SECONDS * _RATE, np.int32) for index in readable}
    resamplers = {index: av.AudioResampler("s16", "mono", _RATE) for index in readable}
    if stamp_seconds > _INTERLEAVE_SECONDS:
        with suppress(av.FFmpegError):  # then it is read from the start
            container.seek(round((stamp_seconds - _INTERLEAVE_SECONDS) * av.time_base))
    with suppress(av.FFmpegError):
        for packet in packets(container):
            if (index := packet.stream_index) not in tracks or packet.pts is None:
                continue
            if packet.pts * packet.time_base > stamp_seconds + PIECE_SECONDS + _INTERLEAVE_SECONDS:
                break
            with suppress(av.FFmpegError, ValueError):  # a damaged packet, or one in another format
                for sound in container.streams[index].decode(packet):  # type: ignore[attr-defined]
                    for part in resamplers[index].resample(sound):
                        _place(part, tracks[index], stamp_seconds)
    return list(tracks.values())


def _place(sound: av.AudioFrame, track: np.ndarray, stamp_seconds: float) -> None:
    first = round(((sound.time or 0.0) - stamp_seconds) * _RATE)
    samples = sound.to_ndarray()[0, max(0, -first) : max(0, len(track) - first)]
    track[max(0, first) :][: len(samples)] = samples
