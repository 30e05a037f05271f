"""One level of a detector's pyramid, through a video: which of its cells to search in each frame, and the search."""

from collections.abc import Sequence

import numpy as np

from streamdeid.core.boxes import OUTWARD, sizes
from streamdeid.core.regions import Region
from streamdeid.vision.faces.changes import Brightness, Changes
from streamdeid.vision.faces.detector import PIECE_RADIUS, Detector
from streamdeid.vision.faces.gate import worth_searching
from streamdeid.vision.faces.windows import CELL_PX, cells_in, grown, under, windows_over
from streamdeid.vision.pyramid import PYRAMID_STEP

_WATCH_FRAMES = 6  # a doubtful face comes and goes, and each frame is a new chance to be sure of it
_GLANCE_FRAMES = 2  # for a weak detection where nothing better has been, which is mostly clutter
SWEEP_BANDS, SWEEP_EVERY_FRAMES = 6, 10  # changed or not, one band is searched this often
_MOST_UNGATED_CELLS = 64  # with their neighbours. So few are cheap to search, whatever the gate would say
_WIDE_CONTEXT_PX = 128  # YuNet's scores still move by 0.1 with half as much


class Level:
    """Boxes and candidates go in and out at full size. It keeps no picture, since each other view has levels too."""

    def __init__(
        self, detector: Detector, pictures: Sequence[np.ndarray], depth: int, least_score: float, gated: bool
    ) -> None:
        self.scale: int = PYRAMID_STEP**depth
        self._detector, self._depth, self._least_score = detector, depth, detector.least_candidate_score(least_score)
        # The faces that it answers for, in its own pixels. The ranges of two levels overlap widely.
        handover_px = detector.smallest_when_shrunk_px
        self._smallest_px = handover_px if depth else 0
        self.largest_px = 1.25 * PYRAMID_STEP * handover_px if depth < len(pictures) - 1 else np.inf
        self._least_gate_logit = detector.least_gate_logit if gated else None
        self._changes = Changes(pictures[depth].shape)
        self._watched = np.zeros(cells_in(pictures[depth].shape), np.uint8)  # for how many more frames
        self._owed = np.ones(self._watched.shape, bool)  # to be searched, whether changed or not
        self._frames = 0
        self.left_to_coarser: list[np.ndarray] = []  # this frame's candidates that were too large
        self.searched_pixels = 0  # of this frame

    def search(self, picture: np.ndarray, brightness: Brightness, covering: list[np.ndarray]) -> np.ndarray:
        """The next frame's candidates, but for those well inside the covering faces."""
        self.left_to_coarser, self.searched_pixels = [], 0
        covered = np.zeros_like(self._owed)
        for box_px in covering:
            covered |= _well_inside(box_px / self.scale, covered.shape)
        changed, required = self._changes.find(brightness) & ~covered, self._required() & ~covered
        if not (changed.any() or required.any()):
            return np.zeros((0, 6))
        due = (self._gated(changed & ~required) | required) & ~covered
        windows = windows_over(due)
        searched = changed | due
        for left, top, right, bottom in _less_rim(windows, CELL_PX, picture.shape).clip(min=0) // CELL_PX:
            searched[top:bottom, left:right] = True
        self._changes.note_searched(searched)
        self._owed &= ~due
        return self._detector.at_full_size(self._whole_candidates(picture, windows, due, covered), self._depth)

    def search_widely(self, picture: np.ndarray, faces: list[Region]) -> np.ndarray:
        """This frame's candidates round some faces, with so much context that they score as in the whole frame."""
        cells = np.zeros_like(self._owed)
        for face in filter(self._answers_for, faces):
            under(cells, face.box_px / self.scale + OUTWARD * (_WIDE_CONTEXT_PX - CELL_PX))[:] = True
        rows = [np.zeros((0, 6)), *(self._candidates(picture, window) for window in windows_over(cells))]
        return self._detector.at_full_size(np.concatenate(rows), self._depth)

    def watch(self, faces: list[Region], likely_score: float) -> None:
        """Have the next frames searched round these faces, whether they move or not."""
        for face in filter(self._answers_for, faces):
            at_centre = under(self._watched, np.tile(face.centre_px, 2) / self.scale)
            is_likely = face.score >= likely_score or (at_centre > _GLANCE_FRAMES).any()
            cells = under(self._watched, (face.box_px + OUTWARD * face.size_px / 8) / self.scale)
            np.maximum(cells, _WATCH_FRAMES if is_likely else _GLANCE_FRAMES, out=cells)

    def _answers_for(self, face: Region) -> bool:
        return bool(self._smallest_px <= face.size_px / self.scale <= self.largest_px)

    def _required(self) -> np.ndarray:
        """The cells to search in the next frame whatever they show."""
        self._frames += 1
        sweep, wait = divmod(self._frames, SWEEP_EVERY_FRAMES)
        if not wait:
            np.array_split(self._owed, SWEEP_BANDS)[sweep % SWEEP_BANDS][:] = True
        is_watched = self._watched > 0
        self._watched -= is_watched
        return is_watched | self._owed

    def _gated(self, changed: np.ndarray) -> np.ndarray:
        least_logit = self._least_gate_logit
        if least_logit is None or np.count_nonzero(grown(changed, 1)) <= _MOST_UNGATED_CELLS:
            return changed
        return worth_searching(self._changes.latest, changed, least_logit)

    def _whole_candidates(
        self, picture: np.ndarray, windows: np.ndarray, due: np.ndarray, covered: np.ndarray
    ) -> np.ndarray:
        """In the level's own pixels. One that a window's edge cuts is sought again in a window of its own."""
        found, again = [np.zeros((0, 6))], np.zeros_like(due)
        views = _less_rim(windows, CELL_PX // 4, picture.shape)
        for window, view in zip(windows, views, strict=True):
            if len(rows := self._candidates(picture, window)):
                is_whole = _holds(view[None], rows[:, :4])
                found.append(rows[is_whole])
                cut = rows[~is_whole & ~_holds(views, rows[:, :4])]
                for box, size_px in zip(cut[:, :4], sizes(cut), strict=True):
                    under(again, box + OUTWARD * size_px / 4)[:] |= under(due, box).any()
        found += [self._candidates(picture, window) for window in windows_over(again & ~covered)]
        return np.concatenate(found)

    def _candidates(self, picture: np.ndarray, window: np.ndarray) -> np.ndarray:
        (left, top, right, bottom), (height, width) = window.tolist(), picture.shape[:2]
        rows = self._detector.candidates(picture[top:bottom, left:right], self._least_score)
        self.searched_pixels += (right - left) * (bottom - top)
        if not len(rows):
            return rows
        rows = self._detector.at_full_size(rows, 0) + np.array([left, top, left, top, 0, 0])
        if left or top or right < width or bottom < height:
            # Part of a large face can give a sure box that is too small. The next level sees that face whole.
            is_large = sizes(rows) > self.largest_px
            self.left_to_coarser += list(self._detector.at_full_size(rows[is_large], self._depth))
            return rows[~is_large]
        return rows


def _well_inside(box_px: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The cells of a large face in which any smaller face is taken for a piece of it."""
    centre, radii = (box_px[:2] + box_px[2:]) / 2 / CELL_PX, (box_px[2:] - box_px[:2]) / 2 / CELL_PX * PIECE_RADIUS
    across, down = ((np.abs(np.arange(shape[1 - axis]) + 0.5 - centre[axis]) + 0.5) / radii[axis] for axis in (0, 1))
    return np.hypot(across, down[:, None]) < 1


def _less_rim(windows: np.ndarray, rim_px: int, shape: tuple[int, ...]) -> np.ndarray:
    """A window sees too little at its rim. At the picture's edge none sees more, so there it reaches without end."""
    at_edge = np.column_stack([windows[:, :2] == 0, windows[:, 2:] >= shape[1::-1]])
    return np.where(at_edge, OUTWARD * 2**30, windows - OUTWARD * rim_px)


def _holds(outer: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each box, whether one of the outer boxes holds it."""
    return ((boxes[:, None] - outer) * OUTWARD <= 0).all(axis=2).any(axis=1)
