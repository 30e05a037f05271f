"""What is kept of one face over time: a few numbers for each frame, never the frames."""

from array import array
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from streamdeid.audit.frames import FramePair
from streamdeid.audit.snapshots import Snapshot
from streamdeid.vision.recogniser import unit
from streamdeid.vision.sightings import Grade, Sighting

ROW = np.dtype([("frame", float), ("seconds", float), ("box_px", float, 4), ("detail", float), ("cosine", float)])
_CLEAR_SHARE, _LIKELY_SHARE, _LIKELY_FRAMES = 0.05, 0.5, 5


@dataclass
class Track:
    cosine: float = np.nan  # between the mean embeddings, once the track has ended
    severity: float = -np.inf  # of its worst frame; 1 is at a threshold
    snapshot: Snapshot | None = None
    _values: "array[float]" = field(default_factory=lambda: array("d"))
    _grades: Counter[Grade] = field(default_factory=Counter)
    _embedding_sums: np.ndarray | None = None

    def add(self, pair: FramePair, sighting: Sighting, detail: float, embeddings: np.ndarray | None) -> float:
        """`embeddings` are the original's and the anonymised one's. Gives their cosine, or NaN without them."""
        cosine = np.nan
        if embeddings is not None:
            cosine = float(embeddings[0] @ embeddings[1])
            self._embedding_sums = embeddings + (0 if self._embedding_sums is None else self._embedding_sums)
        self._values.extend([pair.index, pair.time_seconds, *sighting.region.box_px, detail, cosine])
        self._grades[sighting.grade] += 1
        return cosine

    def end(self) -> None:
        if self._embedding_sums is not None:
            original, anonymised = unit(self._embedding_sums)
            self.cosine, self._embedding_sums = float(original @ anonymised), None

    @property
    def rows(self) -> np.ndarray:
        return np.frombuffer(self._values, ROW)

    @property
    def is_face(self) -> bool:
        """Background is always untouched. Over a long track, one lucky frame must not make a face of it."""
        frames, clear = self._grades.total(), self._grades[Grade.CLEAR]
        likely = clear + self._grades[Grade.LIKELY]
        return clear >= _CLEAR_SHARE * frames or likely >= max(_LIKELY_FRAMES, _LIKELY_SHARE * frames)
