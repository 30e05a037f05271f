"""The private folder in which a split video's finished steps wait, for the next step or for a run that resumes."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from streamdeid.core.regions import FACES
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track
from streamdeid.errors import StreamdeidError
from streamdeid.media import whole_file
from streamdeid.media.frame_index import FrameIndex

PARTS_VERSION = 1
PLAN, DECISIONS = "plan.json", "decisions.json"
FOUND, STITCHED, RENDERED, PACKETS = "found.json", "tracks.json", "rendered.json", "packets"  # for a run of frames
_STAMPS, _KEYS = "stamps.npy", "keys.npy"


def name_of(frames: range, suffix: str) -> str:
    return f"{frames.start:09}-{frames.stop:09}.{suffix}"


class PartStore:
    """Each step writes its JSON last, and whole, so a step is done if that is there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def read(self, name: str) -> dict[str, Any]:
        try:
            content = json.loads((self.folder / name).read_bytes())
            if content["version"] == PARTS_VERSION:
                return content
        except (OSError, ValueError, KeyError, TypeError):
            pass
        raise StreamdeidError(f"{self.folder / name}: is damaged or of another version; delete its folder")

    def write(self, name: str, content: dict[str, Any]) -> None:
        with whole_file(self.folder / name) as unfinished:
            unfinished.write_text(json.dumps({"version": PARTS_VERSION} | content), encoding="ascii")

    def start_afresh(self, index: FrameIndex) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(0o700)
        for name, values in {_STAMPS: index.stamps, _KEYS: index.keys}.items():
            with self._binary(name) as file:
                np.save(file, values)

    @cached_property
    def index(self) -> FrameIndex:
        return FrameIndex(*(np.load(self.folder / name, mmap_mode="r") for name in (_STAMPS, _KEYS)))

    @contextmanager
    def _binary(self, name: str) -> Iterator[Any]:
        with whole_file(self.folder / name) as unfinished, unfinished.open("wb") as file:
            yield file


def as_stored(tracks: list[Track]) -> list[Any]:
    return [[track.id, track.action, track.by_kind] for track in tracks]


def from_stored(stored: list[Any]) -> list[Track]:
    return [
        track_of(number, {kind: [Row(*row) for row in rows] for kind, rows in by_kind.items()}, action)
        for number, action, by_kind in stored
    ]


def track_of(number: int, by_kind: dict[str, list[Row]], action: Any = "auto") -> Track:
    """Without the checks for a file that a person has edited, which would unpack every matte."""
    others = dict(by_kind)
    return Track.model_construct(id=number, action=action, faces=others.pop(FACES, []), regions=others)
