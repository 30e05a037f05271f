"""Read a video file."""

import itertools
import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from streamdeid.errors import StreamdeidError
from streamdeid.media.conform import Orientation, conform, frame_layout, layout_of
from streamdeid.media.crop import CROPPED_EDGES, cropped, video_margins
from streamdeid.media.damage import is_cut_off
from streamdeid.media.deinterlace import deinterlaced
from streamdeid.media.demuxing import fraction, open_container, packets, without_early_stamps
from streamdeid.media.dropped import dropped_from_container, dropped_from_frame, is_cover_art
from streamdeid.media.frame import Frame
from streamdeid.media.layout import Layout
from streamdeid.media.source import MAX_PIXELS, Source, check_size
from streamdeid.media.tags import date_of_video
from streamdeid.media.timeline import LONGEST_STREAM_GAP_SECONDS, Timed, Timeline
from streamdeid.media.used_range import UsedRange, used_range
from streamdeid.media.video_frame import VideoFrame, plane_arrays
from streamdeid.times import clock_and_seconds

# A seek can land on a key frame that is shown after the time asked for.
_SEEK_MARGIN_SECONDS = 2.0
ROUNDING_SECONDS = 1e-6
_FASTEST_FRAME_RATE = 1000  # From here on, a stated rate is that of the file's clock and not of its frames.


