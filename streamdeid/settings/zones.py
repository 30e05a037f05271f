"""A part of the picture that a user names: a rectangle or a polygon, or all but one."""

import itertools
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, model_serializer, model_validator

from streamdeid.settings.fields import Length, Table

Point = tuple[float, float]
_SIDES = ("x", "y", "width", "height")
_MOST_POINTS = 200


def _pairs(value: Any) -> Any:
    if value is not None and not (
        isinstance(value, list | tuple)
        and 3 <= len(value) <= _MOST_POINTS
        and all(isinstance(point, list | tuple) and len(point) == 2 for point in value)
    ):
        raise ValueError(f'should be 3 to {_MOST_POINTS} pairs of x and y, as in [[0, 0], [90, 0], [0, "50%"]]')
    return value


class Zone(Table):
    """Measured from the top left of the upright picture."""

    x: Length | None = None
    y: Length | None = None
    width: Length | None = None
    height: Length | None = None
    points: Annotated[tuple[tuple[Length, Length], ...] | None, BeforeValidator(_pairs)] = None
    invert: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [name for name in _SIDES if getattr(self, name) is not None]
        if self.points and given:
            raise ValueError(f"has both points and {given[0]}; give a polygon or a rectangle")
        if not self.points and len(given) < len(_SIDES):
            raise MissingKeyError(next(name for name in _SIDES if name not in given))
        if self.points and {length for point in self.points for length in point} <= {"0", "1"}:
            raise ValueError('is one pixel wide; write a share of the picture as "100%", not as 1')
        # With pixels and shares along one axis, the shape depends on the picture, and is checked with that.
        axes = zip(*self.points or (), strict=True)
        is_fixed = all(len({length.endswith("%") for length in axis if length != "0"}) < 2 for axis in axes)
        if self.points and is_fixed and (fault := polygon_fault(self.corners_px((100, 100)))):
            raise ValueError(fault)
        return self

    @model_serializer(mode="wrap")
    def _only_what_is_used(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A rectangle is stored as it always was, so that its recipe's digest stays the same."""
        return {key: value for key, value in dump(self).items() if value not in (None, False)}

    @property
    def name(self) -> str:
        x, y = self.points[0] if self.points else (self.x, self.y)
        return f"the zone at x={x}, y={y}"

    def corners_px(self, frame_size: Sequence[int]) -> list[Point]:
        if self.points:
            return [(_pixels(x, frame_size[0]), _pixels(y, frame_size[1])) for x, y in self.points]
        left, top, width, height = map(_pixels, (getattr(self, name) for name in _SIDES), [*frame_size] * 2)
        return [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]

    def box_px(self, frame_size: Sequence[int]) -> list[float]:
        """Left, top, right and bottom of its corners."""
        across, down = zip(*self.corners_px(frame_size), strict=True)
        return [min(across), min(down), max(across), max(down)]


class MissingKeyError(ValueError):
    """Its one argument is the key."""


def polygon_fault(corners: list[Point]) -> str | None:
    """Corners in the wrong order make a bow tie, which hides half of what was meant."""
    edges = list(itertools.pairwise([*corners, corners[0]]))
    if any(_separates(one, other) and _separates(other, one) for one, other in itertools.combinations(edges, 2)):
        return "has edges that cross; give its points in order round the outline"
    if abs(sum(_turn(corners[0], *edge) for edge in edges)) < 1e-6:
        return "encloses nothing"
    return None


def _separates(edge: tuple[Point, Point], ends: tuple[Point, Point]) -> bool:
    """Whether the line along an edge has one end on each side."""
    return _turn(*edge, ends[0]) * _turn(*edge, ends[1]) < 0


def _turn(start: Point, end: Point, point: Point) -> float:
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


def _pixels(length: str, whole_px: int) -> float:
    return float(length.rstrip("%")) / 100 * whole_px if length.endswith("%") else int(length)
