"""Find the faces in one video's frames, without searching again where nothing has changed.

`Detector.detect` is the plain reference. No detection is carried over: each comes from its own frame's pixels.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamdeid.core.boxes import areas, overlaps, shared_areas
from streamdeid.core.regions import Region, boxes_of
from streamdeid.vision.faces.changes import Brightness
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.level import Level
from streamdeid.vision.faces.nearby import judged_again
from streamdeid.vision.pyramid import pyramid_with_halves

_COVERING_SCORE, _COVERING_PX = 0.8, 200  # the middle of a face this sure and this large is not searched
_LIKELY_SHARE = 0.65  # of the sure score: a little under what could confirm a track in time
_BORDERLINE = 0.1  # how far a small window can move a score
_NEAR_MISS = 0.015  # and a wide one
_LARGE_SHARE = 0.75  # of the largest face that the finest level answers for. From there, windows can cost it more

Pyramid = list[tuple[np.ndarray, Brightness]]


class VideoSearch:
    def __init__(self, detector: Detector, *, least_score: float, sure_score: float) -> None:
        self._detector, self._least_score = detector, least_score
        self._sure_score, self._covering_score = sure_score, max(sure_score, _COVERING_SCORE)
        self._shape: tuple[int, ...] = ()
        self._levels: list[Level] = []
        self._faces: list[Region] = []

    @property
    def searched_pixels(self) -> int:
        """How much of the last frame went through the network."""
        return sum(level.searched_pixels for level in self._levels) if self._levels else math.prod(self._shape[:2])

    def prepare(self, rgb: np.ndarray) -> Pyramid:
        """The work that needs no earlier frame, which another thread may do."""
        levels = pyramid_with_halves(rgb) if self._detector.searches_windows else ()
        return [(picture, Brightness.of(picture.shape, half)) for picture, half in levels]

    def detect(self, rgb: np.ndarray, is_cut: bool = False, prepared: Pyramid | None = None) -> list[Region]:
        """The next frame's faces, best first. The first frame of a scene is searched whole."""
        detector = self._detector
        if not detector.searches_windows:
            self._shape = rgb.shape
            return detector.detect(rgb, self._least_score)
        pictures, brightnesses = zip(*prepared or self.prepare(rgb), strict=True)
        if is_first := is_cut or rgb.shape != self._shape:
            self._shape, self._faces = rgb.shape, []
            gated = self._sure_score >= detector.sure_score  # the gate was set for the faces that are sure by default
            self._levels = [
                Level(detector, pictures, depth, self._least_score, gated) for depth in range(len(pictures))
            ]
        rows = np.zeros((0, 6))
        for level, picture, brightness in reversed(list(zip(self._levels, pictures, brightnesses, strict=True))):
            rows = np.concatenate([rows, level.search(picture, brightness, self._covering(rows, level.scale))])
        faces = detector.faces_from(rgb, rows, self._least_score)
        faces = faces if is_first else self._looked_at_again(pictures, faces)
        doubts = self._maybe_lost(faces) + ([] if is_first else self._maybe_underrated(faces))
        self._faces = judged_again(detector, pictures, faces, np.array(doubts), self._least_score) if doubts else faces
        for level in self._levels:
            level.watch(self._faces, _LIKELY_SHARE * self._sure_score)
        return list(self._faces)

    def _looked_at_again(self, pictures: Sequence[np.ndarray], faces: list[Region]) -> list[Region]:
        """One sure detection starts a track, so whether a new face is sure must not hang on its window's size."""
        known = boxes_of(self._sure(self._faces))
        is_open = [
            abs(face.score - self._sure_score) < _BORDERLINE and not (overlaps(face.box_px, known) > 0.3).any()
            for face in faces
        ]
        if not (doubtful := [face for face, wanted in zip(faces, is_open, strict=True) if wanted]):
            return faces
        levels = zip(self._levels, pictures, strict=True)
        rows = np.concatenate([level.search_widely(picture, doubtful) for level, picture in levels])
        near = np.any([overlaps(face.box_px, rows[:, :4]) > 0.3 for face in doubtful], axis=0)
        again = self._detector.faces_from(pictures[0], rows[near], self._least_score)
        boxes = boxes_of(again)

        def second_opinion(face: Region) -> Region:
            overlap = overlaps(face.box_px, boxes)
            return again[overlap.argmax()] if (overlap > 0.5).any() else face

        faces = [second_opinion(face) if wanted else face for face, wanted in zip(faces, is_open, strict=True)]
        return sorted(faces, key=lambda face: -face.score)

    def _maybe_lost(self, found: list[Region]) -> list[np.ndarray]:
        """Windows leave large faces to a coarser level, which can miss one that a finer level is sure of."""
        before = self._sure(self._faces)
        left = [row[:4] for level in self._levels for row in level.left_to_coarser if row[5] >= self._sure_score]
        large = [face.box_px for face in before if face.size_px > self._levels[0].largest_px]
        # A doubtful detection continues a track, but only a sure one starts it.
        return _uncovered(found, large + left) + _uncovered(self._sure(found) + before, left)

    def _maybe_underrated(self, found: list[Region]) -> list[np.ndarray]:
        """A face that was not there a frame ago may get no second chance, so it is judged as in the whole frame."""
        likely_score, large_px = _LIKELY_SHARE * self._sure_score, _LARGE_SHARE * self._levels[0].largest_px
        return [
            face.box_px
            for face in found
            if likely_score <= face.score < self._sure_score
            and (face.score >= self._sure_score - _NEAR_MISS or face.size_px >= large_px)
            and not (overlaps(face.box_px, boxes_of(self._faces)) > 0.1).any()
        ]

    def _sure(self, faces: list[Region]) -> list[Region]:
        return [face for face in faces if face.score >= self._sure_score]

    def _covering(self, rows: np.ndarray, scale: int) -> list[np.ndarray]:
        """The boxes of large faces that were sure in the frame before, and that a coarser level has found again."""
        boxes, sure = [], rows[rows[:, 5] >= self._covering_score, :4]
        for face in self._faces:
            if face.score >= self._covering_score and face.size_px >= _COVERING_PX * scale:
                boxes += [again.mean(axis=0)] if len(again := sure[overlaps(face.box_px, sure) > 0.6]) else []
        return boxes


def _uncovered(faces: list[Region], wanted: list[np.ndarray]) -> list[np.ndarray]:
    boxes = boxes_of(faces)
    return [box for box in wanted if not (shared_areas(box, boxes) > 0.3 * areas(box)).any()]
