"""Whether a face's own detail is still in the picture. This needs no recogniser."""

import cv2
import numpy as np

from streamdeid.vision.crops import cut

UNTOUCHED_DETAIL = 0.8
_SIDE_PX = 64
_TOP, _BOTTOM, _LEFT, _RIGHT = 20, 58, 14, 50  # brows to lips: hair and outline survive most tools
_SLACK_PX = 2


def detail_kept(original: np.ndarray, anonymised: np.ndarray, to_picture: np.ndarray, shrink: float = 1.0) -> float:
    """1 for the same detail, 0 for other detail or none: SSIM's contrast and structure terms, on one band."""
    window_px = float(np.linalg.norm(to_picture[:, 0])) / shrink
    sigma = max(0.8, 0.7 * _SIDE_PX / window_px)  # a small face has nothing finer than its own pixels
    before, after = (band(cut(rgb, to_picture, _SIDE_PX), sigma) for rgb in (original, anonymised))
    inner = before[_TOP:_BOTTOM, _LEFT:_RIGHT]
    around = after[_TOP - _SLACK_PX : _BOTTOM + _SLACK_PX, _LEFT - _SLACK_PX : _RIGHT + _SLACK_PX]
    products = cv2.matchTemplate(around, inner, cv2.TM_CCORR)
    energies = cv2.matchTemplate(np.square(around), np.ones_like(inner), cv2.TM_CCORR) + np.square(inner).sum()
    return float((2 * products / (energies + 1e-3)).max())


def band(rgb: np.ndarray, sigma: float) -> np.ndarray:
    """What encoding keeps and masking changes: finer than light, coarser than noise."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (0, 0), sigma) - cv2.GaussianBlur(grey, (0, 0), 2 * sigma)
