"""Read who is in which photo from a folder's layout."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamdeid.core.paths import files_in, has_suffix
from streamdeid.errors import StreamdeidError
from streamdeid.media import PICTURE_SUFFIXES, open_source
from streamdeid.vision.sightings import FaceSpotter, Sighting

FEWEST_PEOPLE = 4  # the reversal attack learns on half and tells the other half apart
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photo:
    name: Path  # within the folder
    person: str


def list_photos(folder: Path, layout: str) -> tuple[list[Photo], str]:
    """In order of name, and the layout: `people` for PERSON/ANY.jpg, `sets` for SET/PERSON.jpg."""
    if not folder.is_dir():
        raise StreamdeidError(f"{folder}: no such folder")
    names = [name for name in files_in(folder) if len(name.parts) == 2 and has_suffix(name, PICTURE_SUFFIXES)]
    if not names:
        raise StreamdeidError(f"{folder}: no pictures in its sub-folders; give it one per person, or one per set")
    if layout == "auto":
        # PERSON/1.jpg repeats names too, but then there are more folders than names.
        repeated = sum(count > 1 for count in Counter(name.stem for name in names).values())
        layout = "sets" if repeated > len({name.parent for name in names}) else "people"
    photos = [Photo(name, name.stem if layout == "sets" else name.parts[0]) for name in names]
    return comparable(photos, folder), layout


def comparable(photos: list[Photo], folder: Path) -> list[Photo]:
    counts = Counter(photo.person for photo in photos)
    single = sum(count == 1 for count in counts.values())
    if (people := len(counts) - single) < FEWEST_PEOPLE:
        raise StreamdeidError(f"{folder}: needs {FEWEST_PEOPLE} people with two usable photos each, and has {people}")
    if single:
        log.warning("Left out for having only one usable photo: %d of %d people.", single, len(counts))
    return [photo for photo in photos if counts[photo.person] > 1]


def read_rgb(path: Path) -> np.ndarray:
    with open_source(path) as source:
        return next(source.frames()).rgb()


def subject(finder: FaceSpotter, rgb: np.ndarray) -> Sighting | None:
    """The largest face that a mesh fits."""
    faces = [sighting for sighting in finder.find(rgb) if sighting.mesh]
    return max(faces, key=lambda sighting: (sighting.grade, sighting.region.size_px), default=None)
