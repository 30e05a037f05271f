"""Find the regions in each frame, and link them into tracks."""

from collections.abc import Iterable, Iterator, Sequence

from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage, with_look_ahead
from streamdeid.media import Frame
from streamdeid.targets import Target
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.finder import Picture, Search


class DetectAndTrack(Stage[Frame, TrackedFrame]):
    """An error here stops the job: without boxes, nothing says what to hide."""

    name = "detect"
    takes_turns = True

    def __init__(self, targets: Sequence[Target], search: Search) -> None:
        self._look_ahead_frames = search.settings.look_ahead_frames
        self._finders = [target.finder(search) for target in targets]
        self._cuts = CutFinder()
        self._prepared: dict[Frame, Picture] = {}

    def prepare(self, record: Frame) -> None:
        self._prepared[record] = picture = _picture_of(record)
        for finder in self._finders:
            finder.prepare(picture)

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        for frame, later in with_look_ahead(map(self._look, records), self._look_ahead_frames):
            is_still = frame.index == 0 and not later
            found = (finder.regions_at(frame.index, is_still=is_still) for finder in self._finders)
            regions = [TrackedRegion(*pair) for by_track in found for pair in by_track.items()]
            live = frozenset().union(*(finder.tracker.live_tracks for finder in self._finders))
            yield TrackedFrame(frame, regions, live)

    def _look(self, frame: Frame) -> Frame:
        picture = self._prepared.pop(frame, None) or _picture_of(frame)
        picture.is_cut = self._cuts.is_cut(picture.rgb)
        for finder in self._finders:
            finder.look(picture)
        return frame


def _picture_of(frame: Frame) -> Picture:
    return Picture(frame.rgb(), frame.index, frame.time_seconds)
