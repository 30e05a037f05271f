"""Fit the mesh to a face, and keep it steady along a track."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from streamdeid.core.regions import Region
from streamdeid.media import Frame
from streamdeid.vision.crops import cut, pixels_between
from streamdeid.vision.mesh.geometry import Window, centroid, transform
from streamdeid.vision.network import Network
from streamdeid.vision.weights import WEIGHTS

MESH_PX, MESH_OUTPUTS = 80, ["points", "expression", "face_logit", "log_error"]
SIDE_PER_BOX = 1.17
LARGEST_ERROR = 0.024  # forecast, in window sides
_GOOD_ERROR = 0.012  # a mesh that lies the wrong way up on a face has more
# A lamp or an animal's face can get a mesh, but hardly one that passes either of these.
_SURE_ERROR, _SURE_LOGIT = 0.016, 10.4
_LENGTHS = 0.75, 1.65  # of a box from brow to chin, over its breadth
_OTHER_ROLLS = np.radians([-45, 45, -90, 90, 180])


@dataclass(frozen=True)
class Surroundings:
    """The part of a frame round a face."""

    rgb: np.ndarray
    corner_px: np.ndarray
    is_whole_frame: bool = False  # too large to shrink for one face

    @classmethod
    def read(cls, frame: Frame, centre_px: np.ndarray, reach_px: float) -> "Surroundings":
        columns, rows = (
            pixels_between(centre - reach_px, centre + reach_px, count)
            for centre, count in zip(centre_px.tolist(), (frame.width, frame.height), strict=True)
        )
        return cls(
            frame.read(columns.start, rows.start, columns.stop, rows.stop), np.array([columns.start, rows.start])
        )

    def cut(self, window: Window, side_px: int) -> np.ndarray:
        if window.side_px > 1.7 * side_px and min(self.rgb.shape[:2]) > 8 and not self.is_whole_frame:
            return self._halved.cut(Window(window.centre_px / 2, window.side_px / 2, window.roll), side_px)
        return cut(self.rgb, Window(window.centre_px - self.corner_px, window.side_px, window.roll).to_picture, side_px)

    @cached_property
    def _halved(self) -> "Surroundings":
        """Several crops of a large face then share the cost of shrinking it."""
        height, width = (side // 2 for side in self.rgb.shape[:2])
        rgb = cv2.resize(self.rgb[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        return Surroundings(rgb, self.corner_px / 2)


@dataclass(frozen=True)
class Mesh:
    points_px: np.ndarray  # N x 3, in the frame
    expression: np.ndarray
    error: float  # infinite where the network sees no face
    found_at_px: np.ndarray  # the centre of the box that led to it

    @cached_property
    def window(self) -> Window:
        return Window.around(self.points_px)


class MeshFitter:
    """Always on the CPU: each look depends on the last, and one small crop is done before a GPU has started."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        self._network = _shared_network((folder / "mesh.onnx").read_bytes())

    def read(self, crops: list[np.ndarray]) -> list[np.ndarray]:
        """MESH_OUTPUTS, with a row for each crop of MESH_PX."""
        return self._network.run(np.array(crops), MESH_OUTPUTS)

    def fit(
        self, surroundings: Surroundings, face: Region, previous: Mesh | None, *, any_roll: bool = True
    ) -> Mesh | None:
        """Without `any_roll`, a face is found only near the roll of its box."""
        for windows in _guesses(face, previous, any_roll):
            mesh = self._settle(surroundings, face, windows)
            if mesh.error < LARGEST_ERROR and _fills(mesh, face):
                is_in_doubt = previous is None or math.cos(mesh.window.roll - face.roll) < 0
                if is_in_doubt and (turned := self._better_way_up(surroundings, face, mesh)):
                    return turned
                return mesh if previous is None else _steadied(mesh, previous)
        return None

    def is_surely_a_face(self, frame: Frame, face: Region, any_roll: bool = True) -> bool:
        surroundings = Surroundings.read(frame, face.centre_px, face.size_px)
        if (mesh := self.fit(surroundings, face, None, any_roll=any_roll)) is None or _is_squeezed(mesh, face):
            return False
        return bool(mesh.error < _SURE_ERROR or self.read([surroundings.cut(mesh.window, MESH_PX)])[2][0] > _SURE_LOGIT)

    def _better_way_up(self, surroundings: Surroundings, face: Region, mesh: Mesh) -> Mesh | None:
        if mesh.error < _GOOD_ERROR:
            return None
        turned = self._settle(surroundings, face, [replace(mesh.window, roll=mesh.window.roll + np.pi)])
        return turned if turned.error < mesh.error and _fills(turned, face) else None

    def _settle(self, surroundings: Surroundings, face: Region, windows: list[Window]) -> Mesh:
        """Look again through the mesh's own window until it stops moving."""
        for _ in range(3):
            window, mesh = min(self._look(surroundings, face, windows), key=lambda pair: pair[1].error)
            moved = np.abs(mesh.window.to_picture - window.to_picture).max() / window.side_px
            if moved < 0.05 or math.isinf(mesh.error):
                break
            windows = [mesh.window]
        return mesh

    def _look(self, surroundings: Surroundings, face: Region, windows: list[Window]) -> list[tuple[Window, Mesh]]:
        points, expression, face_logit, log_error = self.read([surroundings.cut(window, MESH_PX) for window in windows])
        errors = np.where(face_logit > 0, np.exp(log_error), np.inf)
        return [
            (window, Mesh(transform(points[i], window.to_picture), expression[i], errors[i], face.centre_px))
            for i, window in enumerate(windows)
        ]


