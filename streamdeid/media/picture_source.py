"""Read a still picture."""

import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from streamdeid.errors import StreamdeidError
from streamdeid.media.conform import Orientation
from streamdeid.media.crop import CROPPED_EDGES, avif_margins
from streamdeid.media.dropped import dropped_from_picture
from streamdeid.media.frame import ArrayFrame, Frame
from streamdeid.media.jpeg import without_trailer
from streamdeid.media.picture_formats import FORMAT_BY_SUFFIX, enable_heif, raw_refusal
from streamdeid.media.source import MAX_PIXELS, Source, check_size
from streamdeid.media.tags import date_of_picture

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
_TIFF_REDUCED_SIZE = 1
_DAMAGE_ERRORS = OSError, SyntaxError, ValueError, TypeError, EOFError, RuntimeError, cv2.error


class PictureSource(Source):
    is_picture = True

    def __init__(self, path: Path, format_name: str) -> None:
        super().__init__()
        self.expected_frames = 1
        self.colour_profile: bytes | None = None
        try:
            # Pillow warns of odd tags, which are dropped anyway, and of sizes that are under our own limit.
            with warnings.catch_warnings(action="ignore"):
                self.frame = ArrayFrame(self._load(path, format_name))
        except Image.DecompressionBombError as error:
            raise StreamdeidError(f"{path}: is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
        except _DAMAGE_ERRORS as error:
            raise StreamdeidError(f"{path}: not a {format_name} picture that can be read, or damaged") from error
        self.size = self.frame.width, self.frame.height
        self.is_16_bit = self.frame.samples.dtype == np.uint16
        self.has_opacity = self.frame.samples.shape[2] in (2, 4)

    def frames(self) -> Iterator[Frame]:
        yield self.frame

    def _load(self, path: Path, format_name: str) -> np.ndarray:
        content = path.read_bytes()
        with _opened(content, format_name) as picture:
            if format_name == "TIFF":
                _seek_past_previews(path, picture)
            check_size(path, *picture.size)
            pages = getattr(picture, "n_frames", 1)
            if pages > 1 and format_name in ("PNG", "WEBP", "AVIF"):
                raise StreamdeidError(f"{path}: an animated {format_name} is not supported; convert it to a video")
            if picture.mode in ("I", "F"):
                raise StreamdeidError(f"{path}: signed, 32-bit and floating-point samples are not supported")
            if pages > 1:
                self.note_dropped("extra pictures in the file")
                self.warn(f"the file holds {pages} pictures: only the first is kept")
            self.note_dropped(*dropped_from_picture(picture, content))
            self.recorded_at = date_of_picture(picture.getexif())
            if picture.mode not in ("CMYK", "LAB"):
                self.colour_profile = picture.info.get("icc_profile")
            elif "icc_profile" in picture.info:
                self.note_dropped("colour profile")  # It does not describe the RGB that comes out.
            return np.ascontiguousarray(np.atleast_3d(self._decode(picture, content)))

    def _decode(self, picture: Image.Image, content: bytes) -> np.ndarray:
        if _is_16_bit(picture, content):
            return _deep_samples(picture, content)
        # Pillow turns an AVIF as its container says, but does not crop it.
        if picture.format == "AVIF" and any(margins := avif_margins(content, picture.size)):
            self.note_dropped(CROPPED_EDGES)
            left, top, right, bottom = margins
            return _samples(picture.crop((left, top, picture.width - right, picture.height - bottom)))
        try:
            return _samples(picture)
        except OSError:
            if picture.format not in ("JPEG", "MPO"):
                raise
        with _opened(without_trailer(content), "JPEG") as closed:
            return _samples(closed)


def upright_size(path: Path) -> tuple[int, int] | None:
    """From the header alone. None if that cannot be read."""
    if FORMAT_BY_SUFFIX.get(path.suffix.lower()) == "heif":
        enable_heif()
    with suppress(*_DAMAGE_ERRORS, Image.DecompressionBombError), warnings.catch_warnings(action="ignore"):
        if path.is_file():  # a pipe would block
            with Image.open(path) as picture:
                # Without the first test, a PNG would be decoded in search of tags.
                tag = picture.getexif().get(ExifTags.Base.Orientation, 1) if picture.info.get("exif") else 1
                is_turned = _EXIF_ORIENTATIONS.get(tag, Orientation()).transpose
                return (picture.height, picture.width) if is_turned else picture.size
    return None


def _opened(content: bytes, format_name: str) -> Image.Image:
    if format_name == "HEIF":
        enable_heif()
    return Image.open(io.BytesIO(content), formats=[format_name])


def _seek_past_previews(path: Path, tiff: Image.Image) -> None:
    """A TIFF can begin with a small copy. In a camera's raw file the picture itself is not among the pages."""
    if ExifTags.Base.DNGVersion in tiff.getexif():
        raise raw_refusal(path)
    for page in ImageSequence.Iterator(tiff):
        if not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & _TIFF_REDUCED_SIZE:
            return
    tiff.seek(0)
    if ExifTags.Base.SubIFDs in tiff.getexif():
        raise raw_refusal(path)


def _samples(picture: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):  # 10 or 12 bits of grey, which a conversion would clip to white
        return np.array(picture).astype(np.uint16)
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
        page = picture.tell()
        _, pages = cv2.imdecodemulti(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    finally:
        _OPENCV_LOG.setLogLevel(log_level)
    if not pages:
        raise ValueError("OpenCV cannot decode it")
    samples = pages[0]
    if picture.format == "PNG":  # OpenCV turns a TIFF upright itself.
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        samples = _EXIF_ORIENTATIONS.get(orientation, Orientation()).apply(samples)
        if content[_PNG_COLOUR_TYPE_OFFSET] == _PNG_GREY_WITH_OPACITY:
            return samples[..., [0, 3]]
    return samples if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]]
