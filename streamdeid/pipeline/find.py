"""Find the regions in each frame, and link them into tracks."""

import itertools
from collections.abc import Iterable, Iterator

from streamdeid.core.choices import TARGETS
from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import FACES, Region
from streamdeid.core.stage import Stage, with_look_ahead
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.pipeline.persons import Persons
from streamdeid.settings import Settings
from streamdeid.vision.batch import Batch, batch_size
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.finder import Picture, Search
from streamdeid.vision.shake import Shifts
from streamdeid.vision.toolbox import Toolbox

Found = dict[str, dict[int, Region]]  # by kind, and by the number that the kind's own tracker gave


class DetectAndTrack(Stage[Frame, TrackedFrame]):
    """An error here stops the job: without boxes, nothing says what to hide."""

    name = "detect"
    takes_turns = True

    def __init__(self, search: Search) -> None:
        self._look_ahead_frames, self._hidden = search.settings.look_ahead_frames, hidden_kinds(search.settings)
        self._finders = {kind: TARGETS[kind].finder(search) for kind in followed_kinds(search.settings)}
        self._on_gpu = [finder for finder in self._finders.values() if finder.is_on_gpu]
        self._most_frames_at_once = search.most_frames_at_once if self._on_gpu else 1
        self._persons = Persons(search.track_numbers)
        self._cuts, self._shifts = CutFinder(), Shifts()
        self._prepared: dict[Frame, Picture] = {}

    def prepare(self, record: Frame) -> None:
        self._prepared[record] = picture = self._picture_of(record)
        for finder in self._finders.values():
            if not finder.is_on_gpu:
                finder.prepare(picture)

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        return (self._tracked(frame, found, self._persons.numbers(found)) for frame, found in self._found(records))

    def _found(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Found]]:
        for frame, later in with_look_ahead(self._looked_at(frames), self._look_ahead_frames):
            is_still = frame.index == 0 and not later
            yield frame, {kind: one.regions_at(frame.index, is_still=is_still) for kind, one in self._finders.items()}

    def _tracked(self, frame: Frame, found: Found, numbers: dict[int, int]) -> TrackedFrame:
        regions = [
            TrackedRegion(numbers.get(own, own), region)
            for kind in self._hidden
            for own, region in self._finders[kind].covers(found[kind]).items()
        ]
        live = frozenset().union(*(finder.live_tracks for finder in self._finders.values()))
        return TrackedFrame(frame, regions, self._persons.forget_all_but(live))

    def _looked_at(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for _, alike in itertools.groupby(frames, lambda frame: (frame.width, frame.height)):
            for first in alike:
                size = batch_size(first, self._most_frames_at_once)
                group = [first, *itertools.islice(alike, size - 1)]  # noqa: B031 (it takes the next few)
                pictures = self._pictures_of(group, size)
                for frame in group:
                    self._look(pictures.pop(0))
                    yield frame

    def _look(self, picture: Picture) -> None:
        for finder in self._finders.values():
            finder.look(picture)

    def _pictures_of(self, frames: list[Frame], size: int) -> list[Picture]:
        prepared = self._prepared
        pictures = [prepared.pop(frame) if frame in prepared else self._picture_of(frame) for frame in frames]
        batch = Batch(frames, [picture.rgb for picture in pictures], size)
        for finder in self._on_gpu:
            finder.prepare_together(pictures, batch)
        return pictures

    def _picture_of(self, frame: Frame) -> Picture:
        is_cut = self._cuts.is_cut(rgb := frame.rgb())
        return Picture(rgb, frame.index, frame.time_seconds, is_cut, self._shifts.of(rgb, is_cut))


def load_detectors(tools: Toolbox) -> None:
    faults = []
    for kind in followed_kinds(tools.settings):
        try:
            TARGETS[kind].load(tools)
        except StreamdeidError as error:
            if not tools.settings.permissive_only:
                raise
            faults.append(str(error))  # so that every kind without a model is named at once
    if faults:
        raise StreamdeidError(". ".join(dict.fromkeys(faults)))


def hidden_kinds(settings: Settings) -> list[str]:
    return list(
        dict.fromkeys([FACES, *(kind for asked in settings.hide for kind in (asked, *TARGETS[asked].includes))])
    )


def followed_kinds(settings: Settings) -> list[str]:
    return list(dict.fromkeys(kind for hidden in hidden_kinds(settings) for kind in (hidden, *TARGETS[hidden].needs)))
