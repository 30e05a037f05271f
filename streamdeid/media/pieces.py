"""A run of encoded frames, kept until it is joined to the others. No player reads it, so none takes it for a result."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av

from streamdeid.media.frame_index import CannotSplitError
from streamdeid.media.video_sink import VideoSink
from streamdeid.media.writing import write_errors

# Any run of these that starts with a key frame may follow any other.
JOINABLE_CODECS = ("h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "wmv2", "mjpeg", "prores", "ffv1")
_HEADER = struct.Struct("<qq?I")  # timestamp, duration, whether it is a key frame, bytes
_BLOCK_BYTES = 2**20


def write_piece(path: Path, packets: Iterable[av.Packet]) -> None:
    with write_errors(path), path.open("ab") as file:
        for packet in packets:
            file.write(_HEADER.pack(packet.pts, packet.duration, packet.is_keyframe, packet.size))
            file.write(packet)


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def copy_piece(path: Path, encoding: str, sink: VideoSink) -> None:
    """`encoding` is that of the sink that encoded it."""
    if encoding != sink.encoding:
        raise CannotSplitError("its workers' encoders differ")
    for packet in _packets(path, sink.tick_seconds):
        sink.write_encoded(packet)


def _packets(path: Path, tick_seconds: Fraction) -> Iterator[av.Packet]:
    with path.open("rb") as file:
        while header := file.read(_HEADER.size):
            stamp, duration, is_key, size = _HEADER.unpack(header)
            packet = av.Packet(size)  # which has the padding that FFmpeg's parsers read
            packet.update(file.read(size))
            packet.pts, packet.duration, packet.is_keyframe, packet.time_base = stamp, duration, is_key, tick_seconds
            yield packet
