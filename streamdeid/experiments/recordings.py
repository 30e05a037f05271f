"""Read who is in which photo or video from a folder's layout."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamdeid.core.paths import files_in, has_suffix
from streamdeid.errors import StreamdeidError
from streamdeid.media import PICTURE_SUFFIXES, Frame, Source, open_source
from streamdeid.media.inventory import is_media, writable_name

FEWEST_PEOPLE = 4  # the reversal attack learns on half and tells the other half apart
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Excerpt:
    """A stretch of a video. A photo is its own only frame."""

    path: Path
    start_seconds: float = 0.0
    end_seconds: float | None = None

    def open(self) -> AbstractContextManager[Source]:
        return open_source(self.path, start_seconds=self.start_seconds, end_seconds=self.end_seconds)

    def frames(self) -> Iterator[Frame]:
        with self.open() as source:
            yield from source.frames()

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        last = max(indices)
        for frame in self.frames():
            if frame.index in indices:
                yield frame
            if frame.index == last:
                return
        raise StreamdeidError(f"{self.path}: is shorter than its original")

    def rgb(self, index: int = 0) -> np.ndarray:
        return next(self.frames_at([index])).rgb()


@dataclass(frozen=True)
class Recording:
    name: Path  # within the folder
    person: str
    start_seconds: float = 0.0
    end_seconds: float | None = None
    part: str = ""  # if its file gives more than one recording

    @property
    def is_video(self) -> bool:
        return is_video(self.name)

    def original(self, folder: Path) -> Excerpt:
        return Excerpt(folder / self.name, self.start_seconds, self.end_seconds)

    def output_name(self, folder: Path) -> Path:
        name, writable = self.name, Path(writable_name(folder / self.name))
        if writable.name != name.name:  # a.dav must not take the name of a.mp4
            name = name.with_name(name.name + writable.suffix)
        return name.with_stem(f"{name.stem} ({self.part})") if self.part else name


def is_video(name: Path) -> bool:
    return not has_suffix(name, PICTURE_SUFFIXES)


def list_recordings(folder: Path, layout: str) -> tuple[list[Recording], str]:
    """Photos and then videos, by name, and the layout: `people` for PERSON/ANY, `sets` for SET/PERSON or PERSON.mp4."""
    if not folder.is_dir():
        raise StreamdeidError(f"{folder}: no such folder")
    files = files_in(folder)
    names = [name for name in files if len(name.parts) == 2 and is_media(folder / name)]
    if not names:
        names = [name for name in files if len(name.parts) == 1 and is_media(folder / name)]
        if not any(map(is_video, names)):
            advice = "give it one per person, or one per set"
            raise StreamdeidError(f"{folder}: no pictures or videos in its sub-folders; {advice}")
        layout = "sets"
    if layout == "auto":
        # PERSON/1.jpg repeats names too, but then there are more folders than names.
        folders_with = Counter(stem for _, stem in {(name.parent, name.stem) for name in names})
        repeated, folders = sum(count > 1 for count in folders_with.values()), len({name.parent for name in names})
        layout = "sets" if repeated > folders or folders == 1 else "people"
    names.sort(key=is_video)  # the gallery takes a person's first, and an attacker usually has a photo
    recordings = [Recording(name, name.stem if layout == "sets" else name.parts[0]) for name in names]
    return comparable(recordings, folder), layout


def comparable(recordings: Sequence[Recording], folder: Path) -> list[Recording]:
    """Those of people who have a gallery and a probe. One whole video can give both."""
    counts = Counter(recording.person for recording in recordings)
    kept = [one for one in recordings if counts[one.person] > 1 or (one.is_video and not one.part)]
    if (people := len({recording.person for recording in kept})) < FEWEST_PEOPLE:
        raise StreamdeidError(
            f"{folder}: needs {FEWEST_PEOPLE} people with a usable video or two usable photos each, and has {people}"
        )
    if single := len(counts) - people:
        log.warning("Left out for having nothing to be compared with: %d of %d people.", single, len(counts))
    return kept
