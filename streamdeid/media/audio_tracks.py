"""One audio track on its way to the output: copied if the container holds it as it is, else encoded again."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.container import OutputContainer

from streamdeid.media.audio_decoding import SoundDecoder, SoundFormat
from streamdeid.media.containers import Container
from streamdeid.media.demuxing import fraction
from streamdeid.media.muting import Muting
from streamdeid.media.video_source import VideoSource

_RESTART_SECONDS = 0.1  # A longer step back in a track's timestamps is a restart of the clock.
_RESTART_WAIT_SECONDS = 1.0  # How far the video may run on before a restart is taken as the audio's alone.
_JITTER_SECONDS = 0.03  # Smaller gaps and overlaps are left alone: mending them would click.
_LEAD_IN_SECONDS = 0.1
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}
_MOST_CHANNELS = {"wmav2": 2, "ac3": 6}
_BITS_PER_SECOND_PER_CHANNEL = 80_000
_VORBIS_IDENTIFICATION_BYTES = 30
_NO_VORBIS_COMMENTS = b"\x03vorbis" + bytes(8) + b"\x01"  # no vendor, no tags, and the end mark


class AudioTrack(ABC):
    """Places one track's packets on the video's timeline."""

    output_stream: av.AudioStream

    def __init__(self, source: VideoSource, output: OutputContainer) -> None:
        self._source = source
        self._output = output
        self._stretch = 0
        self._shift_seconds = source.timeline.shifts_seconds[0]
        self._last_seconds: float | None = None
        self._end_seconds = 0.0

    def place(self, packet: av.Packet, video_seconds: float) -> float | None:
        """The packet's time in the output, or None while that depends on video that is still to come."""
        if packet.pts is None:
            return self._end_seconds
        timeline = self._source.timeline
        stamp_seconds = packet.pts * float(packet.time_base)
        step_seconds = 0 if self._last_seconds is None else stamp_seconds + self._shift_seconds - self._last_seconds
        if not -_RESTART_SECONDS < step_seconds < timeline.longest_gap_seconds:
            shift_seconds = self._next_stretch_shift(stamp_seconds)
            if shift_seconds is None:
                if video_seconds < self._end_seconds + _RESTART_WAIT_SECONDS:
                    return None
                shift_seconds = self._end_seconds - stamp_seconds
            self._shift_seconds, self._last_seconds = shift_seconds, None
        return stamp_seconds + self._shift_seconds

    def _next_stretch_shift(self, stamp_seconds: float) -> float | None:
        """Move on to the video's next stretch in which this timestamp comes near or after what is written."""
        timeline = self._source.timeline
        for stretch in range(self._stretch + 1, len(timeline.shifts_seconds)):
            gap_seconds = stamp_seconds + timeline.shifts_seconds[stretch] - self._end_seconds
            if -_RESTART_WAIT_SECONDS < gap_seconds < timeline.longest_gap_seconds:
                self._stretch = stretch
                return timeline.shifts_seconds[stretch]
        return None

    def advance(self, packet: av.Packet, seconds: float) -> None:
        self._last_seconds = seconds
        self._end_seconds = seconds + (packet.duration or 0) * float(packet.time_base)
        if self._end_seconds > -_LEAD_IN_SECONDS and seconds < self._source.length_limit_seconds:
            self._write(packet, seconds)

    @abstractmethod
    def _write(self, packet: av.Packet, seconds: float) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...


class _CopiedTrack(AudioTrack):
    def __init__(self, stream: av.AudioStream, source: VideoSource, output: OutputContainer, can_hide: bool) -> None:
        super().__init__(source, output)
        self.output_stream = output.add_stream_from_template(stream)
        if SoundFormat.of(stream).codec == "vorbis":
            context = self.output_stream.codec_context
            context.extradata = _without_comments(context.extradata or b"")
        self._can_hide = can_hide
        self._written_seconds = -math.inf

    def _write(self, packet: av.Packet, seconds: float) -> None:
        # A packet before zero primes the decoder. Where it cannot be hidden, it would delay the whole file.
        is_early = seconds < -0.0005 and not (self._can_hide and self._end_seconds > -0.0005)
        # Muxers refuse timestamps that do not rise, and some count in milliseconds.
        if is_early or seconds < self._written_seconds + 0.001:
            return
        self._written_seconds = seconds
        packet.pts = packet.dts = round(seconds / float(packet.time_base))
        packet.stream = self.output_stream
        self._output.mux(packet)

    def finish(self) -> None:
        """A copy holds nothing back."""


def _without_comments(vorbis_headers: bytes) -> bytes:
    """The second of Vorbis's three headers holds tags, and can hold a picture. FFmpeg strips it only in Ogg."""
    identification = vorbis_headers[vorbis_headers.find(b"\x01vorbis") :][:_VORBIS_IDENTIFICATION_BYTES]
    setup = vorbis_headers[vorbis_headers.rfind(b"\x05vorbis") :]
    return bytes([2, len(identification), len(_NO_VORBIS_COMMENTS)]) + identification + _NO_VORBIS_COMMENTS + setup


