"""A stage that shows each track's faces to the recogniser."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage
from streamdeid.identities.keep import frames_to_keep
from streamdeid.identities.stretches import Stretches
from streamdeid.times import end_of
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
        self.nearest_photos: dict[int, dict[int, int]] = defaultdict(dict)  # likewise: which photo that is
        self.stretches = Stretches()
        self.times_seconds: list[float] = []
        self.embedding_sums: dict[int, np.ndarray] = {}

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            self.times_seconds.append(record.frame.time_seconds)
            if self._consenting is not None:
                self.stretches.note(record)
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
                cosines = self._consenting @ embedding
                self.cosines[face.track][frame] = float(cosines.max())
                self.nearest_photos[face.track][frame] = int(cosines.argmax())

    def noted(self, *, with_embeddings: bool) -> dict[str, list[Any]]:
        """For `add_part`, where a video is split. Embeddings are biometric data."""
        sums = self.embedding_sums if with_embeddings else {}
        return {
            "looks": [
                [track, frame, cosine, self.nearest_photos[track][frame]]
                for track, cosines in self.cosines.items()
                for frame, cosine in cosines.items()
            ],
            "stretches": list(self.stretches.by_track().items()),
            "embedding_sums": [[track, total.tolist()] for track, total in sums.items()],
        }

    def add_part(self, noted: Mapping[str, list[Any]], numbers: Mapping[int, int], part: range) -> None:
        """`numbers` gives the part's tracks their numbers in the whole video."""
        for track, frame, cosine, photo in noted["looks"]:
            if frame in part:
                self.cosines[numbers[track]][frame], self.nearest_photos[numbers[track]][frame] = cosine, photo
        for track, stretches in noted["stretches"]:
            if track in numbers:
                self.stretches.add_part(numbers[track], stretches, part)
        for track, total in noted["embedding_sums"]:
            if track in numbers:
                self.embedding_sums[numbers[track]] = np.array(total) + self.embedding_sums.get(numbers[track], 0)

    def frames_to_keep(self, match_cosine: float) -> dict[int, set[int]]:
        """By track."""
        return {
            track: frames_to_keep(cosines, len(self.times_seconds), match_cosine, self.stretches.of(track))
            for track, cosines in self.cosines.items()
        }

    def where_found(self, photos: Sequence[str], kept: Mapping[int, Collection[int]]) -> list[dict[str, Any]]:
        """The report's `kept`. Two photos of one person share their finds, since each goes to the nearer."""
        found: list[list[dict[str, Any]]] = [[] for _ in photos]
        for track, frames in kept.items():
            for _, pairs in itertools.groupby(enumerate(sorted(frames)), lambda pair: pair[1] - pair[0]):
                run = [frame for _, frame in pairs]
                nearest = self.nearest_photos[track]
                photo = mode([nearest[frame] for frame in run if frame in nearest] or nearest.values())
                start, end = round(self.times_seconds[run[0]], 3), round(end_of(run[-1], self.times_seconds), 3)
                where = {"first_frame": run[0], "last_frame": run[-1], "start_seconds": start, "end_seconds": end}
                found[photo].append({"track": track, **where})
        return [
            {"photo": Path(photo).name, "found": sorted(finds, key=lambda find: find["first_frame"])}
            for photo, finds in zip(photos, found, strict=True)
        ]
