"""Find the regions in one part of a video, and follow them on until the next part is sure to have them too."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator

from streamdeid.core.records import TrackedFrame
from streamdeid.media import Frame
from streamdeid.pipeline.find import DetectAndTrack, Found
from streamdeid.vision.finder import Search
from streamdeid.vision.tracker import Tracker

_SHARED_FRAMES = 6  # by which a track is matched with itself in the next part


class FindInPart(DetectAndTrack):
    """It is given the run-in, the part and all that follows, and sets `has_enough` when it needs no more.

    A confirmed track lives on weak detections, which would start none in the next part. So a second tracker begins
    where the next part's run-in does, and each track is followed until that one has confirmed it, or until it ends.
    """

    def __init__(self, search: Search, part: range, next_run_in_frame: int) -> None:
        super().__init__(search)
        self._part, self._next_run_in_frame = part, next_run_in_frame
        self.has_enough = threading.Event()
        self._fresh = {
            kind: Tracker(sure_score=finder.tracker.sure_score, extend_frames=search.settings.extend_frames)
            for kind, finder in self._finders.items()
        }
        self._open: set[int] = set()  # by their own tracker's number: the part's tracks that are still followed
        self._confirmed_afresh: set[int] = set()
        self._sightings_beyond: Counter[int] = Counter()

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        """The part's frames, and then those beyond it with only the tracks that are still followed."""
        frames = iter(records)
        for frame, found in self._found(frames):
            numbers = self._persons.numbers(found)
            record = self._tracked(frame, found, numbers)
            if frame.index >= self._part.stop + _SHARED_FRAMES:
                if not self._open:
                    break
                followed = {numbers.get(own, own) for own in self._open}
                record.regions = [tracked for tracked in record.regions if tracked.track in followed]
            self._follow(frame, found)
            if frame.index >= self._part.start:
                yield record
        self.has_enough.set()
        for _ in frames:  # the decoder may be waiting for room in its queue
            pass

    def _follow(self, frame: Frame, found: Found) -> None:
        for kind, regions in found.items():
            detected = {own: region for own, region in regions.items() if region.score}
            if frame.index >= self._next_run_in_frame:
                self._fresh[kind].update(frame.index, list(detected.values()), time_seconds=frame.time_seconds)
                confirmed = set(map(id, self._fresh[kind].regions_at(frame.index).values()))
                self._confirmed_afresh.update(own for own, region in detected.items() if id(region) in confirmed)
            if frame.index < self._part.stop:
                self._open.update(regions)
            else:
                self._sightings_beyond.update(detected.keys() & self._confirmed_afresh & self._open)
        live = frozenset().union(*(finder.live_tracks for finder in self._finders.values()))
        self._open = {own for own in self._open & live if self._sightings_beyond[own] < _SHARED_FRAMES}
