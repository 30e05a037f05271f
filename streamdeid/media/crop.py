"""The edges that a container tells players to hide. FFmpeg leaves them to the player, and PyAV does not name them."""

import math
import mmap
import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import av

from streamdeid.media.boxes import boxes, boxes_at, elements, elements_at
from streamdeid.media.conform import Orientation
from streamdeid.media.filters import filter_graph, filter_input
from streamdeid.media.layout import Layout
from streamdeid.media.timeline import Timed

CROPPED_EDGES = "edges that a crop hid"  # as it is named among what is dropped
_VIDEO_ENTRY_BYTES = 78  # before the boxes in a video's sample description
_SEGMENT, _TRACKS, _TRACK, _VIDEO = b"\x18\x53\x80\x67", b"\x16\x54\xae\x6b", b"\xae", b"\xe0"
_PIXEL_CROPS = b"\x54\xcc", b"\x54\xbb", b"\x54\xdd", b"\x54\xaa"  # left, top, right, bottom


class Margins(NamedTuple):
    """In stored pixels, before any turn."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0

    def as_shown(self, orientation: Orientation, layout: Layout) -> tuple[float, float, float, float]:
        left, top, right, bottom = (self.top, self.left, self.bottom, self.right) if orientation.transpose else self
        left, right = (right, left) if orientation.mirror else (left, right)
        top, bottom = (bottom, top) if orientation.flip else (top, bottom)
        across, down = layout.shown_size[0] / layout.stored_width, layout.shown_size[1] / layout.stored_height
        return left * across, top * down, right * across, bottom * down


def video_margins(path: Path, demuxer: str, stream: av.VideoStream) -> Margins:
    if demuxer not in ("mov", "matroska"):
        return Margins()
    with path.open("rb") as file:
        # It cannot be closed while views of it live, so the last of them closes it.
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    size = stream.codec_context.width, stream.codec_context.height
    if demuxer == "mov":
        return _if_possible(_mov_margins(content, stream.id, size), size)
    number = [video.index for video in stream.container.streams.video].index(stream.index)
    return _if_possible(_matroska_margins(content, number), size)


def avif_margins(content: bytes, size: tuple[int, int]) -> Margins:
    for meta in boxes_at(memoryview(content), b"meta"):
        properties = [box for held in boxes_at(meta, b"iprp", b"ipco") for box in boxes(held)]
        for number, (name, body) in enumerate(properties, 1):
            if name == b"clap" and number in _properties_of_main_picture(meta):
                return _if_possible(_clean_aperture(body, size), size)
    return Margins()


def cropped(frames: Iterable[Timed], margins: Margins) -> Iterator[Timed]:
    left, top, right, bottom = margins
    if not any(margins):
        yield from frames
        return
    for setup, run in groupby(frames, key=lambda frame: filter_input(frame.image)):
        graph = filter_graph(setup, "crop", f"iw-{left + right}:ih-{top + bottom}:{left}:{top}:exact=1")
        for frame in run:
            graph.vpush(frame.image)
            yield frame._replace(image=graph.vpull())


def _if_possible(margins: Margins, size: tuple[int, int]) -> Margins:
    """Players ignore a crop that leaves nothing, or reaches outside the picture."""
    leaves_some = margins.left + margins.right < size[0] and margins.top + margins.bottom < size[1]
    return margins if leaves_some and min(margins) >= 0 else Margins()


def _mov_margins(content: memoryview, track_id: int, size: tuple[int, int]) -> Margins:
    for track in boxes_at(content, b"moov", b"trak"):
        if track_id not in map(_track_id, boxes_at(track, b"tkhd")):
            continue
        for descriptions in boxes_at(track, b"mdia", b"minf", b"stbl", b"stsd"):
            for _, description in boxes(descriptions):
                for aperture in boxes_at(description[_VIDEO_ENTRY_BYTES:], b"clap"):
                    return _clean_aperture(aperture, size)
    return Margins()


def _track_id(header: memoryview) -> int:
    has_long_dates = header[:1] == b"\1"
    return int.from_bytes(header[20:24] if has_long_dates else header[12:16], signed=True)


def _clean_aperture(box: memoryview, size: tuple[int, int]) -> Margins:
    """The box holds four fractions: a width, a height, and the offsets of their centre from the picture's."""
    try:
        width, height, across, down = (Fraction(*pair) for pair in struct.iter_unpack(">2i", box[:32]))
    except (struct.error, ValueError, ZeroDivisionError):
        return Margins()
    left, top = math.floor((size[0] - width) / 2 + across), math.floor((size[1] - height) / 2 + down)
    return Margins(left, top, size[0] - left - round(width), size[1] - top - round(height))


def _matroska_margins(content: memoryview, video_number: int) -> Margins:
    tracks = next(elements_at(content, _SEGMENT, _TRACKS), content[:0])
    for video in list(elements_at(tracks, _TRACK, _VIDEO))[video_number:]:
        fields = dict(elements(video))
        return Margins(*(int.from_bytes(fields.get(name, b"")) for name in _PIXEL_CROPS))
    return Margins()


def _properties_of_main_picture(meta: memoryview) -> Iterator[int]:
    """Their numbers, from 1. A thumbnail or a tile can have a crop of its own."""
    main = [int.from_bytes(box[4:]) for box in boxes_at(meta, b"pitm")]
    for table in boxes_at(meta, b"iprp", b"ipma"):
        item_bytes, number_bytes, rows = 4 if table[0] else 2, 1 + table[3] % 2, table[8:]
        while len(rows) > item_bytes:
            end = item_bytes + 1 + rows[item_bytes] * number_bytes
            if int.from_bytes(rows[:item_bytes]) in main:
                for at in range(item_bytes + 1, end, number_bytes):
                    yield int.from_bytes(rows[at : at + number_bytes]) % (1 << 8 * number_bytes - 1)  # less a flag
            rows = rows[end:]
