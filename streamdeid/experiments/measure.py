"""What the judges see in each picture of one method."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from streamdeid.audit.frames import same_size
from streamdeid.experiments.judges import GenderJudge, expression_of
from streamdeid.experiments.photos import read_rgb
from streamdeid.media import whole_file
from streamdeid.vision.crops import cut
from streamdeid.vision.recogniser import SIDE_PX, Recogniser
from streamdeid.vision.sightings import FaceSpotter, Sighting


@dataclass(frozen=True)
class Measurements:
    """One entry for each photo."""

    embeddings: np.ndarray
    is_male: np.ndarray
    expressions: np.ndarray
    squared_errors: np.ndarray

    def save(self, path: Path) -> None:
        with whole_file(path) as unfinished, unfinished.open("wb") as file:
            np.savez(file, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Measurements":
        with np.load(path) as arrays:
            return cls(*(arrays[field.name] for field in fields(cls)))


@dataclass(frozen=True)
class Measurer:
    finder: FaceSpotter
    recogniser: Recogniser
    gender_judge: GenderJudge

    def measure(self, pictures: Iterable[tuple[Path, Path, Sighting]]) -> Measurements:
        """Each item is an original, the picture made of it, and the face in the original."""
        return Measurements(*map(np.array, zip(*(self._one(*item) for item in pictures), strict=True)))

    def _one(self, original: Path, anonymised: Path, face: Sighting) -> tuple[np.ndarray, bool, str, float]:
        before, after = same_size(read_rgb(original), read_rgb(anonymised), str(anonymised))
        new = self.finder.find_again(after, face)
        aligned = new if new.mesh else face
        real, made = (cut(rgb, face.to_picture, SIDE_PX) / 255 for rgb in (before, after))
        embedding = self.recogniser.embed(after, aligned.to_picture)
        return embedding, self.gender_judge.is_male(after, aligned), expression_of(new), np.square(real - made).mean()
