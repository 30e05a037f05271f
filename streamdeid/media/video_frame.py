"""A video frame that stays in planar YUV, at its own depth, from the decoder to the encoder."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np

from streamdeid.media.colour import Colour
from streamdeid.media.frame import Frame, blend_into


def planar_format(subsampling: str, bits: int) -> str:
    """FFmpeg's name for a planar YUV pixel format, such as yuv420p10le."""
    return f"yuv{subsampling}p" + (f"{bits}le" if bits > 8 else "")


def plane_arrays(image: av.VideoFrame) -> list[np.ndarray]:
    """Views of a planar image's samples, without the rows' padding."""
    dtype = np.uint8 if image.format.components[0].bits == 8 else np.dtype("<u2")
    planes: tuple[Any, ...] = image.planes  # They are buffers, though their stubs do not say so.
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in planes]


@dataclass(frozen=True)
class Layout:
    """What all frames of one video share, after they are turned upright."""

    stored_width: int
    stored_height: int
    pixel_aspect: Fraction
    subsampling: str  # "420", "422" or "444"
    colour: Colour
    is_grey: bool

    @property
    def pixel_format(self) -> str:
        return planar_format(self.subsampling, self.colour.bits)

    @property
    def chroma_step(self) -> tuple[int, int]:
        """Stored pixels to a chroma sample: across, down."""
        return (1 if self.subsampling == "444" else 2, 2 if self.subsampling == "420" else 1)

    @property
    def shown_size(self) -> tuple[int, int]:
        """Width and height in square pixels. Only ever stretched, so that each sample has a pixel of its own."""
        return (
            round(self.stored_width * max(self.pixel_aspect, Fraction(1))),
            round(self.stored_height / min(self.pixel_aspect, Fraction(1))),
        )


class VideoFrame(Frame):
    """`image` is this frame's own: upright, in `layout`, and shared with no decoder."""

    def __init__(
        self, image: av.VideoFrame, layout: Layout, index: int, time_seconds: float, duration_seconds: float
    ) -> None:
        super().__init__(index, time_seconds, *layout.shown_size)
        self.image = image
        self.layout = layout
        self.duration_seconds = duration_seconds

    def rgb(self) -> np.ndarray:
        # Left to itself swscale starts a thread per core for each caller, and the other stages need those cores.
        rgb = self.image.reformat(self.width, self.height, "rgb24", threads=1).to_ndarray()
        return self.layout.colour.tone_map(np.ascontiguousarray(rgb))

    def _read(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        yuv = [
            plane[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1][rows - rows[0]].take(columns - columns[0], 1)
            for plane, rows, columns in self._samples_under(left, top, right, bottom)
        ]
        return self.layout.colour.to_rgb(np.stack(yuv, axis=-1))

    def _paste(self, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray) -> None:
        yuv = self.layout.colour.to_yuv(rgb)
        planes = self._samples_under(left, top, left + rgb.shape[1], top + rgb.shape[0])
        for channel, (plane, rows, columns) in enumerate(planes[:1] if self.layout.is_grey else planes):
            patch, cover = _pool(yuv[..., channel], alpha, rows, axis=0)
            patch, cover = _pool(patch, cover, columns, axis=1)
            blend_into(plane[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], patch, cover)

    def _samples_under(
        self, left: int, top: int, right: int, bottom: int
    ) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each plane, with its sample row under each of the region's rows, and the same for columns."""
        rows = (2 * np.arange(top, bottom) + 1) * self.layout.stored_height // (2 * self.height)
        columns = (2 * np.arange(left, right) + 1) * self.layout.stored_width // (2 * self.width)
        across, down = self.layout.chroma_step
        luma, *chroma = plane_arrays(self.image)
        return [(luma, rows, columns), *((plane, rows // down, columns // across) for plane in chroma)]


def _pool(patch: np.ndarray, alpha: np.ndarray, sample_of: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge the pixels that share a sample, along one axis.

    The sample takes their largest alpha. With the mean, the face's own colour would stay under an opaque edge.
    """
    _, firsts, counts = np.unique(sample_of, return_index=True, return_counts=True)
    if len(firsts) == len(sample_of):
        return patch, alpha
    members = [firsts + np.minimum(offset, counts - 1) for offset in range(counts.max())]
    alphas = np.stack([alpha.take(member, axis) for member in members])
    patches = np.stack([patch.take(member, axis) for member in members])
    return (patches * alphas).sum(0) / np.maximum(alphas.sum(0), 1e-12), alphas.max(0)
