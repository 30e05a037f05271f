"""One video's search for people, heads and plates, which their finders share."""

from collections.abc import Sequence

import numpy as np

from streamdeid.vision.batch import Batch
from streamdeid.vision.finder import Finder, Picture, Search
from streamdeid.vision.motion.search import Motion, MotionSearch
from streamdeid.vision.people.choose import people_detector
from streamdeid.vision.people.detector import SCORE, Found
from streamdeid.vision.pyramid import halved
from streamdeid.vision.tracker import Rules

_LEAST_SHARE = 0.6  # of the sure score: what continues a track. Below it, most boxes are clutter
MOVING_BONUS = 1.2  # what a score is multiplied by where all of the box's middle moves. Furniture does not
QUICK_FROM_PX = 1000  # a smaller picture is always searched at full size
_MOVING_SHARES = (0.15, 0.45)  # of a box: from where it counts as moving, and from where fully


class PeopleSearch:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._detector = people_detector(search.tools)
        self._detect, self.is_on_gpu = self._detector.for_video(), bool(self._detector.on_gpu)
        self._least_share = _LEAST_SHARE * search.sure_score(1.0)

    def sure_score(self, kind: str) -> float:
        return self._search.sure_score(people_detector(self._search.tools, kind).sure_scores[kind])

    def search_together(self, pictures: Sequence[Picture], batch: Batch) -> None:
        if not pictures[0].knows(self._found):
            is_quick = self._is_quick(pictures[0])
            found = self._detector.detect_together(batch, self._least_share, halved=is_quick)
            for picture, one in zip(pictures, found, strict=True):
                picture.know(self._found, one.enlarged(2) if is_quick else one)

    def found(self, picture: Picture) -> Found:
        return picture.once(self._found)

    def motion(self, picture: Picture) -> Motion | None:
        return picture.once(self._search.once(MotionSearch).look)

    def rows(self, picture: Picture, kind: str) -> np.ndarray:
        if kind in (rows := self.found(picture).rows):
            return rows[kind]
        return people_detector(self._search.tools, kind).detect(picture.rgb, self._least_share).rows[kind]

    def scores_with_motion(self, picture: Picture, rows: np.ndarray) -> np.ndarray:
        if not (motion := self.motion(picture)):
            return rows[:, SCORE]
        shares = [motion.share_of(box_px) for box_px in rows[:, :4]]
        return rows[:, SCORE] * np.interp(shares, _MOVING_SHARES, (1, MOVING_BONUS))

    def _found(self, picture: Picture) -> Found:
        if self._is_quick(picture):
            return self._detect(halved(picture.rgb), self._least_share).enlarged(2)
        return self._detect(picture.rgb, self._least_share)

    def _is_quick(self, picture: Picture) -> bool:
        return self._search.settings.quick_people_search and max(picture.rgb.shape[:2]) > QUICK_FROM_PX


class PeopleSearchFinder(Finder):
    """A finder of one of the kinds that the search gives."""

    def __init__(self, search: Search, kind: str, rules: Rules) -> None:
        self._people = search.once(PeopleSearch)
        super().__init__(search.tracker(self._people.sure_score(kind), rules))
        self.is_on_gpu = self._people.is_on_gpu

    def prepare_together(self, pictures: Sequence[Picture], batch: Batch) -> None:
        self._people.search_together(pictures, batch)
