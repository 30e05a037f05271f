"""Write a still picture, from its samples alone, so that no tag or thumbnail can come along."""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from streamdeid.errors import StreamdeidError
from streamdeid.media.frame import ArrayFrame, Frame, blend_into
from streamdeid.media.picture_formats import FORMAT_BY_SUFFIX, enable_heif
from streamdeid.media.picture_source import PictureSource
from streamdeid.media.scaling import scaled_size
from streamdeid.media.tags import Tags
from streamdeid.media.writing import write_errors

_LONGEST_SIDE_PX = {"jpeg": 65_500, "webp": 16_383, "heif": 16_384, "avif": 32_768}
# The channels that OpenCV writes, by the number that a frame has. It has no grey with opacity.
_OPENCV_CHANNELS = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}


class PictureSink:
    audio_tracks = 0

    def __init__(
        self, path: Path, partial: Path, source: PictureSource, quality: int, tags: Tags, width: int | None
    ) -> None:
        self.codec = FORMAT_BY_SUFFIX[path.suffix.lower()]
        if self.codec == "heif":
            enable_heif()
        self._path = path
        self._partial = partial
        self._source = source
        self._quality = quality
        self._size = scaled_size(source.size, width)
        self._is_written = False
        longest_px = _LONGEST_SIDE_PX.get(self.codec)
        if longest_px and max(self._size) > longest_px:
            raise StreamdeidError(f"{path}: {self.codec} holds at most {longest_px} pixels a side")
        self._keeps_16_bit = source.is_16_bit and self.codec in ("png", "tiff")
        self._tags = tags.for_picture(source, f"16-bit {self.codec}" if self._keeps_16_bit else self.codec)
        self._flattens = source.has_opacity and self.codec in ("jpeg", "bmp")
        if source.is_16_bit and not self._keeps_16_bit:
            source.note_dropped("16-bit depth")
        if self._flattens:
            source.note_dropped("transparency")
        if source.colour_profile and (self._keeps_16_bit or self.codec == "bmp"):
            source.note_dropped("colour profile")

    def write(self, frame: Frame) -> None:
        if not isinstance(frame, ArrayFrame) or self._is_written:
            raise ValueError("a picture takes exactly one frame, from its source")
        with write_errors(self._path):
            if self._keeps_16_bit:
                self._write_16_bit(self._scaled(frame.samples))
            else:
                self._write_8_bit(self._scaled(frame.as_8_bit()))
        self._is_written = True

    def finish(self) -> None:
        if not self._is_written:
            raise StreamdeidError(f"{self._path}: no frame was written")

    def close(self) -> None:
        """Nothing stays open between calls."""

    def _scaled(self, samples: np.ndarray) -> np.ndarray:
        if self._size == self._source.size:
            return samples
        return np.atleast_3d(cv2.resize(samples, self._size, interpolation=cv2.INTER_AREA))

    def _write_16_bit(self, samples: np.ndarray) -> None:
        is_encoded, content = cv2.imencode(f".{self.codec}", samples[..., _OPENCV_CHANNELS[samples.shape[2]]])
        if not is_encoded:
            raise StreamdeidError(f"{self._path}: cannot encode a 16-bit {self.codec}")
        self._partial.write_bytes(content.data)

    def _write_8_bit(self, samples: np.ndarray) -> None:
        if self._flattens:
            samples, opacity = samples[..., :-1].copy(), samples[..., -1:]
            blend_into(samples, 255, 1 - opacity / np.float32(255))
        picture = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
        # Encoded in memory, so that a full disk is Python's own error whichever library encodes.
        content = io.BytesIO()
        try:
            picture.save(content, self.codec, icc_profile=self._source.colour_profile, **self._save_options())
        except (RuntimeError, ValueError) as error:  # how the HEIF and AVIF encoders fail
            raise StreamdeidError(f"{self._path}: cannot encode it as {self.codec}: {str(error).strip()}") from error
        self._partial.write_bytes(content.getvalue())

    def _save_options(self) -> dict[str, Any]:
        percent = round(np.interp(self._quality, [0, 18, 23, 51], [100, 95, 85, 10]))
        options: dict[str, dict[str, Any]] = {
            "jpeg": {"quality": percent, "subsampling": "4:4:4" if percent >= 90 else "4:2:0"},
            "webp": {"quality": percent, "lossless": self._quality == 0},
            # libheif makes a CRF of (100 - quality) / 2.
            "heif": {"quality": max(0, 100 - 2 * self._quality), "enc_params": {"preset": "veryfast"}},
            "avif": {"quality": max(0, 100 - self._quality * 4 // 3), "speed": 8},
            "tiff": {"compression": "tiff_adobe_deflate"},
        }
        return options.get(self.codec, {}) | self._tags
