"""Where a video's samples lie, and which pixels each stands for."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from streamdeid.media.colour import Colour


def planar_format(subsampling: str, bits: int) -> str:
    """FFmpeg's name for a planar YUV pixel format, such as yuv420p10le."""
    return f"yuv{subsampling}p" + (f"{bits}le" if bits > 8 else "")


@dataclass(frozen=True)
class Layout:
    """What all frames of one video share, after they are turned upright."""

    stored_width: int
    stored_height: int
    pixel_aspect: Fraction
    subsampling: str  # "420", "422" or "444"
    colour: Colour
    is_grey: bool = field(compare=False)  # It can differ from frame to frame.

    @property
    def pixel_format(self) -> str:
        return planar_format(self.subsampling, self.colour.bits)

    @property
    def chroma_step(self) -> tuple[int, int]:
        """Stored pixels to a chroma sample: across, down."""
        return (1 if self.subsampling == "444" else 2, 2 if self.subsampling == "420" else 1)

    @cached_property
    def shown_size(self) -> tuple[int, int]:
        """Width and height in square pixels. Only ever stretched, so that each sample has a pixel of its own."""
        return (
            round(self.stored_width * max(self.pixel_aspect, Fraction(1))),
            round(self.stored_height / min(self.pixel_aspect, Fraction(1))),
        )

    @cached_property
    def is_usual(self) -> bool:
        """8-bit 4:2:0 colour in square pixels, as nearly every camera gives."""
        return self.pixel_format == "yuv420p" and self.pixel_aspect == 1 and not (self.is_grey or self.colour.is_pq)

    def samples_under(self, left: int, top: int, right: int, bottom: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each plane, its sample row under each of the region's rows, and the same for columns."""
        (width, height), (across, down) = self.shown_size, self.chroma_step
        rows = (2 * np.arange(top, bottom) + 1) * self.stored_height // (2 * height)
        columns = (2 * np.arange(left, right) + 1) * self.stored_width // (2 * width)
        return [(rows, columns), *[(rows // down, columns // across)] * 2]


def pixels_by_sample(sample_of: np.ndarray) -> np.ndarray | None:
    """Along one axis, a column for each sample that lists its pixels, the last repeated. None if each has one."""
    _, firsts, counts = np.unique(sample_of, return_index=True, return_counts=True)
    return None if len(firsts) == len(sample_of) else firsts + np.minimum(np.arange(counts.max())[:, None], counts - 1)
