"""Find the faces in one video's frames, without searching again where nothing has changed.

`Detector.detect` is the plain reference. No detection is carried over: each comes from its own frame's pixels.
"""

import numpy as np

from streamdeid.detection.changes import Changes
from streamdeid.detection.detector import (
    PIECE_RADIUS,
    PYRAMID_STEP,
    Detection,
    Detector,
    areas,
    overlaps,
    pyramid,
    shared_areas,
    sizes,
)
from streamdeid.detection.windows import CELL_PX, cells_in, under, windows_over

_WATCH_FRAMES = 6  # a doubtful face comes and goes, and each frame is a new chance to be sure of it
SWEEP_BANDS, SWEEP_EVERY_FRAMES = 6, 10  # changed or not, one band is searched this often
_COVERING_SCORE, _COVERING_PX = 0.8, 200  # the middle of a face this sure and this large is not searched
_OUTWARD = np.array([-1, -1, 1, 1])


class VideoSearch:
    def __init__(self, detector: Detector, *, least_score: float, sure_score: float) -> None:
        self._detector, self._least_score = detector, least_score
        self._sure_score, self._covering_score = sure_score, max(sure_score, _COVERING_SCORE)
        self._shape: tuple[int, ...] = ()
        self._levels: list[_Level] = []
        self._faces: list[Detection] = []

    def detect(self, rgb: np.ndarray) -> list[Detection]:
        """The next frame's faces, best first."""
        detector = self._detector
        if not detector.searches_windows:
            return detector.detect(rgb, self._least_score)
        pictures = pyramid(rgb)
        if rgb.shape != self._shape:
            self._shape = rgb.shape
            self._levels = [_Level(detector, pictures, depth, self._least_score) for depth in range(len(pictures))]
        rows = np.zeros((0, 6))
        for level, picture in zip(self._levels[::-1], pictures[::-1], strict=True):
            if (due := level.due(picture)).any():
                rows = np.concatenate([rows, level.search(picture, due, self._covering(rows, level.scale))])
        faces = [face for face in detector.faces_from(rgb, rows) if face.score >= self._least_score]
        self._faces = detector.detect(rgb, self._least_score) if self._may_have_lost_a_face(faces) else faces
        for level in self._levels:
            level.watch(self._faces)
        return list(self._faces)

    def _may_have_lost_a_face(self, found: list[Detection]) -> bool:
        """Windows leave large faces to a coarser level, which can miss one that a finer level is sure of."""
        before = [face for face in self._faces if face.size_px > self._levels[0].largest_px]
        rows = [np.r_[face.box_px, face.roll, face.score] for face in before]
        rows += [row for level in self._levels for row in level.left_to_coarser]
        boxes = np.reshape([face.box_px for face in found], (-1, 4))
        sure = (row[:4] for row in rows if row[5] >= self._sure_score)
        return any(not (shared_areas(box, boxes) > 0.3 * areas(box)).any() for box in sure)

    def _covering(self, rows: np.ndarray, scale: int) -> list[np.ndarray]:
        """The boxes of large faces that were sure in the frame before, and that a coarser level has found again."""
        boxes, sure = [], rows[rows[:, 5] >= self._covering_score, :4]
        for face in self._faces:
            if face.score >= self._covering_score and face.size_px >= _COVERING_PX * scale:
                boxes += [again.mean(axis=0)] if len(again := sure[overlaps(face.box_px, sure) > 0.6]) else []
        return boxes


class _Level:
    """One level of the pyramid, through the video. Boxes inside it are in its own pixels."""

    def __init__(self, detector: Detector, pictures: list[np.ndarray], depth: int, least_score: float) -> None:
        self.scale: int = PYRAMID_STEP**depth
        self._detector, self._depth, self._least_score = detector, depth, detector.least_candidate_score(least_score)
        # The faces that it answers for. The ranges of two levels overlap widely.
        handover_px = detector.smallest_when_shrunk_px
        self._smallest_px = 0.8 * handover_px if depth else 0
        self.largest_px = 1.25 * PYRAMID_STEP * handover_px if depth < len(pictures) - 1 else np.inf
        self._changes = Changes(pictures[depth])
        self._watched = np.zeros(cells_in(pictures[depth].shape), np.uint8)  # for how many more frames
        self._owed = np.ones(self._watched.shape, bool)  # to be searched, whether changed or not
        self._frames = 0
        self.left_to_coarser: list[np.ndarray] = []  # this frame's candidates that were too large, at full size

    def due(self, picture: np.ndarray) -> np.ndarray:
        """The cells to search in the next frame."""
        self._frames, self.left_to_coarser = self._frames + 1, []
        sweep, wait = divmod(self._frames, SWEEP_EVERY_FRAMES)
        if not wait:
            np.array_split(self._owed, SWEEP_BANDS)[sweep % SWEEP_BANDS][:] = True
        is_watched = self._watched > 0
        self._watched -= is_watched
        return self._changes.find(picture) | is_watched | self._owed

    def search(self, picture: np.ndarray, due: np.ndarray, covering: list[np.ndarray]) -> np.ndarray:
        """Candidates at full size. One that a window's edge cuts is sought again in a window of its own."""
        found, again, covered = [np.zeros((0, 6))], np.zeros_like(due), np.zeros_like(due)
        for box_px in covering:
            covered |= _well_inside(box_px / self.scale, due.shape)
        due = due & ~covered
        windows = windows_over(due)
        views = _less_rim(windows, CELL_PX // 4, picture.shape)
        for window, view, inside in zip(windows, views, _less_rim(windows, CELL_PX, picture.shape), strict=True):
            rows = self._candidates(picture, window)
            self._changes.note_searched(inside.clip(min=0))
            if len(rows):
                is_whole = _holds(view[None], rows[:, :4])
                found.append(rows[is_whole])
                cut = rows[~is_whole & ~_holds(views, rows[:, :4])]
                for box, size_px in zip(cut[:, :4], sizes(cut), strict=True):
                    under(again, box + _OUTWARD * size_px / 4)[:] |= under(due, box).any()
        self._owed &= ~due
        found += [self._candidates(picture, window) for window in windows_over(again & ~covered)]
        return self._detector.at_full_size(np.concatenate(found), self._depth)

    def watch(self, faces: list[Detection]) -> None:
        """Have the next frames searched round these faces, whether they move or not."""
        for face in faces:
            if self._smallest_px <= face.size_px / self.scale <= self.largest_px:
                under(self._watched, (face.box_px + _OUTWARD * face.size_px / 8) / self.scale)[:] = _WATCH_FRAMES

    def _candidates(self, picture: np.ndarray, window: np.ndarray) -> np.ndarray:
        left, top, right, bottom = window.tolist()
        rows = self._detector.candidates(picture[top:bottom, left:right], self._least_score)
        rows = self._detector.at_full_size(rows, 0) + np.array([left, top, left, top, 0, 0])
        if left or top or right < picture.shape[1] or bottom < picture.shape[0]:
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
    return np.where(at_edge, _OUTWARD * 2**30, windows - _OUTWARD * rim_px)


def _holds(outer: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each box, whether one of the outer boxes holds it."""
    return ((boxes[:, None] - outer) * _OUTWARD <= 0).all(axis=2).any(axis=1)
