"""Move a drawn box along with what is in it, by median flow (Kalal, Mikolajczyk and Matas, 2010).

Of OpenCV's own trackers only MIL comes without a model file, and it never says that it has lost its object.
"""

from typing import Annotated

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from streamdeid.corrections.rows import Corners
from streamdeid.review.frames import FrameReader
from streamdeid.settings.fields import Count

_FRAMES_AT_ONCE = 25  # so that the page can show the way, and stop
_GRID = np.stack(np.meshgrid(*[np.linspace(0.25, 0.75, 7)] * 2), axis=-1).reshape(-1, 2)  # in shares of the box
_WINDOW_PX = (7, 21)
_ROUND_TRIP_PX = 1.5  # a point that is followed there and back must return this close
_FEWEST_POINTS = 10
_LEAST_LIKENESS = 0.4  # correlation with how it looked at the start. Below it, something else is in the box
_PATCH_SIZE = (24, 24)
_PATCH_CELLS = _PATCH_SIZE[0] * _PATCH_SIZE[1]
_TOLERANCE_PX = 1.0  # a key frame is dropped if the box passes this close without it
Level = Annotated[int, Field(ge=0, le=255)]


class Following(BaseModel):
    """From `frame` towards `until`, which may come before it."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    frame: Count
    until: Count
    box_px: Corners
    look: list[Level] | None = Field(None, min_length=_PATCH_CELLS, max_length=_PATCH_CELLS)  # from an earlier answer

    def run(self, reader: FrameReader, width: int) -> dict[str, object]:
        """The key frames in the order reached, from `frame` itself to the last frame in which it was found."""
        grey = _grey(reader, self.frame)
        scale, step = grey.shape[1] / width, 1 if self.until > self.frame else -1
        box = np.array(self.box_px) * scale
        first_look = np.array(self.look, np.uint8).reshape(_PATCH_SIZE) if self.look else _patch(grey, box)
        path, is_lost = [np.r_[self.frame, self.box_px]], False
        for frame in range(self.frame + step, self.until + step, step)[:_FRAMES_AT_ONCE]:
            before, grey = grey, _grey(reader, frame)
            moved = _moved(before, grey, box)
            if moved is None or _likeness(first_look, _patch(grey, moved)) < _LEAST_LIKENESS:
                is_lost = True
                break
            box = moved
            path.append(np.r_[frame, box / scale])
        key_frames = _thinned(np.array(path)).round(1).tolist()
        return {"key_frames": key_frames, "is_lost": is_lost, "look": first_look.ravel().tolist()}


def _grey(reader: FrameReader, frame: int) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(reader.jpeg(frame), np.uint8), cv2.IMREAD_GRAYSCALE))


def _moved(before: np.ndarray, after: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    sides = box[2:] - box[:2]
    window = [int(np.clip(sides.min() / 2, *_WINDOW_PX))] * 2
    start = (box[:2] + _GRID * sides).astype(np.float32)
    end, is_found, _ = cv2.calcOpticalFlowPyrLK(before, after, start, start.copy(), winSize=window)
    back, is_found_back, _ = cv2.calcOpticalFlowPyrLK(after, before, end, end.copy(), winSize=window)
    is_good = np.logical_and(is_found, is_found_back).ravel() & (np.linalg.norm(back - start, axis=1) < _ROUND_TRIP_PX)
    if is_good.sum() < _FEWEST_POINTS:
        return None
    start, end = start[is_good], end[is_good]
    one, other = np.triu_indices(len(start), 1)
    spans_before, spans_after = (np.linalg.norm(points[one] - points[other], axis=1) for points in (start, end))
    growth = np.median(spans_after / spans_before.clip(min=1e-3))
    centre = np.median(end - (start - (box[:2] + box[2:]) / 2) * growth, axis=0)
    if (centre < 0).any() or (centre > after.shape[::-1]).any():
        return None
    return np.r_[centre - sides * growth / 2, centre + sides * growth / 2]


def _patch(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The box's middle. Its rim is mostly background."""
    size = ((box[2:] - box[:2]) * 0.6).clip(2, grey.shape[::-1]).astype(int).tolist()
    centre = ((box[:2] + box[2:]) / 2).clip(0, np.subtract(grey.shape[::-1], 1)).tolist()
    return cv2.resize(cv2.getRectSubPix(grey, size, centre), _PATCH_SIZE, interpolation=cv2.INTER_AREA)


def _likeness(one: np.ndarray, other: np.ndarray) -> float:
    return float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0])


def _thinned(path: np.ndarray) -> np.ndarray:
    """Frames x (frame, left, top, right, bottom), one for every frame."""
    misses_px = np.abs(path - np.linspace(path[0], path[-1], len(path))).max(axis=1)
    if misses_px.max() <= _TOLERANCE_PX:
        return path[sorted({0, len(path) - 1})]
    worst = int(misses_px.argmax())
    return np.vstack([_thinned(path[: worst + 1])[:-1], _thinned(path[worst:])])
