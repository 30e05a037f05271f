"""The mean face laid flat: the texture's coordinates, its regions, and unwrapping a picture into it."""

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.mesh.topology import PARTS

TEXTURE_SPAN = 0.76  # of the window's side
LOG_OFFSET = 0.06  # textures are log(value + offset), in which light is a sum; the offset tames shadow noise
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_LOG_OF_BYTE = np.log(np.arange(256, dtype=np.float32) / 255 + LOG_OFFSET)
_DRAWN_PX = 192


class Atlas:
    def __init__(self, frontal: np.ndarray, triangles: np.ndarray, side_px: int) -> None:
        self.frontal, self.triangles, self.side_px = frontal, triangles, side_px
        self.points = (frontal - (frontal.min(axis=0) + frontal.max(axis=0)) / 2) / TEXTURE_SPAN + 0.5
        inside = raster.polygons([self.points[PARTS["outline"]]], _DRAWN_PX).astype(np.uint8)
        self.depth = self._resized(cv2.distanceTransform(inside, cv2.DIST_L2, 5) / _DRAWN_PX)  # from the outline
        height = raster.pixel_centres(side_px)[1]
        feather = 0.045 + 0.05 * raster.ramp(height, 0.3, 0.1)  # longest across the forehead
        self.drawn = raster.ramp(self.depth / feather, 0, 1)
        self.inward = raster.ramp(self.depth, 0.0, 0.16)
        features = self.region("left_eye", "right_eye", "left_brow", "right_brow", "lips")
        self.skin = (self.depth / 0.06).clip(max=1) * (1 - 4 * raster.blur(features, 0.02)).clip(min=0)
        inner = [index for part in ("left_brow", "right_brow", "sockets", "lips") for index in PARTS[part]]
        hull = cv2.convexHull(self.points[inner, :2].astype(np.float32))[:, 0]
        self.core = (2 * raster.blur(self._resized(raster.polygons([hull], _DRAWN_PX)), 0.03)).clip(max=1)
        corners, self._shares = raster.barycentric(self.points, triangles, side_px)
        self._corners = corners.astype(np.uint8)  # OpenCV looks bytes up several times as fast as NumPy
        self._flat_areas = self._round_points(raster.signed_areas(frontal[triangles]))

    def region(self, *parts: str) -> np.ndarray:
        return self._resized(raster.polygons([self.points[PARTS[part]] for part in parts], _DRAWN_PX))

    def features(self, sigma: float) -> np.ndarray:
        """1 on the brows, eyes, nose and lips, and fading out round them."""
        nose = cv2.convexHull(self.points[PARTS["nose"], :2].astype(np.float32))[:, 0]
        parts = self.region("left_eye", "right_eye", "left_brow", "right_brow", "lips")
        return (3 * raster.blur(parts + self._resized(raster.polygons([nose], _DRAWN_PX)), sigma)).clip(max=1)

    def eye_depths(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How far places lie inside the nearer eye: from its corners, below its upper lid and above its lower."""
        loop, x = self.points[PARTS["left_eye"], :2], 0.5 - np.abs(x - 0.5)
        upper, lower = (np.polyval(np.polyfit(lid[:, 0], lid[:, 1], 3), x) for lid in (loop[[0, 7, 6, 5, 4]], loop[:5]))
        depths = np.minimum(x - loop[0, 0], loop[4, 0] - x), y - upper, lower - y
        from_corner, below_lid, above_lid = (depth.astype(np.float32) for depth in depths)
        return from_corner, below_lid, above_lid

    def upper_lids(self) -> np.ndarray:
        from_corner, below_lid, _ = self.eye_depths(*raster.pixel_centres(_DRAWN_PX))
        height = raster.ramp(below_lid, -0.002, -0.01) * raster.ramp(below_lid, -0.055, -0.03)
        return height * raster.ramp(from_corner, -0.025, 0.015)

    def unwrap(
        self, rgb: np.ndarray, points: np.ndarray, hidden: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A face in log units, and how squarely the camera sees each texel. `points` are in the unit square."""
        areas = self._round_points(raster.signed_areas(points[self.triangles]).clip(min=0)) / self._flat_areas
        visibility = (areas / np.sort(areas)[len(areas) // 2]).clip(max=1)
        tables = np.zeros((3, 256), np.float32)
        tables[:2, : len(points)], tables[2, : len(points)] = points[:, :2].T * len(rgb) - 0.5, visibility
        x, y, visibility = map(self._spread, tables)
        if hidden is not None:
            visibility = visibility * (1 - cv2.remap(hidden, x, y, cv2.INTER_LINEAR))
        flat = cv2.remap(rgb, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return np.ascontiguousarray(np.atleast_3d(cv2.LUT(flat, _LOG_OF_BYTE)).transpose(2, 0, 1)), visibility

    def _round_points(self, by_triangle: np.ndarray) -> np.ndarray:
        """For each point, the sum over the triangles that touch it."""
        return np.bincount(self.triangles.ravel(), by_triangle.repeat(3), len(self.frontal))

    def _spread(self, by_point: np.ndarray) -> np.ndarray:
        """Over the texels."""
        at_corners = cv2.LUT(self._corners.reshape(-1, self.side_px), by_point).reshape(self._shares.shape)
        return np.einsum("chw,chw->hw", at_corners, self._shares)

    def _resized(self, drawn: np.ndarray) -> np.ndarray:
        return cv2.resize(drawn, (self.side_px, self.side_px), interpolation=cv2.INTER_AREA)
