"""One stranger's hair, in any pose."""

from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.head import skull, strands, views
from streamdeid.replacers.packs.compact.head.pose import VIEW_STEP, Pose
from streamdeid.replacers.packs.compact.head.sheet import Sheet
from streamdeid.replacers.packs.compact.head.style import Style

_GRID_PX = 24  # where each pixel comes from is smooth
_MOST_VIEWS = 16


class Hair:
    def __init__(self, style: Style, px_per_unit: int) -> None:
        grown = strands.grow(style, px_per_unit)

        @lru_cache(_MOST_VIEWS)
        def view(yaw: int, pitch: int) -> views.View:
            turned = skull.rotation(yaw * VIEW_STEP, pitch * VIEW_STEP)
            return views.render(grown, style.cut, turned, px_per_unit)

        self._view = view

    def corners_px(self, pose: Pose, tilt: float) -> np.ndarray:
        """Places in the frame whose box holds all of it."""
        view = self._view(*pose.view)
        corners = np.array([(*(view.corner + view.size * at), 0.3) for at in product((0, 1), repeat=2)])
        corners[:, 0] += tilt * corners[:, 1].clip(min=0)
        return pose.place(corners @ view.turned)

    def layers(self, pose: Pose, tilt: float, sheet: Sheet) -> np.ndarray:
        """A view's four layers, over the sheet. What hangs swings back by `tilt`, to stay upright."""
        places = raster.pixel_centres(_GRID_PX).transpose(1, 2, 0) * (sheet.high_px - sheet.low_px) + sheet.low_px
        places = (places - pose.origin_px) / pose.unit_px
        layers = self._bent(self._view(*pose.view), pose, tilt, places, sheet.size)
        if share := pose.last_view_share:
            last = self._bent(self._view(*pose.last_view), pose, tilt, places, sheet.size)
            return cv2.addWeighted(layers, 1 - share, last, share, 0)
        return layers

    def _bent(self, view: views.View, pose: Pose, tilt: float, places: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        onwards = (pose.turned @ view.turned.T)[:2]
        back, depth = np.linalg.inv(onwards[:, :2]).T, np.full((_GRID_PX, _GRID_PX), 0.2)
        for _ in range(2):  # where a pixel comes from depends on the depth there
            source = (places - depth[..., None] * onwards[:, 2]) @ back
            source[..., 0] -= tilt * source[..., 1].clip(min=0)
            source = ((source - view.corner) / view.size).astype(np.float32)
            at = source * len(view.depth) - 0.5
            depth = cv2.remap(view.depth, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        at = source * np.array(view.layers.shape[1::-1], np.float32) - 0.5
        return cv2.remap(view.layers, cv2.resize(at, size), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
