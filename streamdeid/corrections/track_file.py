"""The track file. docs/corrections.md gives its form."""

import hashlib
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, ValidationError, field_validator, model_validator

from streamdeid.core.choices import TARGETS
from streamdeid.core.regions import FACES
from streamdeid.corrections.boxes import Box
from streamdeid.corrections.rows import Corners, Row
from streamdeid.errors import StreamdeidError
from streamdeid.media import whole_file
from streamdeid.media.thinning import kept_indices
from streamdeid.settings import Settings
from streamdeid.settings.fields import Count, Keyword, PositiveCount
from streamdeid.settings.stretches import Stretches

TRACKS_VERSION = 2  # a file that uses nothing of it is still written as version 1
LARGEST_BYTES = 2**29  # about seven million faces, counted in every frame
_CHECKSUM_LINE = re.compile(rb'\{"checksum": "([0-9a-f]{64})",\n')


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


Action = Annotated[Literal["auto", "replace", "keep", "mask"], Keyword]
StoredRow = Annotated[Row, PlainSerializer(lambda row: row.stored)]


class Track(_Part):
    """One person, or one thing."""

    id: Count
    action: Action = "auto"
    faces: list[StoredRow] = []
    regions: dict[str, list[StoredRow]] = {}  # by kind, all but faces

    @property
    def by_kind(self) -> dict[str, list[Row]]:
        return {kind: rows for kind, rows in ({FACES: self.faces} | self.regions).items() if rows}

    @property
    def span(self) -> tuple[int, int]:
        """Its first frame and its last."""
        lists = self.by_kind.values()
        return min(rows[0].frame for rows in lists), max(rows[-1].frame for rows in lists)

    @classmethod
    def of(cls, number: int, by_kind: Mapping[str, list[Row]]) -> Self:
        others = {kind: rows for kind, rows in by_kind.items() if kind != FACES}
        return cls(id=number, faces=by_kind.get(FACES, []), regions=others)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if unknown := [kind for kind in self.regions if kind == FACES or kind not in TARGETS.names]:
            raise ValueError(f"{unknown[0]!r} is not a kind that regions can hold")
        if not self.by_kind:
            raise ValueError("should have at least 1 face or other region")
        for rows in self.by_kind.values():
            if any(one.frame >= other.frame for one, other in itertools.pairwise(rows)):
                raise ValueError(f"track {self.id}: its frames must rise")
            for row in rows:
                if row.right <= row.left or row.bottom <= row.top:
                    raise ValueError(f"track {self.id}, frame {row.frame}: should be left, top, right, bottom")
        return self


class Finding(_Part):
    frame: Count
    box_px: Corners
    what: str


