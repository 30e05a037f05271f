"""Follow one kind of region through one video."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from streamdeid.core.regions import Region
from streamdeid.settings import Settings
from streamdeid.vision.batch import Batch
from streamdeid.vision.shake import Shake, moved
from streamdeid.vision.toolbox import Toolbox
from streamdeid.vision.tracker import Rules, Tracker

Result = TypeVar("Result")


@dataclass(eq=False)
class Picture:
    """One frame, as the finders see it."""

    rgb: np.ndarray
    index: int = 0
    time_seconds: float = 0.0
    is_cut: bool = False
    shift: np.ndarray = field(default_factory=lambda: np.zeros(2))  # see Shifts
    _results: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def once(self, work: Callable[["Picture"], Result]) -> Result:
        """Finders that ask for the same work share its result."""
        if work not in self._results:
            self._results[work] = work(self)
        return self._results[work]

    def know(self, work: Callable[["Picture"], Result], result: Result) -> None:
        """For work that was done in a batch."""
        self._results[work] = result

    def knows(self, work: Callable[["Picture"], Any]) -> bool:
        return work in self._results


class Search:
    """What the finders of one video share."""

    def __init__(
        self, tools: Toolbox, settings: Settings, warn: Callable[[str], None] = lambda _: None, *, is_live: bool = False
    ) -> None:
        self.tools, self.settings, self.warn = tools, settings, warn
        # A camera cannot wait for a batch to fill, and nor can whoever limits the look-ahead.
        self.most_frames_at_once = 1 if is_live else 1 + settings.look_ahead_frames
        self.track_numbers = itertools.count()
        self._parts: dict[Callable[..., Any], Any] = {}

    def once(self, make: Callable[["Search"], Result]) -> Result:
        if make not in self._parts:
            self._parts[make] = make(self)
        return self._parts[make]

    def sure_score(self, detectors_own: float) -> float:
        """The score that starts a track, at the user's sensitivity."""
        return detectors_own * (1.5 - self.settings.sensitivity)

    def tracker(self, sure_score: float, rules: Rules | None = None) -> Tracker:
        return Tracker(
            sure_score=sure_score, extend_frames=self.settings.extend_frames, numbers=self.track_numbers, rules=rules
        )


class Finder(ABC):
    """It is shown each frame, and asked about it up to `look_ahead_frames` later."""

    is_on_gpu = False  # it then gets `prepare_together` in place of `prepare`

    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self._shake = tracker, Shake()
        self._offsets_px: dict[int, np.ndarray] = {}  # by frame

    @property
    def live_tracks(self) -> frozenset[int]:
        return self.tracker.live_tracks

    def prepare(self, picture: Picture) -> None:  # noqa: B027 (optional)
        """Work that needs no tracker, which another thread may do ahead, frame by frame, through `picture.once`."""

    def prepare_together(self, pictures: Sequence[Picture], batch: Batch) -> None:  # noqa: B027 (optional)
        """Search the next frames at once, and keep the results through `picture.know`."""

    @abstractmethod
    def detect(self, picture: Picture) -> list[Region]:
        """Those under the tracker's sure score continue tracks, and start them only if they last."""

    def look(self, picture: Picture) -> None:
        """Regions are tracked where a steady camera would show them. Otherwise each jolt would start new tracks."""
        regions = self.detect(picture)
        sure = [region for region in regions if region.score >= self.tracker.sure_score]
        self._offsets_px[picture.index] = offset_px = self._shake.offset_px(
            picture.shift, picture.rgb.shape[1::-1], sure
        )
        steadied = [moved(region, -offset_px) for region in regions]
        self.tracker.update(picture.index, steadied, cut=picture.is_cut, time_seconds=picture.time_seconds)

    def regions_at(self, index: int, *, is_still: bool) -> dict[int, Region]:
        """By track. `is_still` says that there is no other frame to go by."""
        if is_still:
            self.tracker.confirm_for_still()
        offset_px = self._offsets_px.pop(index)
        return {track: moved(region, offset_px) for track, region in self.tracker.regions_at(index).items()}

    def covers(self, regions: dict[int, Region]) -> dict[int, Region]:
        """From what `regions_at` has just given, to what is hidden. It is called only if the kind is to be hidden."""
        return regions
