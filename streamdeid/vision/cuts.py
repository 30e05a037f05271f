"""Notice a cut to another scene."""

import cv2
import numpy as np

_THUMBNAIL = (32, 18)


class CutFinder:
    """A cut changes what is where. A flash or a dimmed lamp only changes the light, and is no cut."""

    def __init__(self) -> None:
        self._previous: np.ndarray | None = None
        self._shape: tuple[int, ...] = ()
        self._usual_change = 0.0

    def is_cut(self, rgb: np.ndarray) -> bool:
        sampled = cv2.resize(rgb, [8 * side for side in _THUMBNAIL], interpolation=cv2.INTER_NEAREST)
        thumbnail = cv2.resize(sampled, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        thumbnail -= thumbnail.mean()
        thumbnail /= thumbnail.std() + 4
        previous, self._previous = self._previous, thumbnail
        shape, self._shape = self._shape, rgb.shape
        if previous is None:
            return False
        change = float(np.abs(thumbnail - previous).mean())
        # A fast pan changes every frame a lot; a cut stands out from its neighbours.
        cut = shape != rgb.shape or change > 0.4 + 2 * self._usual_change
        self._usual_change += 0.4 * (min(change, 0.4) - self._usual_change)
        return cut
