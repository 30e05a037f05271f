"""Other ways to look at a picture, in which a detector finds faces that it misses in the picture as it is."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import cv2
import numpy as np

from streamdeid.core.regions import Region
from streamdeid.vision.faces.bars import Bars
from streamdeid.vision.faces.exposure import with_shadows_lifted
from streamdeid.vision.pyramid import halved

_STRIP_SHARE, _LEAST_STRIP_PX = 0.3, 48  # of the picture's shorter side
_MOST_PIXELS_FOR_BARS = 700_000  # in a larger picture they are too wide
_QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class View:
    rgb: np.ndarray
    to_frame: np.ndarray = field(default_factory=lambda: np.eye(3))
    roll: float = 0.0  # in the frame, of what is upright in the view
    is_called_for: bool = False  # the picture's own statistics speak for it
    seam: tuple[int, int] | None = None  # an axis, and a place on it: only the faces across that count

    def showing(self, rgb: np.ndarray, to_self: list[list[float]]) -> "View":
        return replace(self, rgb=rgb, to_frame=self.to_frame @ [*to_self, [0, 0, 1]])

    def within(self, most_pixels: float) -> "View":
        view = self
        while view.rgb.size > 3 * most_pixels:
            view = view._halved
        return view

    def in_frame(self, faces: list[Region]) -> list[Region]:
        if self.seam:
            axis, place_px = self.seam
            faces = [face for face in faces if abs(face.centre_px[axis] - place_px) < 0.3 * face.size_px]
        return [
            replace(face, box_px=self._box_in_frame(face.box_px), roll=math.remainder(face.roll + self.roll, math.tau))
            for face in faces
        ]

    def _box_in_frame(self, box_px: np.ndarray) -> np.ndarray:
        return np.sort(box_px.reshape(2, 2) @ self.to_frame[:2, :2].T + self.to_frame[:2, 2], axis=0).ravel()

    @cached_property
    def _halved(self) -> "View":
        return self.showing(halved(self.rgb), [[2, 0, 0], [0, 2, 0]])

    @cached_property
    def bars(self) -> Callable[[bool], Bars | None]:
        """Dark ones or light ones. Both are tried, since the gaps between bars look like bars too."""
        return cache(partial(Bars.find, self.rgb))


def _turned(view: View, quarters: int) -> View:
    height, width = view.rgb.shape[:2]
    back: dict[int, list[list[float]]] = {
        1: [[0, -1, width], [1, 0, 0]],
        2: [[-1, 0, width], [0, -1, height]],
        3: [[0, 1, 0], [-1, 0, height]],
    }
    turned = view.showing(cv2.rotate(view.rgb, _QUARTER_TURNS[quarters]), back[quarters])
    return replace(turned, roll=quarters * math.pi / 2)


def _stretched(view: View, aspect: float) -> View:
    """The area stays the same."""
    height, width = view.rgb.shape[:2]
    across, down = math.ceil(width * aspect**0.5), math.ceil(height / aspect**0.5)
    return view.showing(cv2.resize(view.rgb, (across, down)), [[width / across, 0, 0], [0, height / down, 0]])


def _mirrored(view: View, axis: int, is_far: bool) -> View:
    """A strip along one edge, beside its mirror image, which makes half a face whole. Axis 0 is across."""
    side_px = view.rgb.shape[1 - axis]
    depth_px = min(max(round(_STRIP_SHARE * min(view.rgb.shape[:2])), _LEAST_STRIP_PX), side_px)
    span = slice(side_px - depth_px, None) if is_far else slice(depth_px)
    strip = view.rgb[span] if axis else view.rgb[:, span]
    halves = [strip, cv2.flip(strip, 1 - axis)][:: 1 if is_far else -1]
    start_px = is_far * side_px - depth_px
    shift: list[list[float]] = [[1, 0, start_px * (1 - axis)], [0, 1, start_px * axis]]
    return replace(view.showing(np.concatenate(halves, axis=1 - axis), shift), seam=(axis, depth_px))


def _in_shadows(view: View) -> View | None:
    return None if (rgb := with_shadows_lifted(view.rgb)) is None else replace(view, rgb=rgb)


def _without_bars(view: View, are_dark: bool) -> View | None:
    view = view.within(_MOST_PIXELS_FOR_BARS)
    if (bars := view.bars(are_dark)) is None:
        return None
    return replace(view, rgb=bars.painted_out(view.rgb), is_called_for=bars.are_many)


def _without_wire(view: View, are_dark: bool) -> View | None:
    if (bars := view.within(_MOST_PIXELS_FOR_BARS).bars(are_dark)) is None:
        return None
    return replace(view, rgb=bars.thinned_out(view.rgb), is_called_for=bars.are_many)


MakeView = Callable[[View], View | None]  # None where the picture gives no cause for it
TURNS: dict[str, MakeView] = {
    "turned left": partial(_turned, quarters=1),
    "turned right": partial(_turned, quarters=3),
    "upside down": partial(_turned, quarters=2),
}
VIEWS: dict[str, MakeView] = {
    **TURNS,
    "wider": partial(_stretched, aspect=2),
    "taller": partial(_stretched, aspect=0.5),
    "shadows": _in_shadows,
    "without dark bars": partial(_without_bars, are_dark=True),
    "without dark wire": partial(_without_wire, are_dark=True),
    "without light bars": partial(_without_bars, are_dark=False),
    "without light wire": partial(_without_wire, are_dark=False),
    "left edge": partial(_mirrored, axis=0, is_far=False),
    "right edge": partial(_mirrored, axis=0, is_far=True),
    "top edge": partial(_mirrored, axis=1, is_far=False),
    "bottom edge": partial(_mirrored, axis=1, is_far=True),
}
