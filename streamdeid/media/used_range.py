"""Scientific and infrared cameras store 10, 12 or 14 bits in the low end of 16. Read as 16 bits, that looks black."""

import math
from typing import NamedTuple

import cv2
import numpy as np

_MUCH_DARKER = 16  # how many times dimmer a frame must get for the gain to rise again


class UsedRange(NamedTuple):
    """How much to enlarge YUV samples, and about which values, for them to fill their depth."""

    gain: int = 1
    chroma_gain: int = 1
    luma_origin: int = 0
    chroma_origin: int = 0

    @property
    def gains_and_origins(self) -> list[tuple[int, int]]:
        """For each plane."""
        return [(self.gain, self.luma_origin), *[(self.chroma_gain, self.chroma_origin)] * 2]

    def stretch(self, planes: list[np.ndarray], bits: int) -> None:
        for plane, (gain, origin) in zip(planes, self.gains_and_origins, strict=True):
            plane[...] = ((plane.astype(np.int32) - origin) * gain + origin).clip(0, (1 << bits) - 1)


def brightest(samples: np.ndarray) -> int:
    """But for hot pixels. A percentile would also pass over a small lit face in the dark."""
    return int(cv2.erode(samples, np.ones((3, 3), np.uint8)).max())


def gain_for(peak: int, bits: int) -> int:
    """Sensors have an even number of bits, and at least 8."""
    spare_bits = bits - max(8, peak.bit_length())
    return 1 << spare_bits // 2 * 2


def used_range(planes: list[np.ndarray], bits: int, black_luma: int, earlier: UsedRange | None) -> UsedRange:
    """Of one frame. It follows the frame before where it can, so that the detectors see a steady picture."""
    luma, *chroma = planes
    peak, neutral = brightest(luma), 1 << bits - 1
    if gain_for(max(0, peak - black_luma), bits) == 1:
        return UsedRange()
    lowest, highest = min(int(plane.min()) for plane in chroma), max(int(plane.max()) for plane in chroma)
    if highest < neutral // 2 and gain_for(peak, bits) > 1:
        # Colour was stored low too, so where grey now lies tells the gain.
        grey = max(1.0, float(np.mean([plane.mean() for plane in chroma])))
        gain = min(4 ** round(math.log(neutral / grey, 4)), gain_for(peak, bits))
        return UsedRange(gain, gain)
    origin = black_luma if luma.min() >= black_luma // 2 else 0
    gain = gain_for(max(0, peak - origin), bits)
    if earlier and earlier.gain < gain < earlier.gain * _MUCH_DARKER:
        gain = earlier.gain
    is_colour_faint = max(highest - neutral, neutral - lowest) * gain <= neutral
    return UsedRange(gain, gain if is_colour_faint else 1, origin, neutral) if gain > 1 else UsedRange()
