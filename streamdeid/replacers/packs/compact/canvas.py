"""The rectangle of a frame on which one face is drawn."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from streamdeid.core.patches import DevicePatch, Patch
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.vision.crops import pixels_between

LARGEST_DRAWN_PX = 512  # larger faces are drawn at this size and enlarged; the skin holds no more
MARGIN = 0.1  # round the mesh, in window sides
WARP_ALPHA_GAIN = 6  # the patch is opaque wherever the warp moves anything by much


@dataclass(frozen=True)
class Canvas:
    corner_px: np.ndarray  # in the frame
    rgb: np.ndarray  # the real pixels
    from_window: np.ndarray  # 2 x 3, to the canvas's unit square

    @classmethod
    def around(cls, seen: CompactObservation) -> "Canvas":
        surroundings, window = seen.surroundings, seen.window
        points_px, margin_px = seen.mesh.points_px[:, :2] - surroundings.corner_px, MARGIN * window.side_px
        columns, rows = (
            pixels_between(axis.min() - margin_px, axis.max() + margin_px, count)
            for axis, count in zip(points_px.T, surroundings.rgb.shape[1::-1], strict=True)
        )
        corner_px, rgb = np.add(surroundings.corner_px, (columns.start, rows.start)), surroundings.rgb[rows, columns]
        from_window = window.to_picture.copy()
        from_window[:, 2] -= corner_px
        return cls(corner_px, rgb, from_window / [[rgb.shape[1]], [rgb.shape[0]]])

    @property
    def to_window(self) -> np.ndarray:
        return cv2.invertAffineTransform(self.from_window)

    @property
    def drawn_size(self) -> tuple[int, int]:
        height, width = self.rgb.shape[:2]
        scale = min(1, LARGEST_DRAWN_PX / max(width, height))
        return math.ceil(width * scale), math.ceil(height * scale)

    def real(self, size: tuple[int, int]) -> np.ndarray:
        return resized(self.rgb, size)

    def patch(self, rgb: np.ndarray, warp_weight: np.ndarray, face: np.ndarray, *, halved: bool) -> Patch:
        left, top = self.corner_px.tolist()
        rgb, alpha, face = (
            resized(p, self.rgb.shape[1::-1]) for p in (rgb, (WARP_ALPHA_GAIN * warp_weight).clip(max=1), face)
        )
        return Patch(left, top, rgb, alpha, face, halved)

    def device_patch(self, layers: torch.Tensor) -> DevicePatch:
        left, top = self.corner_px.tolist()
        return DevicePatch(left, top, functional.interpolate(layers[None], self.rgb.shape[:2], mode="bilinear")[0])


def resized(picture: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return picture if picture.shape[1::-1] == size else cv2.resize(picture, size)
