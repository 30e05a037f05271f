"""A model of what a fixed camera sees when nobody is there."""

from collections.abc import Iterator

import cv2
import numpy as np

from streamdeid.vision.mattes import islands

STILL_SECONDS = 180.0  # something that stays this long, such as a parked car, becomes background
_LEARNING_SECONDS = 20 * STILL_SECONDS  # MOG2 takes in a new colour after a tenth of its time constant
_VARIANCE, _THRESHOLD = 15.0, 36.0  # so a pixel must differ by about 13 levels in each channel
_JUDGE_EVERY_SECONDS, _STILL_LEVELS = 0.25, 8
_SMALLEST_BLOB, _SMALLEST_LIGHT = 12, 150  # pixels
_LEAST_EDGE = 3.0  # points along the background, over the root of a blob's area; a lone square has about 15
_RING = np.ones((5, 5), np.uint8)
_NEARBY_PX = 7  # the side of a square in which the colours on both sides of an edge are taken
_GHOST_SHARE = 0.5  # of the background's step in colour across a blob's edge
_SOFT_EDGE_LEVELS, _SAME_TEXTURE = 7.0, 0.8


class Background:
    """OpenCV's MOG2, learning too slowly to take in someone who stands still.

    What it would then keep for too long is put into the background by hand: the ghost that is left where someone
    stood in the first frame, and a patch of changed light.
    """

    def __init__(self, first: np.ndarray, seconds: float, occupied: np.ndarray | None = None) -> None:
        """Where `occupied` says that somebody is in the first picture, it stays foreground until it changes."""
        self._occupied = np.zeros(first.shape[:2], np.uint8) if occupied is None else occupied
        self._model = cv2.createBackgroundSubtractorMOG2(varThreshold=_THRESHOLD, detectShadows=False)
        self._model.setVarInit(_VARIANCE)
        self._model.setVarMin(_VARIANCE)
        self._picture = self._judged = first
        self._start_from(first)
        self._seconds = self._judged_seconds = seconds
        self._ages = np.zeros(first.shape[:2], np.float32)  # how long each pixel has been foreground

    def levelled(self, rgb: np.ndarray) -> np.ndarray:
        """With the background's brightness and colour, whatever the exposure and the lamps have done."""
        ratios = (self._picture[::6, ::6] + np.float32(4)) / (rgb[::6, ::6] + np.float32(4))
        ranked = np.sort(ratios.reshape(-1, 3).T)  # several times as quick as np.median
        gains = (ranked[:, ranked.shape[1] // 2] + ranked[:, (ranked.shape[1] - 1) // 2]) / 2
        return cv2.transform(rgb, np.column_stack([np.diag(gains), 4 * (gains - 1)]))

    def foreground(self, levelled: np.ndarray, seconds: float) -> np.ndarray:
        """1 where the picture shows something that is not background."""
        step_seconds, self._seconds = seconds - self._seconds, seconds
        moving = tidied(self._model.apply(levelled, learningRate=step_seconds / _LEARNING_SECONDS) // 255)
        stale = self._new_light(moving, levelled) | (self._ages > STILL_SECONDS)
        if is_due := seconds - self._judged_seconds >= _JUDGE_EVERY_SECONDS:
            stale |= self._still_ghosts(moving, levelled)
            self._judged, self._judged_seconds = levelled, seconds
        self._occupied = self._occupied & ~moving & ~stale
        moving = (moving & ~stale) | self._occupied
        self._ages = (self._ages + np.float32(step_seconds)) * moving
        if np.count_nonzero(stale) >= _SMALLEST_BLOB:
            renewed = (cv2.dilate(stale.view(np.uint8), _RING) > 0) & (moving == 0)
            self._start_from(np.where(renewed[..., None], levelled, self._picture))
        elif is_due:
            self._picture = self._model.getBackgroundImage()
        return moving

    def _start_from(self, picture: np.ndarray) -> None:
        self._model.apply(picture, learningRate=1)
        self._picture = picture

    def _new_light(self, moving: np.ndarray, now: np.ndarray) -> np.ndarray:
        """Among blobs that have just appeared. What was foreground before stays, as somebody may be standing there."""
        stale = np.zeros(moving.shape, bool)
        if np.count_nonzero(moving) < _SMALLEST_LIGHT:
            return stale
        known = cv2.dilate((self._ages > 0).view(np.uint8), _RING).view(bool)
        for area, blob in _blobs(moving & ~known, _SMALLEST_LIGHT):
            steps = _steps_across_edge(blob, moving[area] == 0, now[area], self._picture[area])
            inner = cv2.erode(blob.view(np.uint8), _RING) > 0
            stale[area] |= blob & (_is_soft(*steps) or has_same_texture(now[area], self._picture[area], inner))
        return stale

    def _still_ghosts(self, moving: np.ndarray, now: np.ndarray) -> np.ndarray:
        """Among the parts that have not changed lately, so that a ghost is told from a walker who touches it."""
        stale = np.zeros(moving.shape, bool)
        is_still = np.max(cv2.split(cv2.absdiff(now, self._judged)), axis=0) < _STILL_LEVELS
        for area, blob in _blobs(cv2.medianBlur(moving & is_still, 3), _SMALLEST_BLOB):
            step_now, step_before = _steps_across_edge(blob, moving[area] == 0, now[area], self._picture[area])
            if len(step_now) > _LEAST_EDGE * np.sqrt(blob.sum()):  # or it is the plain inside of something that moves
                is_ghost = np.abs(step_now).mean() < _GHOST_SHARE * np.abs(step_before).mean()
                stale[area] |= blob & (is_ghost or _is_soft(step_now, step_before))
        return stale


def has_same_texture(one: np.ndarray, other: np.ndarray, where: np.ndarray | None = None) -> bool:
    """As one place has in two lights. Too few pixels to tell count as no."""
    first, second = (
        cv2.Laplacian(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.CV_32F, ksize=5)[where].ravel() for rgb in (one, other)
    )
    return bool(len(first) > 100 and first @ second > _SAME_TEXTURE * np.linalg.norm(first) * np.linalg.norm(second))


def _blobs(flags: np.ndarray, smallest: int) -> Iterator[tuple[tuple[slice, slice], np.ndarray]]:
    """Each with the part of the picture round it."""
    labels, boxes = islands(flags, smallest)
    for number, (left, top, width, height) in boxes.items():
        area = slice(max(top - 4, 0), top + height + 4), slice(max(left - 4, 0), left + width + 4)
        yield area, labels[area] == number


def _steps_across_edge(blob: np.ndarray, around: np.ndarray, *pictures: np.ndarray) -> list[np.ndarray]:
    """For points where the blob meets the background: the mean colour just inside, less that just outside."""
    sides = blob.view(np.uint8), around.view(np.uint8)
    counts = [_sums_nearby(side).ravel() for side in sides]
    edge = np.flatnonzero(np.minimum(*counts) > 0.25 * _NEARBY_PX**2)
    steps = []
    for picture in pictures:
        inside, outside = (
            _sums_nearby(cv2.copyTo(picture, side)).reshape(-1, 3).take(edge, axis=0) / count[edge, None]
            for side, count in zip(sides, counts, strict=True)
        )
        steps.append(inside - outside)
    return steps


def _sums_nearby(values: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(values, cv2.CV_16U, (_NEARBY_PX, _NEARBY_PX), normalize=False)


def _is_soft(step_now: np.ndarray, step_before: np.ndarray) -> bool:
    """Light fades out, where a thing ends."""
    return bool(len(step_now) and np.abs(step_now - step_before).mean() < _SOFT_EDGE_LEVELS)


def tidied(flags: np.ndarray) -> np.ndarray:
    """Without specks and thin edges, and with each blob's holes filled."""
    flags = cv2.morphologyEx(cv2.medianBlur(flags, 3), cv2.MORPH_CLOSE, _RING)
    outlines = cv2.findContours(flags, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = [outline for outline in outlines if cv2.contourArea(outline) >= _SMALLEST_BLOB]
    return cv2.drawContours(np.zeros_like(flags), large, -1, 1, cv2.FILLED)
