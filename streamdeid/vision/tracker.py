"""Link detections over time, and say where each region is in the frames in which it was missed."""

import bisect
import itertools
import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from streamdeid.core.boxes import centre_of, centres, overlap_table, padded, sides_of, sizes
from streamdeid.core.regions import Region, boxes_of

MEMORY_SECONDS = 1.5  # a region that comes back within this time keeps its track, and a face its stranger
_STRAIGHT_SECONDS = 0.4  # how long a lost region is expected to keep its course
_USUAL_FRAMES_PER_SECOND, _FEWEST_FRAMES_PER_SECOND, _MOST_FRAMES_PER_SECOND = 30.0, 1.0, 240.0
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

    @property
    def last_frame(self) -> int:
        return next(reversed(self.seen))

    def velocity_px(self, frames: list[int]) -> tuple[float, float]:
        (x, y), (to_x, to_y) = centre_of(self.seen[frames[0]].box_px), centre_of(self.seen[frames[-1]].box_px)
        steps = frames[-1] - frames[0] or 1
        return (to_x - x) / steps, (to_y - y) / steps

    def expected_centre_px(self, frame: int, straight_frames: float) -> tuple[float, float]:
        recent = list(self.seen)[-self.rules.course_frames :]
        if self.rules.keeps_course:
            x, y = centre_of(self._mean_box_px(recent))
            frames_on = recent[-1] - sum(recent) / len(recent) + min(frame - recent[-1], 3 * straight_frames)
        else:
            (x, y), frames_on = centre_of(self.seen[recent[-1]].box_px), min(frame - recent[-1], straight_frames)
        across, down = self.velocity_px(recent)
        return x + across * frames_on, y + down * frames_on

    def reach_px(self, region: Region) -> tuple[float, float]:
        """The lengths, across and down, against which its movements are measured."""
        width, height = sides_of(region.box_px)
        least = max(width, height) * (0.3 if self.rules.by_axis else 1)
        return max(width, least), max(height, least)

    def smoothed(self, frame: int) -> Region:
        """Neighbours count in pairs, one on each side, so that the box does not lag. A jolt is followed at once."""
        region, steps = self.seen[frame], range(1, self.rules.smoothing_frames + 1)
        pairs = [(frame - step, frame + step) for step in steps if {frame - step, frame + step} <= self.seen.keys()]
        if not pairs:
            return region
        changes = (self._mean_box_px([frame, *itertools.chain(*pairs)]) - region.box_px).tolist()
        limits = zip(changes, self.reach_px(region) * 2, strict=True)
        return replace(region, box_px=region.box_px + [_within(by, _MOST_SMOOTHING * reach) for by, reach in limits])

    def extended(self, frames: list[int], frame: int) -> Region:
        """From the last of `frames` to `frame`. The face may have kept moving or stopped, so the box covers both."""
        nearest, away = self.seen[frames[-1]], frame - frames[-1]
        limits = zip(self.velocity_px(frames), self.reach_px(nearest), strict=True)
        across, down = (_within(speed * away, 1.5 * reach) for speed, reach in limits)
        box_px = nearest.box_px + np.array([min(across, 0), min(down, 0), max(across, 0), max(down, 0)])
        return _inferred(nearest, self._with_doubt(box_px, nearest, abs(away)))

    def between(self, before: int, after: int, frame: int) -> Region:
        first, last = self.seen[before], self.seen[after]
        share = (frame - before) / (after - before)
        box_px = first.box_px + (last.box_px - first.box_px) * share
        box_px = self._with_doubt(box_px, first, min(frame - before, after - frame))
        return _inferred(first if share < 0.5 else last, box_px)

    def _with_doubt(self, box_px: np.ndarray, like: Region, frames_away: int) -> np.ndarray:
        return padded(box_px, *(reach * _DOUBT_PER_FRAME * frames_away for reach in self.reach_px(like)))

    def _mean_box_px(self, frames: list[int]) -> np.ndarray:
        return np.add.reduce([self.seen[at].box_px for at in frames]) / len(frames)


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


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
        tracks = [track for track in tracks if frame - track.last_frame <= (memory_frames if track.confirmed else 3)]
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
        missed = {track.number: self._infer(track, frame) for track in tracks if frame not in track.seen}
        if inferred := {number: region for number, region in missed.items() if region}:
            overlaps = overlap_table(boxes_of(inferred.values()), boxes_of(faces.values())).tolist()
            faces |= {n: inferred[n] for n, row in zip(inferred, overlaps, strict=True) if max(row, default=0) <= 0.6}
        self._forget(frame)
        return faces

    def _keep_time(self, frame: int, time_seconds: float) -> None:
        self._clock.append((frame, time_seconds))
        if steps := [(end - start) / (to - at) for (at, start), (to, end) in itertools.pairwise(self._clock)]:
            # A caller's own frames have no times. They may well come at 60 a second.
            step_seconds = statistics.median(steps) or 1 / 60
            self._frames_per_second = min(max(1 / step_seconds, _FEWEST_FRAMES_PER_SECOND), _MOST_FRAMES_PER_SECOND)

    def _infer(self, track: _Track, frame: int) -> Region | None:
        at = bisect.bisect(seen := list(track.seen), frame)
        before, after = seen[:at][-4:], seen[at : at + 4]
        if before and after and after[0] - before[-1] <= 3 * self._extend_frames + 2:
            return track.between(before[-1], after[0], frame)
        for frames in (before, after[::-1]):
            if frames and abs(frame - frames[-1]) <= self._extend_frames:
                return track.extended(frames, frame)
        return None

    def _match(self, frame: int, tracks: list[_Track], detections: list[Region]) -> dict[int, _Track]:
        latest, boxes_px = [track.seen[track.last_frame] for track in tracks], boxes_of(detections)
        missed = np.array([frame - 1 - track.last_frame for track in tracks])[:, None]
        straight_frames = _STRAIGHT_SECONDS * max(self._frames_per_second, _USUAL_FRAMES_PER_SECOND)
        expected = np.array([track.expected_centre_px(frame, straight_frames) for track in tracks])[:, None]
        reach = np.array([track.reach_px(region) for track, region in zip(tracks, latest, strict=True)])[:, None]
        offsets = (expected - centres(boxes_px)) / reach
        distance = np.hypot(offsets[..., 0], offsets[..., 1])
        growth = np.abs(np.log(sizes(boxes_px) / sizes(boxes_of(latest))[:, None]))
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
        self._tracks = [t for t in self._tracks if frame - t.last_frame <= (keep_frames if t.confirmed else 3)]
        for track in self._tracks:
            frames = list(track.seen)
            for old in frames[: max(0, bisect.bisect(frames, frame) - self._rules.course_frames)]:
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
