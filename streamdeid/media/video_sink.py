"""Write a video file."""

import threading
import zlib
from contextlib import ExitStack, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from PIL import Image

from streamdeid.errors import StreamdeidError
from streamdeid.media.audio import Audio
from streamdeid.media.colour import MATRIX_BT601, MATRIX_RGB
from streamdeid.media.containers import CONTAINERS
from streamdeid.media.demuxing import file_url, open_container
from streamdeid.media.encoders import choose_pixel_format, encoder_options, find_encoder, on_gpu
from streamdeid.media.frame import Frame
from streamdeid.media.muting import Muting
from streamdeid.media.priority import keeping_priority
from streamdeid.media.scaling import scaled_image, scaled_layout
from streamdeid.media.tags import Tags
from streamdeid.media.thinning import Thinning
from streamdeid.media.used_range import UsedRange
from streamdeid.media.video_frame import VideoFrame, plane_arrays
from streamdeid.media.video_source import VideoSource
from streamdeid.media.writing import write_errors

_CODECS_WITH_PIXEL_ASPECT = ("h264", "hevc", "mpeg4", "mjpeg")
_FINE_TICK_SECONDS = Fraction(1, 60_000)
_MOST_THREADS = 8  # Each one holds frames of its own.


class VideoSink:
    def __init__(
        self,
        path: Path,
        partial: Path,
        source: VideoSource,
        codec: str | None,
        quality: int,
        audio: bool,
        muting: Muting,
        tags: Tags,
        fps: float | None,
        width: int | None,
        cuda_index: int | None,
    ) -> None:
        self._path, self._partial, self._tags = path, partial, tags
        self._source = source
        self._layout, self._frame_rate = scaled_layout(source.layout, width), Thinning(fps).rate(source.frame_rate)
        self._container = container = CONTAINERS[path.suffix.lower()]
        # A lossy codec would leave little of a picture that lies in the low end of 16 bits.
        used = source.used_range() if source.layout.colour.bits == 16 else UsedRange()
        name = codec or ("ffv1" if used.gain > 1 and "ffv1" in container.video_codecs else container.video_codecs[0])
        hardware = None if cuda_index is None else on_gpu(name, self._layout, self._frame_rate, quality, cuda_index)
        encoder = hardware or find_encoder(path, name)
        self.codec: str = encoder.canonical_name
        if self.codec not in container.video_codecs:
            held = ", ".join(container.video_codecs)
            raise StreamdeidError(f"{path}: {path.suffix} cannot hold {self.codec}; it takes {held}")
        self._to_stretch = used if used.gain > 1 and self.codec != "ffv1" else None
        if self._to_stretch:
            bits = 17 - used.gain.bit_length()
            source.warn(
                f"it uses {bits} of its 16 bits, which are stretched to full brightness; FFV1 in .mkv keeps them"
            )
        self._lock = threading.Lock()
        self._reformatter = VideoReformatter()
        self._last_tick, self._has_encoded = -1, False
        self._ticks_shown: dict[int, int] = {}  # By timestamp, for the frames inside the encoder.

        with write_errors(path), ExitStack() as files:
            self._output = files.enter_context(
                av.open(file_url(partial), "w", container.muxer, container_options=container.options)
            )
            self._stream = self._open_video(encoder, encoder_options(encoder, quality, cuda_index))
            self._audio = None
            if source.has_audio and audio and container.audio_encoder:
                demuxer = files.enter_context(open_container(source.path))
                self._audio = Audio(demuxer, source, self._output, container, muting)
            elif source.has_audio:
                source.note_dropped("audio")
            self.audio_tracks = self._audio.track_count if self._audio else 0
            self._output.metadata.update(tags.for_video(source, container.muxer))
            self._output.start_encoding()
            self._files = files.pop_all()

    @property
    def encoding(self) -> str:
        """Equal for two sinks only if either can take what the other has encoded."""
        context = self._stream.codec_context
        return f"{context.name} {context.pix_fmt} {self.tick_seconds} {zlib.crc32(context.extradata or b'')}"

    def write(self, frame: Frame) -> None:
        self._write(self.encoded(frame), frame.time_seconds)

    def encoded(self, frame: Frame | None) -> list[av.Packet]:
        """Without writing it. The encoder holds some frames back, until it is given None."""
        if frame is None:
            with self._lock, write_errors(self._path):
                return self._encode(None) if self._has_encoded else []
        if not isinstance(frame, VideoFrame) or frame.layout != self._source.layout:
            raise ValueError("a video takes only the frames of its source")
        with self._lock, write_errors(self._path):
            image = self._in_output_format(frame)
            image.pts = tick = self._free_tick(round(frame.time_seconds / self.tick_seconds))
            image.time_base, self._has_encoded = self.tick_seconds, True
            self._ticks_shown[tick] = max(1, round(frame.duration_seconds / self.tick_seconds))
            return self._encode(image)

    def write_encoded(self, packet: av.Packet) -> None:
        """In place of `write`, for the next frame as a sink with the same `encoding` has encoded it."""
        packet.pts = packet.dts = tick = self._free_tick(packet.pts or 0)
        packet.stream = self._stream
        self._write([packet], float(tick * self.tick_seconds))

    def finish(self) -> None:
        if self._last_tick < 0:
            raise StreamdeidError(f"{self._path}: no frame was written")
        last = self.encoded(None)
        with self._lock, write_errors(self._path):
            self._output.mux(last)
            if self._audio:
                self._audio.finish()
            self._files.close()
            self._tags.finish_video(self._partial, self._container.muxer)

    def close(self) -> None:
        """Let go of the files after a failure, without hiding that failure behind another."""
        # Closing the output under a thread that is still encoding would crash the process.
        with self._lock, suppress(av.FFmpegError):
            self._files.close()

    def _write(self, packets: list[av.Packet], seconds: float) -> None:
        with self._lock, write_errors(self._path):
            self._output.mux(packets)
            if self._audio:
                self._audio.write_until(seconds)

    def _free_tick(self, wanted: int) -> int:
        """Two frames on one tick would make the muxer refuse the second."""
        self._last_tick = max(self._last_tick + 1, wanted)
        return self._last_tick

    def _open_video(self, encoder: av.Codec, options: dict[str, str]) -> av.VideoStream:
        source, container, layout = self._source, self._container, self._layout
        keeps_aspect = container.stores_pixel_aspect or self.codec in _CODECS_WITH_PIXEL_ASPECT
        width, height = (layout.stored_width, layout.stored_height) if keeps_aspect else layout.shown_size
        self.tick_seconds = self._choose_tick_seconds()
        self._colour = layout.colour
        if self.codec == "mjpeg":  # JPEG has no tags for anything else.
            self._colour = replace(layout.colour, full_range=True, matrix=MATRIX_BT601)
        elif self.codec in ("mpeg4", "wmv2", "vp8"):  # Nor have these.
            self._colour = replace(layout.colour, full_range=False, matrix=MATRIX_BT601)
        elif self.codec == "prores":
            self._colour = replace(layout.colour, full_range=False)

        # With B-frames, most containers start late, and an MP4 of variable frame rate states the wrong duration.
        options = options | {"bf": "0"}
        stream = self._output.add_stream(encoder.name, self._frame_rate, options, time_base=self.tick_seconds)
        context = cast(av.VideoStream, stream).codec_context
        context.width, context.height = width, height
        context.pix_fmt = choose_pixel_format(encoder, layout, (width, height), source.codec)
        if keeps_aspect and layout.pixel_aspect != 1:
            context.sample_aspect_ratio = layout.pixel_aspect
        context.color_range = self._colour.range
        context.colorspace = MATRIX_RGB if av.VideoFormat(context.pix_fmt).is_rgb else self._colour.matrix
        context.color_primaries = self._colour.primaries or ColorPrimaries.UNSPECIFIED
        context.color_trc = self._colour.transfer or ColorTrc.UNSPECIFIED
        context.thread_type, context.thread_count = "AUTO", min(cv2.getNumberOfCPUs(), _MOST_THREADS)
        if self.codec == "hevc" and container.has_edit_lists:
            context.codec_tag = "hvc1"  # Apple's players refuse the default tag.
        try:
            with keeping_priority():
                context.open()
        except av.FFmpegError as error:
            raise StreamdeidError(
                f"{self._path}: {encoder.name} cannot encode this {width}x{height} video here: {error.strerror}"
            ) from error
        return cast(av.VideoStream, stream)

    def _choose_tick_seconds(self) -> Fraction:
        if self._container.counts_frames:
            return 1 / self._frame_rate
        is_thinned = self._frame_rate < self._source.frame_rate  # then its times need not be on the source's clock
        tick_seconds = self._container.tick_seconds or (_FINE_TICK_SECONDS if is_thinned else self._source.time_base)
        # MPEG-4 counts a second in 16 bits, and MP4's 32-bit durations overflow on a very fine clock.
        finest = 65_535 if self.codec == "mpeg4" else 1_000_000
        return tick_seconds if tick_seconds.denominator <= finest else _FINE_TICK_SECONDS

    def _in_output_format(self, frame: VideoFrame) -> av.VideoFrame:
        if self.codec == "gif":
            return _with_palette(cv2.resize(frame.rgb(), self._layout.shown_size, interpolation=cv2.INTER_AREA))
        if self._to_stretch:
            self._to_stretch.stretch(plane_arrays(frame.image), frame.layout.colour.bits)
        context = self._stream.codec_context
        return self._reformatter.reformat(
            scaled_image(frame.image, self._layout),
            context.width,
            context.height,
            context.pix_fmt,
            dst_colorspace=self._colour.swscale_matrix,
            dst_color_range=self._colour.range,
            interpolation="BICUBIC",
            threads=1,
        )

    def _encode(self, image: av.VideoFrame | None) -> list[av.Packet]:
        for packet in (packets := self._stream.encode(image)):
            # Encoders lose the duration, and without it the last frame is not shown for as long as it was.
            packet.duration = self._ticks_shown.pop(packet.pts or 0, 0)
        return packets


def _with_palette(rgb: np.ndarray) -> av.VideoFrame:
    """A frame with the 256 colours that suit it best. FFmpeg's fixed palette would dither a face into noise."""
    indexed = Image.fromarray(rgb).quantize(256)
    colours = np.reshape(indexed.getpalette() or [], (-1, 3))
    argb = np.full((256, 4), 255, np.uint8)
    argb[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(indexed), argb), "pal8")  # type: ignore[arg-type]
