"""Follow a part's regions past its end, until the next part has found them too.

A part's search starts afresh. It lacks the tracks that live on weak detections, the views that were found to help, and
the knowledge that someone who stands still is not background. So what it finds is looked at, and never assumed.
"""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from streamdeid.core.boxes import overlaps
from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import Region, boxes_of
from streamdeid.core.stage import Stage
from streamdeid.media import Frame
from streamdeid.vision.tracker import MEMORY_SECONDS

SAME_OVERLAP = 0.3  # from here, two parts' boxes are taken for one region
_SHARED_FRAMES = 6  # by which a track is matched with itself in the next part
_PATIENCE_SECONDS = 2 * MEMORY_SECONDS  # a person's track lives on after their face's has ended


@dataclass
class _FollowedRegion:
    region: Region
    seen_seconds: float
    shared_frames: int = 0  # in which both parts detected it


class FindInPart(Stage[Frame, TrackedFrame]):
    """It is given the run-in, the part and all that follows, and sets `has_enough` when it needs no more."""

    def __init__(self, find: Stage[Frame, TrackedFrame], part: range, found_later: Iterator[TrackedFrame]) -> None:
        """`found_later` gives the frames after the part as their own parts find them. It is read only at need."""
        self.name, self.takes_turns = find.name, find.takes_turns
        self._find, self._part, self._found_later = find, part, found_later
        self._followed: dict[tuple[int, str], _FollowedRegion] = {}  # by track and kind
        self.has_enough = threading.Event()

    def prepare(self, record: Frame) -> None:
        self._find.prepare(record)

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        """The part's frames, and then those beyond it with only the regions that are still followed."""
        frames = iter(records)
        for record in self._find(frames):
            index, seconds = record.frame.index, record.frame.time_seconds
            if index < self._part.stop:
                self._followed |= {
                    _key(tracked): _FollowedRegion(tracked.region, seconds) for tracked in record.regions
                }
            elif index < self._part.stop + _SHARED_FRAMES:
                self._follow(record)
            elif self._followed:
                record.regions = self._follow(record)
            else:
                break
            self._followed = {
                (track, kind): one
                for (track, kind), one in self._followed.items()
                if track in record.live_tracks
                and seconds - one.seen_seconds <= _PATIENCE_SECONDS
                and one.shared_frames < _SHARED_FRAMES
            }
            if index >= self._part.start:
                yield record
        self.has_enough.set()
        for _ in frames:  # the decoder may be waiting for room in its queue
            pass

    def _follow(self, record: TrackedFrame) -> list[TrackedRegion]:
        if not self._followed:
            return []
        detected_later = [tracked.region for tracked in next(self._found_later).regions if tracked.region.score]
        # A head that parts from its body gets another track, and is still the same head.
        shown = set(map(_key, record.regions))
        lost = [one.region for key, one in self._followed.items() if key not in shown]
        followed = [one for one in record.regions if _key(one) in self._followed or _is_among(one.region, lost)]
        for tracked in followed:
            region, before = tracked.region, self._followed.get(_key(tracked))
            shared_frames = (before.shared_frames if before else 0) + _is_among(region, detected_later)
            self._followed[_key(tracked)] = _FollowedRegion(region, record.frame.time_seconds, shared_frames)
        return followed


def _key(tracked: TrackedRegion) -> tuple[int, str]:
    return tracked.track, tracked.region.kind


def _is_among(region: Region, others: list[Region]) -> bool:
    boxes_px = boxes_of([other for other in others if other.kind == region.kind])
    return bool(np.any(overlaps(region.box_px, boxes_px) > SAME_OVERLAP))
