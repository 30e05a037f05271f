"""Turn one connection's packets into frames. It has a thread of its own, so that the network is never kept waiting."""

import logging
import queue
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import av
from av.container import InputContainer

from streamdeid.errors import StreamdeidError
from streamdeid.live.clock import Clock
from streamdeid.live.counts import Counts
from streamdeid.live.inbox import Captured, Feed, Inbox
from streamdeid.live.plan import CameraPlan
from streamdeid.live.status import Status
from streamdeid.live.whole_pictures import WholePictures
from streamdeid.media.conform import Orientation, conform, frame_layout, layout_of
from streamdeid.media.deinterlace import deinterlaced
from streamdeid.media.demuxing import fraction
from streamdeid.media.thinning import Thinning
from streamdeid.media.timeline import Timed
from streamdeid.media.video_frame import VideoFrame

_MOST_AUDIO_FRAMES = 200
log = logging.getLogger(__name__)


class Decoder:
    def __init__(
        self, container: InputContainer, plan: CameraPlan, inbox: Inbox, counts: Counts, status: Status
    ) -> None:
        self._plan, self._inbox, self._counts, self._status = plan, inbox, counts, status
        videos = [stream for stream in container.streams.video if stream.codec_context]
        if not videos:
            raise StreamdeidError("it has no video that can be decoded")
        self.video = videos[0]
        self._whole = WholePictures(self.video.codec_context)
        audios = container.streams.audio if plan.settings.audio else ()
        self._audio_stream = next((stream for stream in audios if stream.codec_context), None)
        self._packets: queue.SimpleQueue[tuple[av.Packet, float] | None] = queue.SimpleQueue()
        self._audio_frames: deque[av.AudioFrame] = deque(maxlen=_MOST_AUDIO_FRAMES)
        self._clock, self._thinning = Clock(), Thinning(plan.settings.fps)
        self._arrived_at = self.picture_at = time.monotonic()
        self.error: Exception | None = None

    def put(self, packet: av.Packet, arrived_at: float) -> None:
        self._packets.put((packet, arrived_at))

    def end(self) -> None:
        self._packets.put(None)

    def run(self) -> None:
        try:
            self._deliver()
        except Exception as error:
            self.error = error
        finally:
            self._inbox.end_feed()

    def _deliver(self) -> None:
        size = None
        for image, seconds, _ in deinterlaced(self._pictures()):
            if self._thinning.place(seconds) is None:
                continue
            if size != (image.width, image.height):
                if size:
                    log.info("%s: the picture is now %dx%d", self._plan.name, image.width, image.height)
                size, orientation = (image.width, image.height), Orientation.of(image)
                feed = self._feed_of(image, orientation)
                self._audio_frames.clear()
            self._status.up()
            layout = frame_layout(image, feed.layout)
            frame = VideoFrame(conform(image, orientation, layout), layout, 0, seconds, 0.0)
            self._inbox.put(Captured(feed, frame, self._arrived_at, list(self._audio_frames)))
            self._audio_frames.clear()

    def _feed_of(self, image: av.VideoFrame, orientation: Orientation) -> Feed:
        context = self.video.codec_context
        layout = layout_of(image, orientation, fraction(context.sample_aspect_ratio) or Fraction(1))
        # Recorders and players count on 8-bit 4:2:0, which needs even sides.
        width, height = (side + side % 2 for side in (layout.stored_width, layout.stored_height))
        colour = replace(layout.colour, bits=8)
        layout = replace(layout, stored_width=width, stored_height=height, subsampling="420", colour=colour)
        rate = self._thinning.rate(rate if 0 < (rate := fraction(context.framerate)) <= 240 else Fraction(25))
        return Feed(layout, rate, self._audio_stream is not None)

    def _pictures(self) -> Iterator[Timed]:
        has_started, withheld_for = False, "damaged"
        while waiting := self._packets.get():
            packet, self._arrived_at = waiting
            is_late = time.monotonic() - self._arrived_at > self._plan.settings.max_wait
            if packet.stream_index != self.video.index:
                if self._audio_stream and packet.stream_index == self._audio_stream.index and not is_late:
                    with suppress(av.FFmpegError):
                        self._audio_frames += self._audio_stream.decode(packet)
                continue
            if is_late:
                self._whole.note_break()
                withheld_for = "decoder_behind"
            if (images := None if is_late else self._whole.decode(packet)) is not None:
                has_started, withheld_for = True, "damaged"
            if has_started:
                self._counts.received += 1
                self._counts.dropped[withheld_for] += images is None
            yield from map(self._timed, images or ())

    def _timed(self, image: av.VideoFrame) -> Timed:
        self.picture_at = time.monotonic()
        # Motion JPEG has no clock, and FFmpeg makes one up at 25 frames a second.
        has_stamp = image.pts is not None and self._plan.input.format != "mpjpeg"
        stamp_seconds = float((image.pts or 0) * fraction(self.video.time_base)) if has_stamp else None
        jumps = self._clock.jumps
        seconds = self._clock.place(stamp_seconds, self._arrived_at)
        if self._clock.jumps > jumps:
            self._counts.clock_jumps += 1
            if not jumps:
                log.info("%s: the camera's clock jumped; the output keeps to real time", self._plan.name)
        return Timed(image, seconds, 0.0)
