"""What is kept of one face, or one other thing, over time: a few numbers for each frame, never the frames."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from enum import IntFlag, auto

import numpy as np

from streamdeid.audit.frames import FramePair
from streamdeid.audit.snapshots import Snapshot
from streamdeid.core.regions import FACES
from streamdeid.vision.recogniser import unit
from streamdeid.vision.sightings import Grade, Sighting

ROW = np.dtype(
    [
        ("frame", float),
        ("seconds", float),
        ("box_px", float, 4),
        ("detail", float),
        ("cosine", float),  # to the original in the same frame
        ("cosine_elsewhere", float),  # to the nearest of all the original's faces
        ("note", float),
    ]
)
_CLEAR_SHARE, _LIKELY_SHARE, _LIKELY_FRAMES = 0.05, 0.5, 5
_SAME_LOOK_COSINE = 0.8


class Note(IntFlag):
    NONE = 0
    TOO_COMPRESSED = auto()  # its detail is gone, but compression may have done that
    ADDED = auto()  # only the output has a face here
    FAINT = auto()  # neither the detector nor the mesh network is sure of a face, but there is a head round it
    CLUTTER = auto()  # the detector is not sure, and there is no head round it

    def on(self, rows: np.ndarray) -> np.ndarray:
        return rows["note"].astype(int) & int(self) > 0


@dataclass
class MeasuredTrack:
    kind: str = FACES
    severity: float = -np.inf  # of its worst frame; 1 is at a threshold
    snapshot: Snapshot | None = None
    _values: "array[float]" = field(default_factory=lambda: array("d"))

    def add_row(self, pair: FramePair, box_px: np.ndarray, detail: float, note: Note, cosine: float = np.nan) -> None:
        self._values.extend([pair.index, pair.time_seconds, *box_px, detail, cosine, np.nan, note])

    @property
    def rows(self) -> np.ndarray:
        return np.frombuffer(self._values, ROW)


@dataclass
class FaceTrack(MeasuredTrack):
    cosine: float = np.nan  # between the mean embeddings, once the track has ended
    original_mean: np.ndarray | None = None  # likewise
    _grades: Counter[Grade] = field(default_factory=Counter)
    _embedding_sums: np.ndarray | None = None
    _looks: list[tuple[np.ndarray, list[int]]] = field(default_factory=list)  # of the output, each with its rows

    def add(
        self, pair: FramePair, sighting: Sighting, detail: float, embeddings: np.ndarray | None, note: Note = Note.NONE
    ) -> float:
        """`embeddings` are the original's and the anonymised one's. Gives their cosine, or NaN without them."""
        cosine = np.nan
        if embeddings is not None:
            cosine = float(embeddings[0] @ embeddings[1])
            self._embedding_sums = embeddings + (0 if self._embedding_sums is None else self._embedding_sums)
        self.add_row(pair, sighting.region.box_px, detail, note, cosine)
        self._grades[sighting.grade] += 1
        return cosine

    def remember(self, embedding: np.ndarray) -> None:
        """The output's face in the newest row. Frames that look alike share one embedding, to save memory."""
        if not self._looks or self._looks[-1][0] @ embedding < _SAME_LOOK_COSINE:
            self._looks.append((embedding.astype(np.float16), []))
        self._looks[-1][1].append(self._grades.total() - 1)

    def end(self) -> None:
        if self._embedding_sums is not None:
            original, anonymised = unit(self._embedding_sums)
            self.cosine, self.original_mean, self._embedding_sums = float(original @ anonymised), original, None

    def compare_with(self, real_faces: np.ndarray) -> None:
        """Once the whole file has been seen, since a face may be pasted in from a later moment."""
        for embedding, rows in self._looks if len(real_faces) else ():
            self.rows["cosine_elsewhere"][rows] = (real_faces @ embedding).max()
        self._looks, self.original_mean = [], None

    @property
    def is_face(self) -> bool:
        """Background is always untouched. Over a long track, one lucky frame must not make a face of it."""
        frames, clear = self._grades.total(), self._grades[Grade.CLEAR]
        likely = clear + self._grades[Grade.LIKELY]
        return clear >= _CLEAR_SHARE * frames or likely >= max(_LIKELY_FRAMES, _LIKELY_SHARE * frames)


@dataclass
class ZoneTrack(MeasuredTrack):
    """The frames in which some of the zones show. Its `detail` is the share that does."""

    kind: str = "zones"


@dataclass
class PersonTrack(MeasuredTrack):
    """The head of someone of whom only the face had to be hidden."""

    sure_frames: int = 0
    hidden_frames: int = 0
    has_face: bool = False  # then the face's own track is judged instead
    is_kept: bool = False
