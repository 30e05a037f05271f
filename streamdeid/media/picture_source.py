"""Read a still picture."""

import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from streamdeid.errors import StreamdeidError
from streamdeid.media.conform import Orientation
from streamdeid.media.dropped import dropped_from_picture
from streamdeid.media.frame import ArrayFrame, Frame
from streamdeid.media.source import MAX_PIXELS, Source, check_size

_FORMAT_BY_SIGNATURE = {
    b"\xff\xd8\xff": "JPEG",
    b"\x89PNG": "PNG",
    b"II*\0": "TIFF",
    b"MM\0*": "TIFF",
    b"II+\0": "TIFF",
    b"BM": "BMP",
}
_EXIF_ORIENTATIONS = {
    2: Orientation(mirror=True),
    3: Orientation(mirror=True, flip=True),
    4: Orientation(flip=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, mirror=True),
    7: Orientation(transpose=True, mirror=True, flip=True),
    8: Orientation(transpose=True, flip=True),
}
_OPENCV_LOG: Any = getattr(cv2.utils, "logging", cv2)  # OpenCV 4.11 has its functions at the top level.
_PNG_BIT_DEPTH_OFFSET, _PNG_COLOUR_TYPE_OFFSET, _PNG_GREY_WITH_OPACITY = 24, 25, 4


def picture_format(head: bytes) -> str | None:
    """Pillow's name for the format of a file that starts with these 12 bytes, if it is a picture that is read."""
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        return "WEBP"
    return next((name for signature, name in _FORMAT_BY_SIGNATURE.items() if head.startswith(signature)), None)


class PictureSource(Source):
    is_picture = True

    def __init__(self, path: Path, format_name: str) -> None:
        super().__init__()
        self.expected_frames = 1
        self.colour_profile: bytes | None = None
        try:
            # Pillow warns of odd tags, which are dropped anyway, and of sizes that are under our own limit.
            with warnings.catch_warnings(action="ignore"):
                self._frame = ArrayFrame(self._load(path, format_name))
        except Image.DecompressionBombError as error:
            raise StreamdeidError(f"{path}: is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
        except (OSError, SyntaxError, ValueError, TypeError, EOFError, cv2.error) as error:
            raise StreamdeidError(f"{path}: not a {format_name} picture that can be read, or damaged") from error
        self.size = self._frame.width, self._frame.height
        self.is_16_bit = self._frame.samples.dtype == np.uint16
        self.has_opacity = self._frame.samples.shape[2] in (2, 4)

    def frames(self) -> Iterator[Frame]:
        yield self._frame

    def _load(self, path: Path, format_name: str) -> np.ndarray:
        content = path.read_bytes()
        with Image.open(io.BytesIO(content), formats=[format_name]) as picture:
            check_size(path, *picture.size)
            pages = getattr(picture, "n_frames", 1)
            if pages > 1 and format_name in ("PNG", "WEBP"):
                raise StreamdeidError(f"{path}: an animated {format_name} is not supported; convert it to a video")
            if picture.mode in ("I", "F"):
                raise StreamdeidError(f"{path}: signed, 32-bit and floating-point samples are not supported")
            if pages > 1:
                self.note_dropped("extra pictures in the file")
                self.warn(f"the file holds {pages} pictures: only the first is kept")
            self.note_dropped(*dropped_from_picture(picture, content))
            if picture.mode not in ("CMYK", "LAB"):
                self.colour_profile = picture.info.get("icc_profile")
            elif "icc_profile" in picture.info:
                self.note_dropped("colour profile")  # It does not describe the RGB that comes out.
            samples = _deep_samples(picture, content) if _is_16_bit(picture, content) else _samples(picture)
        return np.ascontiguousarray(np.atleast_3d(samples))


def _samples(picture: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(picture, in_place=True)
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    return np.array(picture.convert(mode + "A" * picture.has_transparency_data))


def _is_16_bit(picture: Image.Image, content: bytes) -> bool:
    if picture.format == "PNG":
        return content[_PNG_BIT_DEPTH_OFFSET] == 16
    bits = picture.getexif().get(ExifTags.Base.BitsPerSample, 8)
    return picture.format == "TIFF" and picture.mode != "CMYK" and np.max(bits) == 16


def _deep_samples(picture: Image.Image, content: bytes) -> np.ndarray:
    """Through OpenCV, since Pillow keeps only the high byte of 16-bit colour."""
    # OpenCV would print a paragraph for each TIFF tag that it does not know, and for damage.
    log_level = _OPENCV_LOG.setLogLevel(0)
    try:
        samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        _OPENCV_LOG.setLogLevel(log_level)
    if samples is None:
        raise ValueError("OpenCV cannot decode it")
    if picture.format == "PNG":  # OpenCV turns a TIFF upright itself.
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        samples = _EXIF_ORIENTATIONS.get(orientation, Orientation()).apply(samples)
        if content[_PNG_COLOUR_TYPE_OFFSET] == _PNG_GREY_WITH_OPACITY:
            return samples[..., [0, 3]]
    return samples if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]]
