"""A check for a real face in an output. It uses nothing of the product."""

import cv2
import numpy as np


def is_untouched(before: np.ndarray, after: np.ndarray, box: np.ndarray) -> bool:
    """Whether the detail inside the box is still there. Encoding keeps it; a stranger or a mask does not."""
    left, top, right, bottom = np.clip(box, 0, before.shape[1::-1] * 2).round().astype(int)
    sigma = max(0.7, (box[3] - box[1]) / 50)
    details = []
    for picture in (before, after):
        grey = cv2.cvtColor(np.ascontiguousarray(picture[top:bottom, left:right]), cv2.COLOR_RGB2GRAY).astype(float)
        details.append((cv2.GaussianBlur(grey, (0, 0), sigma) - cv2.GaussianBlur(grey, (0, 0), 2 * sigma)).ravel())
    return details[1].std() > 0.4 * details[0].std() and np.corrcoef(*details)[0, 1] > 0.85