class _EncodedTrack(AudioTrack):
    """Writes an unbroken run of samples from time zero: gaps become silence, and overlaps are cut."""

    def __init__(
        self,
        stream: av.AudioStream,
        formats: set[SoundFormat],
        source: VideoSource,
        output: OutputContainer,
        encoder: str,
        muting: Muting,
    ) -> None:
        super().__init__(source, output)
        self._muting = muting
        self._decoder = SoundDecoder(stream)
        self._decoded: list[av.AudioFrame] | None = None  # the latest packet's sound, or None if it is damaged
        self._changes = len(formats) > 1
        rate, channels = max(each.rate for each in formats), max(each.channels for each in formats)
        rates = av.Codec(encoder, "w").audio_rates or range(1, 48_001 if encoder == "wmav2" else 10**6)
        self._rate = rate if rate in rates else 48_000
        is_kept = channels in _LAYOUTS and channels <= _MOST_CHANNELS.get(encoder, 8)
        self._channels = channels if is_kept else 2
        if not is_kept:
            source.warn(f"audio with {channels} channels is mixed down to stereo")
        self._layout = _LAYOUTS[self._channels]
        self.output_stream = cast(av.AudioStream, output.add_stream(encoder, self._rate))
        self.output_stream.time_base = Fraction(1, self._rate)
        context = self.output_stream.codec_context
        context.layout = self._layout
        context.bit_rate = self._channels * min(_BITS_PER_SECOND_PER_CHANNEL, 4 * self._rate)
        self._resampler = av.AudioResampler()
        self._resampler_input: tuple[str, str, int] | None = None
        self._written_samples = 0

    def place(self, packet: av.Packet, video_seconds: float) -> float | None:
        # Where several packets share one timestamp, FFmpeg times the later ones by the track's first sample rate.
        if self._changes and packet.pos is None:
            return self._end_seconds
        return super().place(packet, video_seconds)

    def advance(self, packet: av.Packet, seconds: float) -> None:
        try:
            self._decoded = self._decoder.decode(packet)
        except av.FFmpegError:
            self._decoded = None
        if self._changes and self._decoded:
            length_seconds = sum(Fraction(sound.samples, sound.rate) for sound in self._decoded)
            packet.duration = round(length_seconds / fraction(packet.time_base))
        super().advance(packet, seconds)

    def _write(self, packet: av.Packet, seconds: float) -> None:
        if self._decoded is None:
            self._source.damaged = True
            self._source.warn("some audio is damaged: silence takes its place")
        for sound in self._decoded or ():
            # The decoder moves the time on where it skips an encoder's priming samples.
            skipped_ticks = 0 if sound.pts is None or packet.pts is None else sound.pts - packet.pts
            self._append(self._resample(sound), seconds + skipped_ticks * float(packet.time_base))

    def finish(self) -> None:
        self._output.mux(self.output_stream.encode(None))
        self._muting.warn_of_unused(self._written_samples / self._rate)

    def _resample(self, sound: av.AudioFrame) -> np.ndarray:
        """Samples x channels, int32."""
        # A broadcast can change its layout at any packet, and a resampler takes only one.
        if (given := (sound.format.name, sound.layout.name, sound.sample_rate)) != self._resampler_input:
            self._resampler = av.AudioResampler("s32", self._layout, self._rate, threads=1)
            self._resampler_input = given
        parts = [part.to_ndarray().reshape(-1, self._channels) for part in self._resampler.resample(sound)]
        return np.concatenate([np.empty((0, self._channels), np.int32), *parts])

    def _append(self, samples: np.ndarray, seconds: float) -> None:
        gap = round(seconds * self._rate) - self._written_samples
        if self._written_samples and abs(gap) < _JITTER_SECONDS * self._rate:
            gap = 0
        for done in range(0, gap, self._rate):
            self._encode(np.zeros((min(self._rate, gap - done), self._channels), np.int32))
        self._encode(samples[max(0, -gap) :])

    def _encode(self, samples: np.ndarray) -> None:
        room = self._source.length_limit_seconds * self._rate - self._written_samples
        samples = samples[: round(max(0, min(room, len(samples))))]
        if len(samples):
            samples = self._muting.applied(samples, self._written_samples, self._rate)
            sound = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s32", self._layout)
            sound.sample_rate, sound.time_base, sound.pts = self._rate, Fraction(1, self._rate), self._written_samples
            self._written_samples += len(samples)
            self._output.mux(self.output_stream.encode(sound))


def open_track(
    stream: av.AudioStream,
    formats: set[SoundFormat],
    source: VideoSource,
    output: OutputContainer,
    container: Container,
    muting: Muting,
) -> AudioTrack:
    codec = stream.codec_context.codec.canonical_name
    track: AudioTrack
    # A container states a track's format once, so a copy would be garbled from a change on.
    if codec not in container.audio_codecs or len(formats) > 1 or (muting and not codec.startswith("pcm_")):
        track = _EncodedTrack(stream, formats, source, output, str(container.audio_encoder), muting)
    elif codec.startswith("pcm_"):
        # Its packets can be long. Encoding it again loses nothing, and cuts at the very sample.
        track = _EncodedTrack(stream, formats, source, output, codec, muting)
    else:
        track = _CopiedTrack(stream, source, output, container.has_edit_lists)
    track.output_stream.disposition = stream.disposition
    if stream.language and len(stream.language) == 3 and stream.language.isascii():
        track.output_stream.metadata["language"] = stream.language
    return track
