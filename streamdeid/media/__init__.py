"""Videos and pictures in, the same videos and pictures out, with patches pasted in between."""

from streamdeid.media.containers import VIDEO_SUFFIXES
from streamdeid.media.frame import Frame, array_frame
from streamdeid.media.opening import open_sink, open_source
from streamdeid.media.picture_formats import PICTURE_SUFFIXES
from streamdeid.media.sink import Sink
from streamdeid.media.source import MAX_PIXELS, Source
from streamdeid.media.writing import whole_file

__all__ = [
    "MAX_PIXELS",
    "PICTURE_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Frame",
    "Sink",
    "Source",
    "array_frame",
    "open_sink",
    "open_source",
    "whole_file",
]
