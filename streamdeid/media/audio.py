"""Carry a video's audio into the output, in step with the frames.

The sink reads the audio through a demuxer of its own. So nothing waits in memory, however far encoding is behind
decoding, and the two threads share only the timeline.
"""

import math
from collections.abc import Iterator

import av
from av.container import InputContainer, OutputContainer
from av.stream import Discard

from streamdeid.media.audio_decoding import sound_formats
from streamdeid.media.audio_tracks import AudioTrack, open_track
from streamdeid.media.containers import Container
from streamdeid.media.demuxing import packets
from streamdeid.media.muting import Muting
from streamdeid.media.video_source import VideoSource

_INTERLEAVE_SECONDS = 2.0  # How far one track's packets may lie behind another's in the file.
_HEAD_START_SECONDS = 30.0  # How long a broadcast's sound may run before its first picture.


class Audio:
    """All audio tracks of one output."""

    def __init__(
        self,
        demuxer: InputContainer,
        source: VideoSource,
        output: OutputContainer,
        container: Container,
        muting: Muting,
    ) -> None:
        self._source = source
        self._tracks: dict[int, AudioTrack] = {}
        readable = [stream.index for stream in demuxer.streams.audio if _is_readable(stream)]
        formats = sound_formats(source.path, readable, source.end_seconds + _HEAD_START_SECONDS)
        for stream in demuxer.streams:
            if isinstance(stream, av.AudioStream) and stream.index in formats:
                self._tracks[stream.index] = open_track(
                    stream, formats[stream.index], source, output, container, muting
                )
                continue
            stream.discard = Discard.all
            if stream.type == "audio":
                source.note_dropped("audio track that cannot be read")
        self._packets = self._read(demuxer)
        self._waiting = next(self._packets, None)

    @property
    def track_count(self) -> int:
        return len(self._tracks)

    def write_until(self, video_seconds: float) -> None:
        while (packet := self._waiting) is not None:
            track = self._tracks[packet.stream_index]
            seconds = track.place(packet, video_seconds)
            if seconds is None or seconds > video_seconds:
                return
            track.advance(packet, seconds)
            # Other tracks' packets can still follow the first one that is past the end.
            is_over = seconds > self._source.length_limit_seconds + _INTERLEAVE_SECONDS
            self._waiting = None if is_over else next(self._packets, None)

    def finish(self) -> None:
        self.write_until(math.inf)
        for track in self._tracks.values():
            track.finish()

    def _read(self, demuxer: InputContainer) -> Iterator[av.Packet]:
        try:
            if self._tracks:
                yield from (packet for packet in packets(demuxer) if packet.stream_index in self._tracks)
        except av.FFmpegError:
            self._source.damaged = True


def _is_readable(stream: av.AudioStream) -> bool:
    """A broadcast can list a track and never send it, and phones add tracks in codecs of their own."""
    decoder = stream.codec_context
    return decoder is not None and decoder.sample_rate > 0 and decoder.channels > 0
