"""Link detections over time, and say where each region is in the frames in which it was missed."""

import itertools
import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from streamdeid.core.boxes import OUTWARD, centres, overlaps
from streamdeid.core.regions import Region

MEMORY_SECONDS = 1.5  # a region that comes back within this time keeps its track, and a face its stranger
_STRAIGHT_SECONDS = 0.4  # how long a lost region is expected to keep its course
_USUAL_FRAMES_PER_SECOND, _FRAMES_PER_SECOND_RANGE = 30.0, (1.0, 240.0)
# As shares of the sure score: what continues a track, and what confirms one if it lasts.
WEAK_SHARE, LIKELY_SHARE = 0.45, 0.7
_DOUBT_PER_FRAME = 0.015  # an inferred box grows by this share of its size for each frame away from a detection
_MOST_SMOOTHING = 0.12  # as a share of the box, and well within a mask's margin
_NEW_COLOURS_SHARE, _COLOUR_COST = 0.15, 6.0  # the second is for the whole way from black to white
_NO_MATCH = 1e3


def score_in_a_run(region: Region) -> float:
    """What a detector took off for size is taken off again: a hand or a print is nearly a face in frame after frame."""
    return region.score**2 / region.lenient_score if region.lenient_score > region.score else region.score


def counts_in_a_still(face: Region, sure_score: float) -> bool:
    """A video gives a face many chances to be sure, and a still picture one."""
    return max(face.score, face.lenient_score) >= sure_score * LIKELY_SHARE


@dataclass(frozen=True)
class Rules:
    """How one kind of region moves."""

    by_axis: bool = False  # distances count in widths across and heights down, since the box is far from square
    keeps_course: bool = False  # as a walker does, behind others too. One stray box then does not turn its track
    course_frames: int = 4  # how many detections give its speed
    smoothing_frames: int = 0  # a box is the mean of so many on each side, so that its mask sits still


def _inferred(like: Region, box_px: np.ndarray) -> Region:
    return Region(box_px, like.roll, 0.0, kind=like.kind)


@dataclass
class _Track:
    number: int
    scene: int
    rules: Rules
    seen: dict[int, Region] = field(default_factory=dict)  # by frame, in order
    evidence: float = 0.0
    confirmed: bool = False
    colours: np.ndarray | None = None  # a running mean

    def add(self, frame: int, region: Region) -> None:
        self.seen[frame] = region
        if region.colours is not None:
            before = region.colours if self.colours is None else self.colours
            self.colours = before + _NEW_COLOURS_SHARE * (region.colours - before)

    def velocity_px(self, frames: list[int]) -> np.ndarray:
        first, last = frames[0], frames[-1]
        return (
            (self.seen[last].centre_px - self.seen[first].centre_px) / max(1, abs(last - first)) * np.sign(last - first)
        )

    def expected_centre_px(self, frame: int, straight_frames: float) -> np.ndarray:
        recent = list(self.seen)[-self.rules.course_frames :]
        if not self.rules.keeps_course:
            return self.seen[recent[-1]].centre_px + self.velocity_px(recent) * min(frame - recent[-1], straight_frames)
        mean_px = centres(np.array([self.seen[at].box_px for at in recent]).sum(axis=0) / len(recent))
        frames_on = recent[-1] - sum(recent) / len(recent) + min(frame - recent[-1], 3 * straight_frames)
        return mean_px + self.velocity_px(recent) * frames_on

    def reach_px(self, region: Region) -> np.ndarray:
        """The lengths, across and down, against which its movements are measured."""
        sides = region.box_px[2:] - region.box_px[:2]
        return sides.clip(min=0.3 * region.size_px) if self.rules.by_axis else np.full(2, region.size_px)

    def smoothed(self, frame: int) -> Region:
        """Neighbours count in pairs, one on each side, so that the box does not lag. A jolt is followed at once."""
        region, steps = self.seen[frame], range(1, self.rules.smoothing_frames + 1)
        pairs = [(frame - step, frame + step) for step in steps if {frame - step, frame + step} <= self.seen.keys()]
        if not pairs:
            return region
        mean = np.mean([self.seen[at].box_px for at in (frame, *itertools.chain(*pairs))], axis=0)
        most_px = _MOST_SMOOTHING * np.tile(self.reach_px(region), 2)
        return replace(region, box_px=region.box_px + (mean - region.box_px).clip(-most_px, most_px))

    def extended(self, frames: list[int], frame: int) -> Region:
        """From the last of `frames` to `frame`. The face may have kept moving or stopped, so the box covers both."""
        nearest = self.seen[frames[-1]]
        away, reach_px = frame - frames[-1], self.reach_px(nearest)
        travel = (self.velocity_px(frames) * away).clip(-1.5 * reach_px, 1.5 * reach_px)
        box = nearest.box_px + np.r_[travel.clip(max=0), travel.clip(min=0)]
        return _inferred(nearest, box + OUTWARD * np.tile(reach_px, 2) * _DOUBT_PER_FRAME * abs(away))

    def between(self, before: int, after: int, frame: int) -> Region:
        first, last = self.seen[before], self.seen[after]
        share = (frame - before) / (after - before)
        margin = OUTWARD * np.tile(self.reach_px(first), 2) * _DOUBT_PER_FRAME * min(frame - before, after - frame)
        box = first.box_px + (last.box_px - first.box_px) * share + margin
        return _inferred(first if share < 0.5 else last, box)


