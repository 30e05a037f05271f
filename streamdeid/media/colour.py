"""Between a video's YUV samples and the 8-bit RGB that the stages work in."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, ColorTrc

from streamdeid.media.used_range import UsedRange

# Matrix codes of H.273, which FFmpeg's frames and codecs carry.
MATRIX_RGB, MATRIX_BT709, MATRIX_UNSPECIFIED, MATRIX_BT601, MATRIX_BT2020 = 0, 1, 2, 6, 9
_RED_AND_BLUE_WEIGHTS = {
    MATRIX_BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),  # FCC
    MATRIX_BT601: (0.299, 0.114),
    7: (0.212, 0.087),  # SMPTE 240M
    MATRIX_BT2020: (0.2627, 0.0593),
}


def _pq_tone_curves() -> tuple[np.ndarray, np.ndarray]:
    """Tables from 8-bit PQ to SDR, and from SDR to PQ in 0..255.

    The curve is per channel and rises strictly up to 1000 nits, so a pasted patch takes the same way back.
    """
    signal = np.linspace(0, 1, 4096)
    root = signal ** (1 / 78.84375)
    nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    shown = 255 * (nits / (nits + 100) * 1.1) ** (1 / 2.2)
    levels = np.arange(256)
    to_sdr = np.interp(levels / 255, signal, shown).clip(0, 255).round().astype(np.uint8)
    return to_sdr, (255 * np.interp(levels, shown, signal)).astype(np.float32)


PQ_TO_SDR, SDR_TO_PQ = _pq_tone_curves()


@dataclass(frozen=True)
class Colour:
    """How to understand a video's samples. `matrix`, `primaries` and `transfer` are H.273 codes."""

    bits: int
    full_range: bool
    matrix: int
    primaries: int
    transfer: int
    used: UsedRange = field(default=UsedRange(), compare=False)  # It can differ from frame to frame.

    @property
    def range(self) -> int:
        return int(ColorRange.JPEG if self.full_range else ColorRange.MPEG)

    @property
    def working_matrix(self) -> int:
        """The matrix to convert with. Like FFmpeg, take untagged video as BT.601; swscale refuses the rare ones."""
        return self.matrix if self.matrix in _RED_AND_BLUE_WEIGHTS else MATRIX_BT601

    @property
    def swscale_matrix(self) -> int:
        """`working_matrix` as `reformat` numbers it: the same, but for BT.601."""
        return int(Colorspace.ITU601) if self.working_matrix == MATRIX_BT601 else self.working_matrix

    @property
    def is_pq(self) -> bool:
        return bool(self.transfer == ColorTrc.SMPTE2084)

    @property
    def can_be_stored_low(self) -> bool:
        """HDR is meant to leave most of its range unused."""
        return self.bits > 8 and self.transfer not in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

    @property
    def neutral_chroma(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def black_luma(self) -> int:
        return 0 if self.full_range else 16 << (self.bits - 8)

    def to_yuv(self, rgb: np.ndarray) -> np.ndarray:
        """hxwx3 uint8 RGB to hxwx3 float32 YUV, in sample values."""
        signal = SDR_TO_PQ[rgb] if self.is_pq else rgb.astype(np.float32)
        return cv2.transform(signal, self.rgb_to_yuv[:3]).clip(0, (1 << self.bits) - 1)

    def to_rgb(self, yuv: np.ndarray) -> np.ndarray:
        """hxwx3 YUV samples to hxwx3 uint8 RGB."""
        signal = cv2.transform(yuv.astype(np.float32), self.yuv_to_rgb[:3])
        return self.tone_map(np.rint(signal.clip(0, 255)).astype(np.uint8))

    def tone_map(self, rgb: np.ndarray) -> np.ndarray:
        """PQ looks washed out as it is. HLG is made to be watchable as SDR, and is left alone."""
        return cv2.LUT(rgb, PQ_TO_SDR) if self.is_pq else rgb

    @cached_property
    def rgb_to_yuv(self) -> np.ndarray:
        """4x4 affine matrix from RGB in 0..255 to sample values."""
        red, blue = _RED_AND_BLUE_WEIGHTS[self.working_matrix]
        luma = np.array([red, 1 - red - blue, blue])
        peak = (1 << self.bits) - self.used.gain
        luma_span, chroma_span = (peak, peak) if self.full_range else (219 << (self.bits - 8), 224 << (self.bits - 8))
        affine = np.eye(4)
        affine[0, :3] = luma * luma_span / 255
        affine[1, :3] = ([0, 0, 1] - luma) / (2 - 2 * blue) * chroma_span / 255
        affine[2, :3] = ([1, 0, 0] - luma) / (2 - 2 * red) * chroma_span / 255
        affine[:3, 3] = self.black_luma, self.neutral_chroma, self.neutral_chroma
        for row, (gain, origin) in zip(affine, self.used.gains_and_origins, strict=False):
            row /= gain
            row[3] += origin - origin / gain
        return affine

    @cached_property
    def yuv_to_rgb(self) -> np.ndarray:
        return np.linalg.inv(self.rgb_to_yuv)
