"""Link detections over time, and say where each face is in the frames in which it was missed."""

import itertools
import statistics
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from streamdeid.detection.detector import Detection, overlaps

# A face that comes back within this time keeps its track, and so its stranger. Faster video gets more frames.
MEMORY_FRAMES, _USUAL_FRAMES_PER_SECOND, _FASTEST_PACE = 45, 30, 8
# As shares of the sure score: what continues a track, and what confirms one if it lasts.
WEAK_SHARE, LIKELY_SHARE = 0.45, 0.7
_NO_MATCH = 1e3


def counts_in_a_still(face: Detection, sure_score: float) -> bool:
    """A video gives a face many chances to be sure, and a still picture one."""
    return max(face.score, face.lenient_score) >= sure_score * LIKELY_SHARE


@dataclass
class _Track:
    number: int
    scene: int
    seen: dict[int, Detection] = field(default_factory=dict)  # by frame, in order
    evidence: float = 0.0
    confirmed: bool = False

    def velocity_px(self, frames: list[int]) -> np.ndarray:
        first, last = frames[0], frames[-1]
        return (
            (self.seen[last].centre_px - self.seen[first].centre_px) / max(1, abs(last - first)) * np.sign(last - first)
        )

    def expected_centre_px(self, frame: int, pace: float) -> np.ndarray:
        recent = list(self.seen)[-4:]
        return self.seen[recent[-1]].centre_px + self.velocity_px(recent) * min(frame - recent[-1], 12 * pace)

    def extended(self, frames: list[int], frame: int) -> Detection:
        """From the last of `frames` to `frame`. The face may have kept moving or stopped, so the box covers both."""
        nearest = self.seen[frames[-1]]
        away = frame - frames[-1]
        travel = (self.velocity_px(frames) * away).clip(-1.5 * nearest.size_px, 1.5 * nearest.size_px)
        box = nearest.box_px + np.r_[travel.clip(max=0), travel.clip(min=0)]
        return Detection(box + np.array([-1, -1, 1, 1]) * nearest.size_px * 0.015 * abs(away), nearest.roll, 0.0)

    def between(self, before: int, after: int, frame: int) -> Detection:
        first, last = self.seen[before], self.seen[after]
        share = (frame - before) / (after - before)
        margin = np.array([-1, -1, 1, 1]) * first.size_px * 0.015 * min(frame - before, after - frame)
        box = first.box_px + (last.box_px - first.box_px) * share + margin
        return Detection(box, (first if share < 0.5 else last).roll, 0.0)