class TrackFile(_Part):
    version: int = TRACKS_VERSION
    input: str
    input_sha256: str
    width: PositiveCount
    height: PositiveCount
    settings: dict[str, Any]
    face_count: Count
    region_count: Count = 0  # of all other kinds
    boxes: list[Box] = []
    mute: Stretches = ()  # as --mute takes them
    findings: list[Finding] = []
    tracks: list[Track]
    times_seconds: list[float] = Field(min_length=1)  # of every frame

    @field_validator("settings")
    @classmethod
    def _as_a_run_reads_them(cls, values: dict[str, Any]) -> dict[str, Any]:
        try:
            return Settings(**values).model_dump(mode="json", exclude_unset=True)
        except StreamdeidError as error:
            raise ValueError(error) from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({track.id for track in self.tracks}) < len(self.tracks):
            raise ValueError("two tracks have the same id")
        counts = zip(("faces", "regions"), count_rows(self.tracks), (self.face_count, self.region_count), strict=True)
        for name, found, stated in counts:
            if found < stated:
                raise ValueError(
                    f"{stated - found} of the {stated} {name} were deleted, and would be left exposed; "
                    'to leave a track as it is, set its action to "keep"'
                )
        for track in self.tracks:
            self._check_frame(f"track {track.id}", track.span[1])
        for number, box in enumerate(self.boxes, 1):
            self.check_box(f"box {number}", box)
        return self

    def rendered_frames(self) -> list[int]:
        """For each frame of the output, its number here."""
        return kept_indices(self.times_seconds, self.settings.get("fps"))

    def only_keepable(self, by_track: Mapping[int, set[int]]) -> dict[int, set[int]]:
        """Without the tracks that a person has said must be hidden."""
        return {t.id: by_track[t.id] for t in self.tracks if t.id in by_track and t.action in ("auto", "keep")}

    def _check_frame(self, name: str, frame: int) -> None:
        if frame >= len(self.times_seconds):
            raise ValueError(f"{name}: there is no frame {frame}; the last is {len(self.times_seconds) - 1}")

    def check_box(self, name: str, box: Box) -> None:
        if box.last_frame < box.first_frame:
            raise ValueError(f"{name}: its last frame comes before its first")
        self._check_frame(name, max(box.last_frame, box.keys[-1][0]))
        for _, left, top, right, bottom in box.keys:
            if max(right, bottom) <= 1:
                raise ValueError(f"{name}: should be in pixels, not in shares of the picture")
            if min(right, self.width) <= max(left, 0) or min(bottom, self.height) <= max(top, 0):
                size = f"{self.width}x{self.height}"
                raise ValueError(f"{name}: covers nothing of the {size} picture; give left, top, right, bottom")

    @classmethod
    def check(cls, content: Any) -> Self:
        if not isinstance(content, dict) or "tracks" not in content or "version" not in content or "files" in content:
            raise StreamdeidError("not a track file, as --save-tracks writes")
        if content["version"] not in (1, "1", TRACKS_VERSION, str(TRACKS_VERSION)):
            raise StreamdeidError(
                f"version {content['version']!r} is unknown; this release reads 1 and {TRACKS_VERSION}"
            )
        try:
            return cls.model_validate({key: value for key, value in content.items() if key != "checksum"})
        except ValidationError as error:
            problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
            reason = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
            raise StreamdeidError(f"{place[1:]}{': ' * bool(place)}{reason.removeprefix('Value error, ')}") from None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.check(json.loads(_content(path), object_pairs_hook=_each_key_once))
        except UnicodeDecodeError:
            raise StreamdeidError(f"{path}: not a track file, as --save-tracks writes, or not saved as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise StreamdeidError(f"{path}: not valid JSON: {error}") from None
        except StreamdeidError as error:
            raise StreamdeidError(f"{path}: {error}") from None

    def write(self, path: Path, *, edited: bool) -> None:
        """One region to a line. The checksum tells later runs that nobody's work is in the file."""
        values = {key: json.dumps(value) for key, value in self.model_dump(exclude={"tracks"}).items()}
        is_first_version = not (
            self.settings.get("hide")
            or self.mute
            or any(track.regions for track in self.tracks)
            or any(box.key_frames for box in self.boxes)
        )
        values["version"] = str(1 if is_first_version else TRACKS_VERSION)
        keys = [key for key in type(self).model_fields if key not in ("region_count", "mute") or not is_first_version]
        values["tracks"] = "[" + ",".join(map(_track_text, self.tracks)) + "\n]"
        body = (",\n".join(f'"{key}": {values[key]}' for key in keys) + "\n}\n").encode()
        checksum = json.dumps(None if edited else hashlib.sha256(body).hexdigest())
        with whole_file(path, mode=0o600) as unfinished:  # it holds the seed and the original's path
            unfinished.write_bytes(b'{"checksum": %b,\n%b' % (checksum.encode(), body))


def count_rows(tracks: Sequence[Track]) -> tuple[int, int]:
    """The faces, and the regions of all other kinds."""
    others = sum(len(rows) for track in tracks for rows in track.regions.values())
    return sum(len(track.faces) for track in tracks), others


def edits_in(path: Path) -> str | None:
    """A digest of the file if a person has changed it. None if it is as a run saved it, or is not there."""
    if not path.exists():
        return None
    try:
        content = _content(path)
    except StreamdeidError as error:
        raise StreamdeidError(f"{path}: {error}") from None
    line = _CHECKSUM_LINE.match(content)
    if line and hashlib.sha256(content[line.end() :]).hexdigest() == line[1].decode():
        return None
    return hashlib.sha256(content).hexdigest()


def _content(path: Path) -> bytes:
    if path.is_dir():
        raise StreamdeidError("is a folder; give one of its track files, as in clip.mp4.json")
    if not path.is_file():
        raise StreamdeidError("no such track file")
    if path.stat().st_size > LARGEST_BYTES:
        raise StreamdeidError(f"over the limit of {LARGEST_BYTES // 2**20} MiB for a track file")
    return path.read_bytes()


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets the last one win, so a "boxes" typed above the empty one would be lost."""
    seen: dict[str, Any] = {}
    for key, value in pairs:
        if key in seen:
            raise StreamdeidError(f"{key!r} is given twice")
        seen[key] = value
    return seen


def _track_text(track: Track) -> str:
    others = ", ".join(f"{json.dumps(kind)}: {_rows_text(rows)}" for kind, rows in track.regions.items())
    regions = f', "regions": {{{others}}}' if others else ""
    return f'\n  {{"id": {track.id}, "action": "{track.action}", "faces": {_rows_text(track.faces)}{regions}}}'


def _rows_text(rows: Sequence[Row]) -> str:
    return "[" + ",".join(f"\n    {json.dumps(row.stored)}" for row in rows) + "\n  ]" if rows else "[]"