@lru_cache(maxsize=2)
def _shared_network(model: bytes) -> Network:
    """The align stage and the pack each have a fitter."""
    return Network(model, cuda_index=None)


def _guesses(face: Region, previous: Mesh | None, any_roll: bool) -> Iterator[list[Window]]:
    """The likeliest first."""
    if previous is not None:
        last = previous.window
        yield [Window(last.centre_px + face.centre_px - previous.found_at_px, last.side_px, last.roll)]
    yield [from_box := Window(face.centre_px, face.size_px * SIDE_PER_BOX, face.roll)]
    if any_roll:
        yield [replace(from_box, roll=face.roll + roll) for roll in _OTHER_ROLLS]


def _fills(mesh: Mesh, face: Region) -> bool:
    """A mesh that has slid off, or fits only a part, would leave the rest of the face showing."""
    window = mesh.window
    centred = math.dist(window.centre_px, face.centre_px) < 0.28 * face.size_px
    return bool(centred and 0.72 < window.side_px / (face.size_px * SIDE_PER_BOX) < 1.45)


def _is_squeezed(mesh: Mesh, face: Region) -> bool:
    """A mesh keeps a face's usual proportions, so on a squeezed picture it would leave the real chin or cheeks."""
    width, height = face.box_px[2:] - face.box_px[:2]
    length = height / width if abs(np.cos(mesh.window.roll)) > abs(np.sin(mesh.window.roll)) else width / height
    return not _LENGTHS[0] < length < _LENGTHS[1]


def _steadied(mesh: Mesh, previous: Mesh) -> Mesh:
    """Small movements are mostly the network's noise and are damped; large ones pass at once."""
    side_px = mesh.window.side_px
    step = mesh.points_px - previous.points_px
    shift = centroid(step)
    bend = step - shift
    shift_gain = min(max(math.hypot(*shift) / (0.008 * side_px), 0.35), 1)
    bend_gain = (np.hypot(bend[:, :1], bend[:, 1:2]) / (0.012 * side_px)).clip(0.35, 1)
    points = previous.points_px + shift * shift_gain + bend * bend_gain
    return Mesh(points, (mesh.expression + previous.expression) / 2, mesh.error, mesh.found_at_px)