class Tracker:
    """Call `update` for every frame, and `faces_at` for every frame too: the later, the more it knows.

    Weak detections start tracks as well, but a track is only covered once it is confirmed. It is then covered from
    its first detection that is still within the look-ahead.
    """

    def __init__(self, *, sure_score: float, extend_frames: int) -> None:
        self._sure_score, self._extend_frames = sure_score, extend_frames
        self._tracks: list[_Track] = []
        self._numbers = itertools.count()
        self._scene = 0
        self._scenes: dict[int, int] = {}
        self._clock: deque[tuple[int, float]] = deque(maxlen=16)  # frame, seconds
        self._pace = 1.0  # the frame rate over the usual one, if it is faster

    @property
    def live_tracks(self) -> frozenset[int]:
        return frozenset(track.number for track in self._tracks)

    def update(
        self, frame: int, detections: list[Detection], *, cut: bool = False, time_seconds: float | None = None
    ) -> None:
        if time_seconds is not None:
            self._keep_time(frame, time_seconds)
        self._scene += cut
        self._scenes[frame] = self._scene
        tracks = [track for track in self._tracks if track.scene == self._scene]
        memory_frames = MEMORY_FRAMES * self._pace
        tracks = [track for track in tracks if frame - max(track.seen) <= (memory_frames if track.confirmed else 3)]
        owners = self._match(frame, tracks, detections) if tracks and detections else {}
        for index, detection in enumerate(detections):
            if (track := owners.get(index)) is None:
                self._tracks.append(track := _Track(next(self._numbers), self._scene))
            track.seen[frame] = detection
            # One sure detection confirms a track, and so does a run of nearly sure ones.
            track.evidence = max(0.0, track.evidence + detection.score / self._sure_score - LIKELY_SHARE)
            track.confirmed |= detection.score >= self._sure_score or track.evidence > 0.4

    def confirm_for_still(self) -> None:
        for track in self._tracks:
            track.confirmed |= any(counts_in_a_still(face, self._sure_score) for face in track.seen.values())

    def faces_at(self, frame: int) -> dict[int, Detection]:
        """By track. A box that was inferred, not detected, has a score of zero."""
        scene = self._scenes.pop(frame)
        tracks = [track for track in self._tracks if track.confirmed and track.scene == scene]
        faces = {track.number: track.seen[frame] for track in tracks if frame in track.seen}
        detected = np.reshape([face.box_px for face in faces.values()], (-1, 4))
        for track in tracks:
            inferred = None if frame in track.seen else self._infer(track, frame)
            if inferred and not (overlaps(inferred.box_px, detected) > 0.6).any():
                faces[track.number] = inferred
        self._forget(frame)
        return faces

    def _keep_time(self, frame: int, time_seconds: float) -> None:
        self._clock.append((frame, time_seconds))
        if steps := [(end - start) / (to - at) for (at, start), (to, end) in itertools.pairwise(self._clock)]:
            # A caller's own frames have no times. They may well come at 60 a second.
            step_seconds = statistics.median(steps) or 1 / 60
            self._pace = min(max(1 / (step_seconds * _USUAL_FRAMES_PER_SECOND), 1), _FASTEST_PACE)

    def _infer(self, track: _Track, frame: int) -> Detection | None:
        before = [seen for seen in track.seen if seen < frame][-4:]
        after = [seen for seen in track.seen if seen > frame][:4]
        if before and after and after[0] - before[-1] <= 3 * self._extend_frames + 2:
            return track.between(before[-1], after[0], frame)
        for frames in (before, after[::-1]):
            if frames and abs(frame - frames[-1]) <= self._extend_frames:
                return track.extended(frames, frame)
        return None

    def _match(self, frame: int, tracks: list[_Track], detections: list[Detection]) -> dict[int, _Track]:
        last = [max(track.seen) for track in tracks]
        missed = (frame - 1 - np.array(last))[:, None]
        size = np.array([track.seen[at].size_px for track, at in zip(tracks, last, strict=True)])[:, None]
        expected = np.array([track.expected_centre_px(frame, self._pace) for track in tracks])[:, None]
        distance = np.linalg.norm(expected - [face.centre_px for face in detections], axis=2) / size
        growth = np.abs(np.log([face.size_px for face in detections] / size))
        doubt = np.array([0.0 if track.confirmed else 0.5 for track in tracks])[:, None]
        cost = distance + growth + doubt + np.minimum(0.05 * missed, 0.4) - [face.score for face in detections]
        cost[(distance > np.minimum(0.9 + 0.1 * missed, 1.5)) | (growth > 0.6)] = _NO_MATCH
        return {column: tracks[row] for row, column in _cheapest_pairs(cost)}

    def _forget(self, frame: int) -> None:
        keep_frames = max(MEMORY_FRAMES * self._pace, self._extend_frames)
        self._tracks = [t for t in self._tracks if frame - max(t.seen) <= (keep_frames if t.confirmed else 3)]
        for track in self._tracks:
            for old in [seen for seen in track.seen if seen <= frame][:-4]:
                del track.seen[old]


def _cheapest_pairs(cost: np.ndarray) -> list[tuple[int, int]]:
    """Rows and columns, each used at most once."""
    possible = cost < _NO_MATCH
    rows, columns = np.flatnonzero(possible.any(axis=1)), np.flatnonzero(possible.any(axis=0))
    # Where each row, or each column, can have its own cheapest partner, there is nothing to solve.
    if len(set(partners := cost[rows].argmin(axis=1))) == len(rows):
        columns = partners
    elif len(set(partners := cost[:, columns].argmin(axis=0))) == len(columns):
        rows = partners
    else:
        from scipy.optimize import linear_sum_assignment  # slow to import, and needed only once faces come close

        # Capped, so that one good match is never traded for two poor ones.
        rows, columns = linear_sum_assignment(cost.clip(max=2.0))
    return [pair for pair in zip(rows.tolist(), columns.tolist(), strict=True) if possible[pair]]
