"""One stranger's hair, in any pose."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.head import skull, strands, views
from streamdeid.replacers.packs.compact.head.pose import Pose
from streamdeid.replacers.packs.compact.head.style import Style

_YAW_STEP, _PITCH_STEP = math.radians(18), math.radians(22)  # between views
_FADE = 0.25  # of a step, on either side of half-way between two views
_GRID_PX = 24  # where each pixel comes from is smooth
_MOST_VIEWS = 12


class Hair:
    def __init__(self, style: Style, px_per_unit: int) -> None:
        grown, self._px_per_unit = strands.grow(style, px_per_unit), px_per_unit

        @lru_cache(_MOST_VIEWS)
        def view(yaw: int, pitch: int) -> views.View:
            turned = skull.rotation(yaw * _YAW_STEP, pitch * _PITCH_STEP)
            return views.render(grown, turned, px_per_unit, style.cut.curl.gloss)

        self._view = view

    def corners_px(self, pose: Pose, lean: float) -> np.ndarray:
        """Places in the frame whose box holds all of it."""
        view = max(self._nearest_views(pose), key=lambda pair: pair[1])[0]
        corners = np.array([(*(view.corner + view.size * at), 0.3) for at in product((0, 1), repeat=2)])
        corners[:, 0] += lean * corners[:, 1].clip(min=0)
        return pose.place(corners @ view.turned)

    def layers(self, pose: Pose, lean: float, box_px: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """A view's four layers, over a box of the frame."""
        places = raster.pixel_centres(_GRID_PX).transpose(1, 2, 0) * (box_px[2:] - box_px[:2]) + box_px[:2]
        places = (places - pose.origin_px) / pose.unit_px
        (first, total), *others = [(self._bent(v, pose, lean, places, size), w) for v, w in self._nearest_views(pose)]
        for layers, weight in others:
            total += weight
            first = cv2.addWeighted(first, 1 - weight / total, layers, weight / total, 0)
        return first

    def _nearest_views(self, pose: Pose) -> Iterator[tuple[views.View, float]]:
        for (yaw, across), (pitch, down) in product(_between(pose.yaw / _YAW_STEP), _between(pose.pitch / _PITCH_STEP)):
            yield self._view(yaw, pitch), across * down

    def _bent(self, view: views.View, pose: Pose, lean: float, places: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        onwards = (pose.turned @ view.turned.T)[:2]
        back, depth = np.linalg.inv(onwards[:, :2]).T, np.full((_GRID_PX, _GRID_PX), 0.2)
        for _ in range(2):  # where a pixel comes from depends on the depth there
            source = (places - depth[..., None] * onwards[:, 2]) @ back
            source[..., 0] -= lean * source[..., 1].clip(min=0)
            source = ((source - view.corner) / view.size).astype(np.float32)
            at = source * len(view.depth) - 0.5
            depth = cv2.remap(view.depth, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        at = source * np.array(view.layers.shape[1::-1], np.float32) - 0.5
        return cv2.remap(view.layers, cv2.resize(at, size), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _between(steps: float) -> list[tuple[int, float]]:
    low = math.floor(steps)
    share = min(max((steps - low - 0.5) / (2 * _FADE) + 0.5, 0), 1)
    return [(step, weight) for step, weight in ((low, 1 - share), (low + 1, share)) if weight]