class VideoSource(Source):
    """Decodes the first wanted frame at once: only that tells the true layout, and that there is anything to do."""

    is_picture = False

    def __init__(self, path: Path, container: InputContainer, start_seconds: float, end_seconds: float) -> None:
        super().__init__()
        self.path = path
        self._container = container
        self.demuxer = container.format.name.split(",")[0]
        self._stream = stream = _main_video(path, container)
        self.stream_index = stream.index
        self.skips_to_start = self.demuxer in ("mov", "matroska")
        self._lock = threading.Lock()
        self._start_seconds = start_seconds
        self.end_seconds = end_seconds
        self.length_limit_seconds = end_seconds - start_seconds
        self.codec: str = stream.codec_context.codec.canonical_name
        self.has_audio = bool(container.streams.audio)
        self.time_base = fraction(stream.time_base)
        rates = (fraction(stream.guessed_rate), fraction(stream.average_rate))
        self.frame_rate = next((rate for rate in rates if 0 < rate < _FASTEST_FRAME_RATE), Fraction(25))
        is_broadcast = self.demuxer in ("mpegts", "mpeg")
        self.timeline = Timeline(start_seconds, LONGEST_STREAM_GAP_SECONDS if is_broadcast else math.inf)

        self._margins = margins = video_margins(path, self.demuxer, stream)
        if any(margins):
            self.note_dropped(CROPPED_EDGES)
        self._wanted = cropped(deinterlaced(self._in_range()), margins)
        first = next(self._wanted, None)
        if first is None:
            raise StreamdeidError(f"{path}: {self._why_no_frames()}")
        self._first: Timed | None = first
        self.layout = layout_of(first.image, self._orientation, fraction(stream.sample_aspect_ratio) or Fraction(1))
        self.cropped_px = margins.as_shown(self._orientation, self.layout)
        check_size(path, *self.layout.shown_size)
        self.frame_pixels = math.prod(self.layout.shown_size)
        self.note_dropped(*dropped_from_container(container, stream))
        self.recorded_at = date_of_video(container.metadata, stream.metadata)
        self.expected_frames = self._estimate_frames(end_seconds)

    def frames(self) -> Iterator[Frame]:
        count = 0
        for count, frame in enumerate(self._conformed(0), 1):  # noqa: B007 (it is read after the loop)
            yield frame
        self.warn_of_damage(count)

    def frames_of(self, timed: Iterable[Timed], first_index: int) -> Iterator[Frame]:
        """In place of `frames`, for a caller that has sought its own with `images_from`."""
        self._first, self._wanted = None, cropped(deinterlaced(timed), self._margins)
        return self._conformed(first_index)

    def images_from(self, key_stamp: int, seek_stamp: int) -> Iterator[av.VideoFrame]:
        """What decodes from one key frame on. An open GOP's frames that are shown before it are left out."""
        self._container.seek(seek_stamp, stream=self._stream)
        return self._decode_to_end(key_stamp)

    def stamp_of(self, image: av.VideoFrame) -> int | None:
        # AVI stores no presentation times, and those that FFmpeg makes up are out of order with B-frames.
        return image.dts if self.demuxer == "avi" else image.best_effort_timestamp

    def timed(self, image: av.VideoFrame, seconds: float) -> Timed:
        """Also notes what is amiss with it."""
        self.damaged |= image.is_corrupt
        if image.interlaced_frame:
            self.warn("the video is interlaced: it comes out progressive")
        if (image.width, image.height) != self._first_size:
            self.warn("the picture size changes: all frames are fitted into the first size")
        return Timed(image, seconds, self._duration_seconds(image))

    def warn_of_damage(self, frames: int) -> None:
        if self.damaged and frames:
            self.warn(f"the recording is damaged or cut off: {frames} frame{'s' * (frames > 1)} could be decoded")

    def used_range(self) -> UsedRange:
        """The part of the range that holds every frame. It takes a pass of its own, up to the first bright frame."""
        ranges = set()
        with open_container(self.path) as container:
            for frame in VideoSource(self.path, container, self._start_seconds, self.end_seconds).frames():
                assert isinstance(frame, VideoFrame)
                if (used := frame.layout.colour.used).gain == 1:
                    return used
                ranges.add(used)
        return min(ranges)

    def close(self) -> None:
        """Wait for the decode thread to leave FFmpeg. Closing the file under it would crash the process."""
        with self._lock:
            self._wanted = iter(())

    def _conformed(self, first_index: int) -> Iterator[Frame]:
        layout = self.layout
        for index in itertools.count(first_index):
            try:
                with self._lock:
                    timed, self._first = self._first or next(self._wanted, None), None
                if timed is None:
                    return
                image = conform(timed.image, self._orientation, self.layout)
                layout = _with_used_range(image, layout, is_first=index == first_index)
            except av.FFmpegError as error:
                raise StreamdeidError(f"{self.path}: cannot read near frame {index}: {error.strerror}") from error
            own_layout = frame_layout(timed.image, layout)
            yield VideoFrame(image, own_layout, index, timed.time_seconds, timed.duration_seconds)

    def _in_range(self) -> Iterator[Timed]:
        """The decoded frames between the start and the end, with their times in the output."""
        has_started = False
        for image in self._decoded():
            is_files_first = not self.timeline.shifts_seconds
            seconds = self.timeline.place(self._stamp_seconds(image), self._duration_seconds(image))
            if is_files_first:
                # A rotation given inside the stream can be on this frame alone.
                self._orientation = Orientation.of(image)
            if seconds < -ROUNDING_SECONDS:
                continue
            if not has_started:
                self.timeline.restart_at_last_frame()
                self.length_limit_seconds -= seconds
                self.first_frame_seconds = self._start_seconds + seconds
                self.first_stamp, self._first_size = self.stamp_of(image), (image.width, image.height)
                seconds, has_started = 0.0, True
                self.note_dropped(*dropped_from_frame(image))
            if seconds >= self.length_limit_seconds - ROUNDING_SECONDS:
                return
            yield self.timed(image, seconds)

    def _duration_seconds(self, image: av.VideoFrame) -> float:
        stated = image.duration * self.time_base
        return float(stated if stated * _FASTEST_FRAME_RATE > 1 else 1 / self.frame_rate)

    def _stamp_seconds(self, image: av.VideoFrame) -> float | None:
        return None if (stamp := self.stamp_of(image)) is None else float(stamp * self.time_base)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """Every frame that decodes, less those that an index lets us skip on the way to the start."""
        images = self._decode_to_end()
        if self._start_seconds > _SEEK_MARGIN_SECONDS and self.skips_to_start:
            first = next(images, None)
            if first is None:
                return
            yield first  # The start is counted from this frame.
            target_seconds = (self._stamp_seconds(first) or 0.0) + self._start_seconds - _SEEK_MARGIN_SECONDS
            self._container.seek(int(min(target_seconds / self.time_base, 2**62)), stream=self._stream)
            images = self._decode_to_end()
        yield from images

    def _decode_to_end(self, key_stamp: int | None = None) -> Iterator[av.VideoFrame]:
        read_until_seconds, read = 0.0, packets(self._container)
        try:
            for packet in without_early_stamps(read, self._stream.index) if self.demuxer == "mpeg" else read:
                end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                read_until_seconds = max(read_until_seconds, end * float(packet.time_base))
                is_early = key_stamp is not None and (packet.pts or 0) < key_stamp
                if packet.stream_index == self._stream.index and not is_early:
                    yield from self._decode(packet)
        except av.FFmpegError:
            self.damaged = True
        yield from self._decode(None)
        self.damaged |= is_cut_off(self.path, self._container, self._stream, read_until_seconds)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        # The decoder keeps PyAV's slice threads. With frame threads, an error also loses the frames in flight.
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []

    def _why_no_frames(self) -> str:
        if not self.timeline.shifts_seconds:
            return f"no frame can be decoded: not a video, damaged, or over {MAX_PIXELS // 10**6} megapixels"
        if self.length_limit_seconds <= ROUNDING_SECONDS:
            return "no frame lies between the start and the end"
        return f"the start, {clock_and_seconds(self._start_seconds)}, is past the end of the video"

    def _estimate_frames(self, end_seconds: float) -> int | None:
        stream = self._stream
        if stream.frames and not self._start_seconds and end_seconds == math.inf:
            return stream.frames
        file_seconds = (self._container.duration or 0) / av.time_base
        stated_seconds = float((stream.duration or 0) * self.time_base) or file_seconds
        wanted_seconds = min(stated_seconds, end_seconds) - self._start_seconds
        rate = fraction(stream.average_rate) or self.frame_rate
        return max(1, round(wanted_seconds * rate)) if wanted_seconds > 0 else None


def _with_used_range(image: av.VideoFrame, layout: Layout, *, is_first: bool) -> Layout:
    colour = layout.colour
    if not colour.can_be_stored_low:
        return layout
    used = used_range(plane_arrays(image), colour.bits, colour.black_luma, None if is_first else colour.used)
    return layout if used == colour.used else replace(layout, colour=replace(colour, used=used))


def _main_video(path: Path, container: InputContainer) -> av.VideoStream:
    """The largest video stream, ready to decode: a camera's other streams are its previews."""
    videos = [stream for stream in container.streams.video if not is_cover_art(stream)]
    if not videos:
        raise StreamdeidError(f"{path}: has {'audio but ' if container.streams.audio else ''}no video")
    decodable = [stream for stream in videos if stream.codec_context is not None]
    if not decodable:
        raise StreamdeidError(f"{path}: its video codec cannot be decoded")
    stream = max(decodable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
    check_size(path, stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    return stream
