"""Make a dark, coloured or grainy picture look like the pictures that a detector learnt from."""

import cv2
import numpy as np

_SAMPLES = (48, 27)
# All in grey levels.
_DARK = 56  # a picture is dark if nine tenths of it are under this
_SHADOW, _BLACK = 70, 3
_WELL_LIT = 115
_GRAINY = 5.0  # the deviation of the noise
_COLOURED_SHARE = 0.3  # the light is coloured if the weakest channel has less than this of the strongest
_LEAST_SHADOW_SHARE = 0.01
_MOST_GAIN = 24
_BLUR_PX_PER_GAIN, _MOST_BLUR_PX = 0.12, 1.6
_LUMA = np.array([0.299, 0.587, 0.114])
_NOISE_FILTER = np.outer([1, -2, 1], [1, -2, 1]) / 6  # blind to ramps and to upright and level edges (Immerkaer 1996)
_QUARTILE_PER_DEVIATION = 0.319  # the lower one, of the size of normal noise


def corrected(rgb: np.ndarray) -> np.ndarray | None:
    """None for an ordinary picture, which takes a fraction of a millisecond to tell."""
    samples = _samples(rgb)
    means = samples.mean(axis=0)
    is_dark = np.mean(samples.max(axis=1) < _DARK) > 0.9
    is_badly_lit = means.max() > 1 and (is_dark or means.min() < _COLOURED_SHARE * means.max())
    rgb, least_blur_px = _lit(rgb, float(np.mean(samples @ _LUMA))) if is_badly_lit else (rgb, 0.0)
    if (noise := _noise(rgb)) >= _GRAINY:
        return _blurred(rgb, max(0.5 + noise / 12, least_blur_px))
    return _blurred(rgb, least_blur_px) if is_badly_lit else None


def with_shadows_lifted(rgb: np.ndarray) -> np.ndarray | None:
    """Exposed for the shadows, as for someone who stands before a window. None if there are none."""
    brightness = _samples(rgb) @ _LUMA
    shadows = brightness[(brightness > _BLACK) & (brightness < _SHADOW)]
    if len(shadows) < _LEAST_SHADOW_SHARE * len(brightness):
        return None
    return _blurred(*_lit(rgb, float(np.median(shadows))))


def _samples(rgb: np.ndarray) -> np.ndarray:
    return cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_NEAREST).reshape(-1, 3)


def _noise(rgb: np.ndarray) -> float:
    """Its deviation, from a grid of patches of 3 x 3. Texture or a fence is in some of them, and grain in all."""
    if min(rgb.shape[:2]) < 3:
        return 0.0
    patches = np.lib.stride_tricks.sliding_window_view(rgb, (3, 3), axis=(0, 1))
    patches = patches[:: 1 + len(patches) // 20, :: 1 + patches.shape[1] // 20]
    responses = patches.reshape(-1, 27) @ np.tile(_NOISE_FILTER.ravel() / 3, 3)
    return float(np.sort(np.abs(responses))[len(responses) // 4]) / _QUARTILE_PER_DEVIATION


def _lit(rgb: np.ndarray, brightness: float) -> tuple[np.ndarray, float]:
    """That brightness becomes well lit. Also gives the blur that hides the codec's blocks, which grow with it.

    The result is grey, since a codec keeps little of a weak channel but its share of the brightness.
    """
    gain = _WELL_LIT / max(brightness, _WELL_LIT / _MOST_GAIN)
    curve = (255 * np.tanh(np.arange(256) * gain / 255)).astype(np.uint8)
    grey = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), curve)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), gain * _BLUR_PX_PER_GAIN


def _blurred(rgb: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(rgb, (0, 0), min(sigma_px, _MOST_BLUR_PX))
