"""Tell a recording that was cut off from one that ended. FFmpeg reports both as a plain end of file."""

from pathlib import Path

import av
from av.container import InputContainer

from streamdeid.media.demuxing import fraction

_TRANSPORT_PACKET_BYTES = (188, 192, 204)
_GIF_TRAILER = b";"


def is_cut_off(path: Path, container: InputContainer, video: av.VideoStream, read_until_seconds: float) -> bool:
    """`read_until_seconds` is where the last packet of any stream ends, in the file's own timestamps."""
    size_bytes = path.stat().st_size
    match container.format.name.split(",")[0]:
        case "mov":
            return any(entry.pos + entry.size > size_bytes for entry in video.index_entries[-1:])
        case "mpegts":
            return all(size_bytes % packet_bytes for packet_bytes in _TRANSPORT_PACKET_BYTES)
        case "gif":
            with path.open("rb") as file:
                file.seek(size_bytes - 1)
                return file.read() != _GIF_TRAILER
        case "avi":
            promised_seconds = float(video.frames * fraction(video.time_base))
        case "matroska" | "flv":
            promised_seconds = (container.duration or 0) / av.time_base
        case _:
            return False
    # Not every packet states its duration.
    slack_seconds = max(0.1, 1.5 / float(fraction(video.average_rate) or 1))
    return read_until_seconds < promised_seconds - slack_seconds
