"""A check for a real face in an output. It uses nothing of the product.

The face's fine detail is searched for in the output, over small shifts and scales, whole and in parts. Encoding and a
change of brightness keep that detail; a stranger or a mask does not. Each part holds brows or lips and skin too, so
the real eyes and teeth that a stranger keeps are not enough to match.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import ArrayLike

SIDE_PX = 40  # every box is resampled to this height, and the lengths below are in those pixels
MAX_SHIFT_PX = 5
SCALES = (1.0, 0.95, 1.05, 0.9, 1.1)
# Left, top, right and bottom, as shares of the box. The sides hold the eyes and the mouth of a face that lies down.
PARTS = {"eyes": (0, 0, 1, 0.42), "mouth": (0, 0.58, 1, 1), "left": (0, 0, 0.42, 1), "right": (0.58, 0, 1, 1)}
# A part has less detail than the whole, so a stranger's comes nearer to it by chance.
WHOLE_CORRELATION, PART_CORRELATION = 0.85, 0.92
MIN_BOX_FOR_PARTS_PX = 24  # in the picture's own pixels. Below it, one person's eyes are much like another's
MIN_PART_SIDE_PX = 12  # of what the picture's edge leaves of it
MIN_CONTRAST = 0.15  # of the output's detail over the real one's, and of a part's over the whole face's
_FILTER_MARGIN_PX = 8


def is_untouched(before: np.ndarray, after: np.ndarray, box: ArrayLike) -> bool:
    """Whether the face in `before`, or a part of it, still shows in `after`. The box holds its eyes, nose and mouth."""
    return any(
        correlation > (WHOLE_CORRELATION if part == "whole" else PART_CORRELATION)
        for part, correlation in correlations(before, after, np.asarray(box, float))
    )


def correlations(before: np.ndarray, after: np.ndarray, box: np.ndarray) -> Iterator[tuple[str, float]]:
    """For each scale and part, the correlation at the best shift."""
    step = (box[3] - box[1]) / SIDE_PX
    sigma = max(0.8, 0.7 / step)  # no finer than the picture's own pixels
    visible = np.clip(box, 0, before.shape[1::-1] * 2)
    centre, size = (visible[:2] + visible[2:]) / 2, np.round((visible[2:] - visible[:2]) / step).astype(int)
    if size.min() < 1:
        raise ValueError(f"the box {box} lies outside the picture")
    real = _detail(before, centre, size, step, sigma)
    templates = {"whole": (0, 0, real)}
    for name, shares in PARTS.items() if box[3] - box[1] >= MIN_BOX_FOR_PARTS_PX else ():
        corners = (box[:2] + np.reshape(shares, (2, 2)) * (box[2:] - box[:2]) - visible[:2]) / step
        (left, top), (right, bottom) = np.clip(corners.round().astype(int), 0, size)
        part = real[top:bottom, left:right]
        if min(part.shape) >= MIN_PART_SIDE_PX and part.std() > MIN_CONTRAST * real.std():
            templates[name] = left, top, part
    for scale in SCALES:
        shown = _detail(after, centre, size + 2 * MAX_SHIFT_PX, step * scale, sigma)
        for name, (left, top, template) in templates.items():
            height, width = np.add(template.shape, 2 * MAX_SHIFT_PX)
            yield name, _best_correlation(shown[top : top + height, left : left + width], template)


def _detail(picture: np.ndarray, centre: np.ndarray, size: np.ndarray, step: float, sigma: float) -> np.ndarray:
    """The band-passed grey of a window of `size` pixels, each of which spans `step` of the picture's."""
    size = size + 2 * _FILTER_MARGIN_PX
    crop = cv2.getRectSubPix(picture, np.round(size * step).astype(int).tolist(), (centre - 0.5).tolist())
    cropped_grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.resize(cropped_grey, size.tolist(), interpolation=cv2.INTER_AREA if step > 1 else cv2.INTER_CUBIC)
    detail = cv2.GaussianBlur(grey, (0, 0), sigma) - cv2.GaussianBlur(grey, (0, 0), 2 * sigma)
    return detail[_FILTER_MARGIN_PX:-_FILTER_MARGIN_PX, _FILTER_MARGIN_PX:-_FILTER_MARGIN_PX]


def _best_correlation(window: np.ndarray, template: np.ndarray) -> float:
    scores = cv2.matchTemplate(window, template, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    found = window[y : y + template.shape[0], x : x + template.shape[1]]
    if cv2.norm(found) <= MIN_CONTRAST * cv2.norm(template):
        return 0.0
    return best + _gain_between_pixels(scores[y], x) + _gain_between_pixels(scores[:, x], y)


def _gain_between_pixels(scores: np.ndarray, peak: int) -> float:
    """How far a parabola through the peak and its neighbours rises above it. Half a pixel's shift would cost 0.05."""
    if not 0 < peak < len(scores) - 1:
        return 0.0
    previous, best, following = scores[peak - 1 : peak + 2].tolist()
    return (previous - following) ** 2 / (8 * (2 * best - previous - following) + 1e-9)