class Tracker:
    """Call `update` for every frame, and `regions_at` for every frame too: the later, the more it knows.

    Weak detections start tracks as well, but a track is only covered once it is confirmed. It is then covered from
    its first detection that is still within the look-ahead.
    """

    def __init__(
        self, *, sure_score: float, extend_frames: int, numbers: Iterator[int] | None = None, rules: Rules | None = None
    ) -> None:
        """Trackers that share their `numbers` never give two tracks the same one."""
        self.sure_score, self._extend_frames = sure_score, extend_frames
        self._rules = rules or Rules()
        self._tracks: list[_Track] = []
        self._numbers = numbers or itertools.count()
        self._scene = 0
        self._scenes: dict[int, int] = {}
        self._clock: deque[tuple[int, float]] = deque(maxlen=16)  # frame, seconds
        self._frames_per_second = _USUAL_FRAMES_PER_SECOND

    @property
    def live_tracks(self) -> frozenset[int]:
        return frozenset(track.number for track in self._tracks)

    @property
    def _memory_frames(self) -> int:
        """Never shorter than a gap that is bridged: on a slow camera a face would be left bare in it."""
        return max(round(MEMORY_SECONDS * self._frames_per_second), self._extend_frames + 1)

    def update(
        self, frame: int, detections: list[Region], *, cut: bool = False, time_seconds: float | None = None
    ) -> None:
        if time_seconds is not None:
            self._keep_time(frame, time_seconds)
        self._scene += cut
        self._scenes[frame] = self._scene
        tracks = [track for track in self._tracks if track.scene == self._scene]
        memory_frames = self._memory_frames
        tracks = [track for track in tracks if frame - max(track.seen) <= (memory_frames if track.confirmed else 3)]
        owners = self._match(frame, tracks, detections) if tracks and detections else {}
        for index, detection in enumerate(detections):
            if (track := owners.get(index)) is None:
                self._tracks.append(track := _Track(next(self._numbers), self._scene, self._rules))
            track.add(frame, detection)
            # One sure detection confirms a track, and so does a run of nearly sure ones.
            track.evidence = max(0.0, track.evidence + score_in_a_run(detection) / self.sure_score - LIKELY_SHARE)
            track.confirmed |= detection.score >= self.sure_score or track.evidence > 0.4

    def confirm_for_still(self) -> None:
        for track in self._tracks:
            track.confirmed |= any(counts_in_a_still(face, self.sure_score) for face in track.seen.values())

    def regions_at(self, frame: int) -> dict[int, Region]:
        """By track. A box that was inferred, not detected, has a score of zero."""
        scene = self._scenes.pop(frame)
        tracks = [track for track in self._tracks if track.confirmed and track.scene == scene]
        faces = {track.number: track.smoothed(frame) for track in tracks if frame in track.seen}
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
            self._frames_per_second = float(np.clip(1 / step_seconds, *_FRAMES_PER_SECOND_RANGE))

    def _infer(self, track: _Track, frame: int) -> Region | None:
        before = [seen for seen in track.seen if seen < frame][-4:]
        after = [seen for seen in track.seen if seen > frame][:4]
        if before and after and after[0] - before[-1] <= 3 * self._extend_frames + 2:
            return track.between(before[-1], after[0], frame)
        for frames in (before, after[::-1]):
            if frames and abs(frame - frames[-1]) <= self._extend_frames:
                return track.extended(frames, frame)
        return None

    def _match(self, frame: int, tracks: list[_Track], detections: list[Region]) -> dict[int, _Track]:
        last = [max(track.seen) for track in tracks]
        missed = (frame - 1 - np.array(last))[:, None]
        size = np.array([track.seen[at].size_px for track, at in zip(tracks, last, strict=True)])[:, None]
        straight_frames = _STRAIGHT_SECONDS * max(self._frames_per_second, _USUAL_FRAMES_PER_SECOND)
        expected = np.array([track.expected_centre_px(frame, straight_frames) for track in tracks])[:, None]
        reach = np.array([track.reach_px(track.seen[at]) for track, at in zip(tracks, last, strict=True)])[:, None]
        distance = np.linalg.norm((expected - [face.centre_px for face in detections]) / reach, axis=2)
        growth = np.abs(np.log([face.size_px for face in detections] / size))
        doubt = np.array([0.0 if track.confirmed else 0.5 for track in tracks])[:, None]
        cost = distance + growth + doubt + np.minimum(0.05 * missed, 0.4) - [face.score for face in detections]
        if detections[0].colours is not None:
            colours = np.array([track.colours for track in tracks])[:, None] - np.array(
                [one.colours for one in detections]
            )
            cost += _COLOUR_COST * np.abs(colours).mean(axis=2)
        cost[(distance > np.minimum(0.9 + 0.1 * missed, 1.5)) | (growth > 0.6)] = _NO_MATCH
        return {column: tracks[row] for row, column in cheapest_pairs(cost)}

    def _forget(self, frame: int) -> None:
        keep_frames = max(self._memory_frames, self._extend_frames)
        self._tracks = [t for t in self._tracks if frame - max(t.seen) <= (keep_frames if t.confirmed else 3)]
        for track in self._tracks:
            for old in [seen for seen in track.seen if seen <= frame][: -self._rules.course_frames]:
                del track.seen[old]


def cheapest_pairs(cost: np.ndarray) -> list[tuple[int, int]]:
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
