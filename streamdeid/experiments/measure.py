"""What the judges see in what one method made of each recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

import numpy as np

from streamdeid.audit.frames import same_size
from streamdeid.errors import StreamdeidError
from streamdeid.experiments.judges import GenderJudge, expression_of
from streamdeid.experiments.recordings import Excerpt
from streamdeid.experiments.subjects import Subject, SubjectTrack
from streamdeid.media import array_frame, whole_file
from streamdeid.signals.reading import SIGNALS, SignalReader
from streamdeid.vision.crops import cut
from streamdeid.vision.recogniser import SIDE_PX, Recogniser, unit
from streamdeid.vision.sightings import FaceSpotter, Grade, Sighting

_WATCHED_PX = 56  # the side of the crop that is compared in every frame
_CLOCK_SECONDS, _CLOCK_SHARE = 0.1, 0.05  # how far another tool's frame may be from its original's time


@dataclass(frozen=True)
class Measurements:
    """A row for each face that was judged: the photos of a set, or the sampled frames of one track."""

    embeddings: np.ndarray
    is_male: np.ndarray
    expressions: np.ndarray
    squared_errors: np.ndarray

    @property
    def pooled(self) -> np.ndarray:
        return unit(self.embeddings.mean(axis=0))

    @property
    def single_frames(self) -> np.ndarray:
        """The embeddings that an attacker tries one by one."""
        return self.embeddings

    def each_row(self) -> list["Measurements"]:
        return [Measurements(*row) for row in zip(*(column[:, None] for column in vars(self).values()), strict=True)]

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as unfinished, unfinished.open("wb") as file:
            np.savez(file, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(*(arrays[column.name] for column in fields(cls)))


@dataclass(frozen=True)
class TrackMeasurements(Measurements):
    signals: np.ndarray  # sampled frames x SIGNALS; NaN where one cannot be read
    # The rest come from every frame of the track, sampled or not.
    least_changed: np.ndarray  # the embedding of the face that is closest to its original, as a missed one is
    movement: np.ndarray  # the face's change from frame to frame, summed
    masked_share: np.ndarray  # NaN where only the tool that made the video could tell

    @property
    def single_frames(self) -> np.ndarray:
        return np.vstack([self.embeddings, self.least_changed])


@dataclass(frozen=True)
class Measurer:
    finder: FaceSpotter
    recogniser: Recogniser
    gender_judge: GenderJudge
    signal_reader: SignalReader = field(default_factory=SignalReader)

    def photos(self, pictures: Iterable[tuple[Excerpt, Excerpt, Subject]]) -> Measurements:
        """Each item is an original, the picture made of it, and the face in the original."""
        rows = [
            self._judge(*same_size(original.rgb(), output.rgb(), str(output.path)), subject.samples[0])
            for original, output, subject in pictures
        ]
        return Measurements(*map(np.array, zip(*rows, strict=True)))

    def track(
        self, original: Excerpt, output: Excerpt, subject: Subject, masked_share: float = np.nan
    ) -> TrackMeasurements:
        """The original says where the face is, so a frame counts even if no face can be found in the output."""
        rows, signals, movement = [], [], 0.0
        least_change, previous = np.inf, None
        for index, before, after in _in_step(original, output, subject.track):
            if face := subject.samples.get(index):
                rows.append(self._judge(before, after, face))
                read = self.signal_reader.read(array_frame(after, index, 0.0), face.region)
                signals.append(read or [np.nan] * len(SIGNALS))
            boxed = Sighting(subject.track.regions[index], Grade.DOUBTFUL, None)
            real, made = (cut(rgb, boxed.to_picture, _WATCHED_PX) / 255 for rgb in (before, after))
            # As a share of the face's contrast: a dark or blank face changes little whatever is done to it.
            if (change := np.square(real - made).mean() / (real.var(axis=(0, 1)).mean() + 1e-6)) < least_change:
                least_change, least_changed = change, (before, after, boxed)
            if previous is not None:
                movement += np.abs(made - cut(previous, boxed.to_picture, _WATCHED_PX) / 255).mean()
            previous = after
        before, after, boxed = least_changed
        embedding, *_ = self._judge(before, after, self.finder.find_again(before, boxed))
        columns = (*zip(*rows, strict=True), signals, embedding, movement, masked_share)
        return TrackMeasurements(*map(np.array, columns))

    def _judge(self, before: np.ndarray, after: np.ndarray, face: Sighting) -> tuple[np.ndarray, bool, str, float]:
        new = self.finder.find_again(after, face)
        aligned = new if new.mesh else face
        real, made = (cut(rgb, face.to_picture, SIDE_PX) / 255 for rgb in (before, after))
        embedding, is_male = self.recogniser.embed(after, aligned.to_picture), self.gender_judge.is_male(after, aligned)
        return embedding, is_male, expression_of(new), np.square(real - made).mean()


def _in_step(original: Excerpt, output: Excerpt, track: SubjectTrack) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Frames that are out of step would show no face where the original has one, and pass for private."""
    indices = set(track.detected)
    for before, after in zip(original.frames_at(indices), output.frames_at(indices), strict=True):
        if abs(after.time_seconds - before.time_seconds) > _CLOCK_SECONDS + _CLOCK_SHARE * before.time_seconds:
            raise StreamdeidError(f"{output.path}: differs from its original in frame rate, or lacks frames")
        yield before.index, *same_size(before.rgb(), after.rgb(), str(output.path))
