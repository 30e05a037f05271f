"""One head in one frame: aligned, and handed to the encoder."""

from dataclasses import dataclass

import numpy as np
import torch

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.regions import Region
from streamdeid.media import Frame
from streamdeid.replacers.packs.paper.alignment import Square
from streamdeid.replacers.packs.paper.inversion import Head, Inverter
from streamdeid.replacers.packs.paper.mattes import MARGIN, draw_mattes
from streamdeid.replacers.packs.paper.networks.e4e import SIDE_PX
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.fitting import Mesh, MeshFitter, Surroundings
from streamdeid.vision.mesh.geometry import five_points

MOST_TURNED_DEGREES = 55  # FFHQ has few heads that are turned further


@dataclass(frozen=True)
class PaperObservation:
    mesh: Mesh
    facing: np.ndarray
    square: Square
    box_px: tuple[int, int, int, int]  # the part of the frame that the mattes reach
    head: Head
    mattes: torch.Tensor  # the head's and the face's
    occluded_share: float = 0.0
    held_share: float = 0.0


class Observer:
    def __init__(self, fitter: MeshFitter, inverter: Inverter, device: torch.device) -> None:
        self._fitter, self._inverter, self._device = fitter, inverter, device

    def observe(self, frame: Frame, face: Region, previous: PaperObservation | None) -> PaperObservation | MaskReason:
        near = Surroundings.read(frame, face.centre_px, 1.05 * face.size_px)
        if (mesh := self._fitter.fit(near, face, previous.mesh if previous else None)) is None:
            return MaskReason.HIDDEN
        if (facing := _facing(mesh.points_px))[2] < np.cos(np.radians(MOST_TURNED_DEGREES)):
            return MaskReason.TOO_TURNED
        square = Square.around(five_points(mesh.points_px))
        square = square.smoothed(previous.square) if previous else square
        points = square.locate(mesh.points_px[:, :2])
        if np.abs(points - 0.5).max() > 0.5 + MARGIN / 2:  # the mattes could not cover all of this face
            return MaskReason.HIDDEN
        radius_px = (0.5 + MARGIN) * (abs(square.across_px.real) + abs(square.across_px.imag))
        around = Surroundings.read(frame, np.array([square.centre_px.real, square.centre_px.imag]), radius_px)
        crop = cut(around.rgb, square.to_picture - np.c_[np.zeros((2, 2)), around.corner_px], SIDE_PX)
        head = self._inverter.submit(torch.as_tensor(crop, device=self._device).permute(2, 0, 1) / 255)
        (left, top), (height, width) = around.corner_px.tolist(), around.rgb.shape[:2]
        mattes = torch.as_tensor(draw_mattes(points), device=self._device)
        return PaperObservation(mesh, facing, square, (left, top, left + width, top + height), head, mattes)


def _facing(points_px: np.ndarray) -> np.ndarray:
    """The normal of the plane through the eyes and the mouth."""
    depths = five_points(points_px[:, ::-1])[:, 0]
    left_eye, right_eye, _, *mouth_corners = np.c_[five_points(points_px), depths]
    normal = np.cross(right_eye - left_eye, sum(mouth_corners) - left_eye - right_eye)
    return normal / np.linalg.norm(normal)
