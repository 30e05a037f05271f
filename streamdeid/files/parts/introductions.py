"""The same stranger on both sides of a join.

A stranger follows from a seed and from the frames that their track starts on. So for a track that crosses a join,
every part first shows the replacer the same few frames of it, which are then dropped.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import FACES
from streamdeid.core.stage import Stage
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track
from streamdeid.media import Frame

INTRODUCTION_FRAMES = 6  # the optimiser reads a track's first frame and the next five
NO_FRAME = -1  # the number that an introduction's frames get, so that no part takes them for its own
_LARGE_ENOUGH_PX = 80
_KEY_FRAME_BONUS = 1.2  # these cost least to decode


@dataclass
class _Candidate:
    merit: float
    rows: list[Row]
    first_part: int
    last_part: int


class IntroductionChooser:
    """Takes the parts in order, and finds the frames that show each face best."""

    def __init__(self, key_frames: np.ndarray) -> None:
        self._key_frames = key_frames
        self._candidates: dict[int, _Candidate] = {}

    def note(self, tracks: list[Track], part_number: int) -> None:
        for track in tracks:
            if track.faces and track.action not in ("keep", "mask"):
                merit, rows = self._best(track.faces)
                known = self._candidates.setdefault(track.id, _Candidate(merit, rows, part_number, part_number))
                known.last_part = part_number
                if merit > known.merit:
                    known.merit, known.rows = merit, rows

    def introductions(self) -> dict[int, list[Row]]:
        """By track, for those that are in more than one part."""
        return {track: one.rows for track, one in self._candidates.items() if one.first_part < one.last_part}

    def _best(self, rows: list[Row]) -> tuple[float, list[Row]]:
        frames, left, top, right, bottom, _, scores = np.array([row[:7] for row in rows]).T
        merits = scores * np.maximum(right - left, bottom - top).clip(max=_LARGE_ENOUGH_PX)
        ends = np.searchsorted(frames, frames + INTRODUCTION_FRAMES)
        sums = np.r_[0, merits.cumsum()]
        merits = (sums[ends] - sums[:-1]) * np.where(np.isin(frames, self._key_frames), _KEY_FRAME_BONUS, 1)
        best = int(merits.argmax())
        return float(merits[best]), rows[best : ends[best]]


class Introduce(Stage[TrackedFrame, TrackedFrame]):
    """Comes before the replacer's stages. It also gives every track its seed."""

    name = "introduce"

    def __init__(
        self,
        introductions: Mapping[int, Sequence[Row]],
        read: Callable[[range], Iterable[Frame]],
        seed_of: Callable[[int], int],
    ) -> None:
        self._introductions, self._read, self._seed_of = introductions, read, seed_of

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        introduced = frozenset(self._introductions)
        for record in itertools.chain(self._introducing(), records):
            for face in record.faces:
                face.stranger_seed = self._seed_of(face.track)
            yield replace(record, live_tracks=record.live_tracks | introduced)

    def _introducing(self) -> Iterator[TrackedFrame]:
        for track, rows in self._introductions.items():
            by_frame = {row.frame: row for row in rows}
            for frame in self._read(range(rows[0].frame, rows[-1].frame + 1)):
                row, frame.index = by_frame.get(frame.index), NO_FRAME
                yield TrackedFrame(frame, [TrackedRegion(track, row.region(FACES))] if row else [], frozenset())
            # A gap, so that nothing is carried from these frames to the next, nor read ahead from those.
            yield from (TrackedFrame(frame, [], frozenset()) for _ in range(INTRODUCTION_FRAMES))
