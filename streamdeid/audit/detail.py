"""Whether a face's own detail is still in the picture. This needs no recogniser."""

import cv2
import numpy as np

from streamdeid.vision.crops import cut

UNTOUCHED_DETAIL = 0.8
_SIDE_PX = 64
_TOP, _BOTTOM, _LEFT, _RIGHT = 20, 58, 14, 50  # brows to lips: hair and outline survive most tools
_SLACK_PX = 2
_MOVED_SLACK_PX = 45  # a face that has moved further overlaps its original so little that it counts as added
_MOVED_DETAIL = 0.9  # stricter, since chance has so many more places to try


def detail_kept(
    original: np.ndarray, anonymised: np.ndarray, to_picture: np.ndarray, shrink: float = 1.0, slack_px: int = _SLACK_PX
) -> float:
    """1 for the same detail, 0 for other detail or none: SSIM's contrast and structure terms, on one band."""
    window_px = float(np.linalg.norm(to_picture[:, 0])) / shrink
    sigma = max(0.8, 0.7 * _SIDE_PX / window_px)  # a small face has nothing finer than its own pixels
    inner = band(cut(original, to_picture, _SIDE_PX), sigma)[_TOP:_BOTTOM, _LEFT:_RIGHT]
    margin_px = slack_px - _SLACK_PX
    margin = margin_px / _SIDE_PX
    wider = to_picture @ [[1 + 2 * margin, 0, -margin], [0, 1 + 2 * margin, -margin], [0, 0, 1]]
    after = band(cut(anonymised, wider, _SIDE_PX + 2 * margin_px), sigma)
    near, far = -_SLACK_PX, _SLACK_PX + 2 * margin_px
    around = after[_TOP + near : _BOTTOM + far, _LEFT + near : _RIGHT + far]
    products = cv2.matchTemplate(around, inner, cv2.TM_CCORR)
    energies = cv2.matchTemplate(np.square(around), np.ones_like(inner), cv2.TM_CCORR) + np.square(inner).sum()
    return float((2 * products / (energies + 1e-3)).max())


def detail_moved(original: np.ndarray, anonymised: np.ndarray, to_picture: np.ndarray, shrink: float) -> float:
    """What is kept a little way off, as in a copy that is shifted or a frame late. 0 unless it is the same face."""
    detail = detail_kept(original, anonymised, to_picture, shrink, _MOVED_SLACK_PX)
    return detail if detail >= _MOVED_DETAIL else 0.0


def band(rgb: np.ndarray, sigma: float) -> np.ndarray:
    """What encoding keeps and masking changes: finer than light, coarser than noise."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (0, 0), sigma) - cv2.GaussianBlur(grey, (0, 0), 2 * sigma)
