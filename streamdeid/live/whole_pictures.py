"""Decode a camera's video, and give only pictures that are whole. Damage can hide a face from the detector."""

from contextlib import suppress
from typing import cast

import av
import cv2

from streamdeid.live.bitstream import H264Numbering, has_hevc_recovery_point, has_predicted_h264_slice
from streamdeid.media import MAX_PIXELS

_MOST_REORDERED_FRAMES = 16  # in H.264 and H.265
_MOST_STAIN_LEVELS, _STAIN_BLOCK_PX = 4, 8


def _configure(context: av.VideoCodecContext, **options: str) -> av.VideoCodecContext:
    context.options = {"max_pixels": str(MAX_PIXELS)} | options
    context.thread_count = 1  # frame threads add delay, and slice threads hide damage
    return context


class _Witness:
    """A second decoder, whose first picture is painted white. Once the two agree, nothing unrefreshed is left.

    A stream says when its gradual refresh is complete, and FFmpeg believes it. Not every encoder keeps its word.
    The paint also covers the first strip to be refreshed, so it takes a second sweep to remove.
    """

    def __init__(self, like: av.VideoCodecContext) -> None:
        context = cast(av.VideoCodecContext, av.CodecContext.create(like.name, "r"))
        self._context, context.extradata = _configure(context, flags2="showall"), like.extradata
        self._latest: av.VideoFrame | None = None

    def decode(self, packet: av.Packet) -> None:
        with suppress(av.FFmpegError):
            for image in self._context.decode(packet):
                for plane in image.planes if self._latest is None else ():
                    plane.update(b"\xff" * plane.buffer_size)  # the decoder predicts from this same memory
                self._latest = image

    def agrees(self, image: av.VideoFrame) -> bool:
        if self._latest is None or (self._latest.width, self._latest.height) != (image.width, image.height):
            return False
        stain = cv2.absdiff(*(each.to_ndarray(format="gray", threads=1) for each in (self._latest, image)))
        return bool(cv2.blur(stain, (_STAIN_BLOCK_PX, _STAIN_BLOCK_PX)).max() <= _MOST_STAIN_LEVELS)


class WholePictures:
    """After a break, it starts again at a key frame, or where a gradual refresh starts, and waits for that to end."""

    def __init__(self, context: av.VideoCodecContext) -> None:
        self._context = _configure(context)
        self._numbering = H264Numbering(context.extradata or b"") if context.name == "h264" else None
        self._has_started = False
        self._witness: _Witness | None = None  # while a gradual refresh is under way
        self._packets_without_picture = 0

    def note_break(self) -> None:
        self._has_started, self._witness = False, None

    def decode(self, packet: av.Packet) -> list[av.VideoFrame] | None:
        """None if the packet's picture is withheld."""
        if self._numbering and not self._numbering.follows(bytes(packet)):
            self.note_break()
        if (not self._has_started or self._witness) and self._stands_alone(packet):
            self._start(None)
        elif not self._has_started:
            if not (packet.is_keyframe or (self._context.name == "hevc" and has_hevc_recovery_point(bytes(packet)))):
                return None
            self._start(_Witness(self._context))
        if (images := self._undamaged(packet)) is None:
            self.note_break()
            return None
        if self._witness:
            self._witness.decode(packet)
            if not (images and self._witness.agrees(images[-1])):
                return None
            self._witness, images = None, images[-1:]
        # H.265's decoder drops whatever depends on a lost frame, without a word.
        self._packets_without_picture = 0 if images else self._packets_without_picture + 1
        if self._packets_without_picture > 2 * _MOST_REORDERED_FRAMES:  # a packet may be one field
            self.note_break()
        return images

    def _undamaged(self, packet: av.Packet) -> list[av.VideoFrame] | None:
        try:
            images = self._context.decode(packet)
        except av.FFmpegError:
            return None
        return None if packet.is_corrupt or any(image.is_corrupt for image in images) else images

    def _stands_alone(self, packet: av.Packet) -> bool:
        return packet.is_keyframe and not (self._context.name == "h264" and has_predicted_h264_slice(bytes(packet)))

    def _start(self, witness: _Witness | None) -> None:
        self._context.flush_buffers()  # or it would refresh the stale picture, and call each step whole
        self._has_started, self._witness, self._packets_without_picture = True, witness, 0
