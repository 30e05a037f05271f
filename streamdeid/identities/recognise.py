"""A stage that shows each track's faces to the recogniser."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage
from streamdeid.vision.recogniser import RECOGNISABLE_PX, Recogniser
from streamdeid.vision.sightings import FaceSpotter

_SAMPLE_EVERY_FRAMES = 5


class Recognise(Stage[TrackedFrame, TrackedFrame]):
    """With people to keep it looks at every frame, since a track can slide to someone else in any one."""

    name = "recognise"

    def __init__(self, finder: FaceSpotter, recogniser: Recogniser, consenting: np.ndarray | None) -> None:
        self._finder, self._recogniser, self._consenting = finder, recogniser, consenting
        self._last_frames: dict[int, int] = {}
        self.cosines: dict[int, dict[int, float]] = defaultdict(dict)  # by track and frame: to the nearest photo
        self.embedding_sums: dict[int, np.ndarray] = {}

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            if due := [face for face in record.faces if self._is_due(face, record.frame.index)]:
                rgb = record.frame.rgb()
                for face in due:
                    self._look(rgb, face, record.frame.index)
            yield record

    def _is_due(self, face: TrackedRegion, frame: int) -> bool:
        # An inferred box is a guess that is made wide, and may hold anyone.
        if face.region.score == 0 or face.region.size_px < RECOGNISABLE_PX:
            return False
        waited = frame - self._last_frames.get(face.track, -_SAMPLE_EVERY_FRAMES)
        return self._consenting is not None or waited >= _SAMPLE_EVERY_FRAMES

    def _look(self, rgb: np.ndarray, face: TrackedRegion, frame: int) -> None:
        if sighting := self._finder.align(rgb, face.region):
            embedding = self._recogniser.embed(rgb, sighting.to_picture)
            self._last_frames[face.track] = frame
            self.embedding_sums[face.track] = embedding + self.embedding_sums.get(face.track, 0)
            if self._consenting is not None:
                self.cosines[face.track][frame] = float((self._consenting @ embedding).max())
