"""The footage's contrast, colourfulness, softness and grain, measured on a face so that the stranger can match."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET, LUMA, TEXTURE_SPAN, Atlas

MIDDLE_SHARE, MIDDLE_PX = 0.48, 96  # the part of the window in which softness and grain are measured
_REBLUR_PX = 2.0
_SHARPEST_PX = 0.95  # the width of edges in a sharp portrait
_SECOND_DIFFERENCE = np.array([1, -2, 1]) / 6**0.5  # passes white noise at its own strength, and no shading
_USUAL_SATURATION = 0.5  # of the portraits' warmer skins. On paler skin, their brows' tint would overshoot into blue
_SMOOTHING_RATE = 0.4


@dataclass(frozen=True)
class FootageStats:
    contrast: float  # of the features, in log units
    colourfulness: float  # 0 on grey footage, up to 1
    softness: float  # a Gaussian's sigma, over the texture's side
    roughness: float  # of the skin, as a spread in log units
    grain: float  # the camera's noise, likewise

    def smoothed(self, previous: "FootageStats | None") -> "FootageStats":
        """An exponential moving average, since each measurement is noisy."""
        pairs = zip(vars(previous or self).values(), vars(self).values(), strict=True)
        return FootageStats(*(old + _SMOOTHING_RATE * (new - old) for old, new in pairs))


def contrast_of(atlas: Atlas, detail: np.ndarray) -> float:
    luma = raster.blur(np.tensordot(LUMA, detail, 1), 0.025)
    return float((np.abs(luma) * atlas.core).sum() / atlas.core.sum())


def measure_footage(
    atlas: Atlas, log: np.ndarray, skin: np.ndarray, middle: np.ndarray, pixels: np.ndarray
) -> FootageStats:
    """`middle` is the middle of the face's window, and `pixels` some of the frame's own from there, as RGB bytes."""
    saturation = ((skin.max(axis=0) - skin.min(axis=0)) * atlas.core).sum() / atlas.core.sum()
    grey = _log_grey(middle)
    reblurred = cv2.GaussianBlur(grey, (0, 0), _REBLUR_PX)
    # A second blur flattens sharp edges far more than soft ones.
    edge_px = _REBLUR_PX / np.sqrt(max((_steepness(grey) / _steepness(reblurred)) ** 2 - 1, 0.2))
    blur_px = np.sqrt(max(edge_px**2 - _SHARPEST_PX**2, 0))
    roughness = 0.6 * _spread((grey - reblurred)[::2, ::2])
    grain = _spread(cv2.sepFilter2D(_log_grey(pixels), -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE))
    softness = blur_px / MIDDLE_PX * MIDDLE_SHARE / TEXTURE_SPAN
    return FootageStats(
        contrast_of(atlas, log - skin), min(float(saturation) / _USUAL_SATURATION, 1), float(softness), roughness, grain
    )


def _log_grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.log(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) * np.float32(1 / 255) + LOG_OFFSET)


def _spread(values: np.ndarray) -> float:
    """Their standard deviation, judged by the smallest quarter, among which there are no features."""
    return 3.14 * float(np.partition(np.abs(values).ravel(), values.size // 4)[values.size // 4])


def _steepness(grey: np.ndarray) -> float:
    squares = np.square(cv2.Sobel(grey, cv2.CV_32F, 1, 0)) + np.square(cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    return float(np.square(squares).mean() + 1e-9) ** 0.25
