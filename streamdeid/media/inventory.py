"""Which files are media, and under which extension each can be written."""

from pathlib import Path

from streamdeid.errors import StreamdeidError
from streamdeid.media.containers import VIDEO_SUFFIXES
from streamdeid.media.opening import open_source, read_head
from streamdeid.media.picture_formats import PICTURE_SUFFIXES, picture_format
from streamdeid.media.video_source import VideoSource

# These count even when they do not open, so that a damaged one is an error and is not just left out.
_READ_ONLY_SUFFIXES = {
    *(".dav", ".asf", ".mxf", ".gxf", ".dv", ".ogv", ".vob", ".m2v", ".m2t", ".tod", ".wtv", ".rmvb"),
    *(".qt", ".3g2", ".f4v", ".divx", ".y4m", ".ivf"),
}
_WRITTEN_SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES
_SD_CARD_SIGNATURES = (b"HXVS", b"HXVT")


def is_media(path: Path) -> bool:
    """By its extension, or else by whether it plays. Hidden files include macOS's "._clip.mp4" notes."""
    if path.name.startswith(".") or path.is_dir():
        return False
    return path.suffix.lower() in _WRITTEN_SUFFIXES | _READ_ONLY_SUFFIXES or _plays(path)


def writable_name(path: Path) -> str:
    """The file's own name if its kind can be written under it, else the name with the extension of one that can."""
    suffix = path.suffix.lower()
    if suffix in _WRITTEN_SUFFIXES:
        # These cameras name their files like bare streams, which could hold neither their sound nor their times.
        is_misnamed = suffix in (".264", ".265", ".h264", ".h265") and _head(path).startswith(_SD_CARD_SIGNATURES)
        return path.with_suffix(".mp4").name if is_misnamed else path.name
    new_suffix = {None: ".mp4", "JPEG": ".jpg"}.get(picture_format(_head(path)), ".png")
    # What follows the dot in "door.001" or "12.30.05" tells it from its neighbours.
    return (path.stem if any(map(str.isalpha, suffix)) else path.name) + new_suffix


def _plays(path: Path) -> bool:
    try:
        if picture_format(read_head(path)):
            return False
        with open_source(path) as source:
            # FFmpeg finds Motion JPEG in any document or archive that holds some pictures.
            return isinstance(source, VideoSource) and source.demuxer != "mjpeg"
    except StreamdeidError:
        return False


def _head(path: Path) -> bytes:
    try:
        return read_head(path)
    except StreamdeidError:  # it is said when the file is opened
        return b""
