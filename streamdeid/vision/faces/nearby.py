"""Search round a few places as `Detector.detect` would in the whole picture, for a part of its cost."""

from collections.abc import Sequence

import numpy as np

from streamdeid.core.boxes import OUTWARD, areas, centres, shared_areas
from streamdeid.core.regions import Region, boxes_of
from streamdeid.vision.faces.detector import Detector, are_pieces, are_same
from streamdeid.vision.network import GRID_PX
from streamdeid.vision.pyramid import PYRAMID_STEP

_MOST_SHARE = 0.3  # of the picture. For little more, a search of it all gives every other face a second chance too


def judged_again(
    detector: Detector, pictures: Sequence[np.ndarray], faces: list[Region], boxes_px: np.ndarray, least_score: float
) -> list[Region]:
    """`faces`, best first, with those at the boxes as the whole picture shows them. `pictures` is its pyramid."""
    if detector.context_px is None:
        return detector.detect(pictures[0], least_score)
    windows = [_windows(boxes_px / PYRAMID_STEP**d, detector.context_px, one.shape) for d, one in enumerate(pictures)]
    if sum(areas(level).sum() for level in windows) > _MOST_SHARE * pictures[0].size / 3:
        return detector.detect(pictures[0], least_score)
    rows, least = [], detector.least_candidate_score(least_score)
    for depth, picture in enumerate(pictures):
        for left, top, right, bottom in windows[depth].tolist():
            found = detector.candidates(picture[top:bottom, left:right], least)
            rows.append(detector.at_full_size(found + np.array([left, top, left, top, 0, 0]), depth))
    again = detector.faces_from(pictures[0], _centred_in(boxes_px, np.concatenate(rows)), least_score)
    boxes, stays = boxes_of(faces), np.ones(len(faces), bool)
    for face in again:
        stays &= ~(are_same(face, boxes) | (are_pieces(boxes, face.box_px) & (face.score >= detector.sure_score)))
    return sorted([*again, *(face for face, kept in zip(faces, stays, strict=True) if kept)], key=lambda f: -f.score)


def _windows(boxes_px: np.ndarray, context_px: int, shape: tuple[int, ...]) -> np.ndarray:
    """On the grid, and inside the picture."""
    on_grid = OUTWARD * np.ceil((OUTWARD * boxes_px + context_px) / GRID_PX) * GRID_PX
    return np.unique(on_grid.clip(0, shape[1::-1] * 2).astype(int), axis=0)


def _centred_in(boxes_px: np.ndarray, rows: np.ndarray) -> np.ndarray:
    points = np.tile(centres(rows[:, :4]), 2) + OUTWARD
    return rows[np.any([shared_areas(box, points) > 0 for box in boxes_px], axis=0)]
