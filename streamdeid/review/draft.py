"""The corrections as they stand on the page, and the way back and forth through them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from streamdeid.corrections.boxes import Box
from streamdeid.corrections.track_file import Track, TrackFile, count_rows
from streamdeid.errors import StreamdeidError
from streamdeid.review.shown_track import ShownTrack
from streamdeid.settings.stretches import Stretch


@dataclass(frozen=True)
class Draft:
    """Never changed. An edit makes a new one, which shares all that it leaves alone."""

    tracks: Mapping[int, ShownTrack]
    boxes: Mapping[int, Box]  # by a number that stays the same while others are deleted
    mute: tuple[Stretch, ...]

    @classmethod
    def of(cls, file: TrackFile) -> Self:
        tracks = {track.id: ShownTrack(track, file) for track in file.tracks}
        return cls(tracks, dict(enumerate(file.boxes, 1)), file.mute)

    def track(self, number: int) -> Track:
        if number not in self.tracks:
            raise StreamdeidError(f"there is no track {number}")
        return self.tracks[number].track

    def with_tracks(self, file: TrackFile, *tracks: Track, without: int | None = None) -> Self:
        others = {number: shown for number, shown in self.tracks.items() if number != without}
        return replace(self, tracks=others | {track.id: ShownTrack(track, file) for track in tracks})

    def put_into(self, file: TrackFile) -> TrackFile:
        tracks = [shown.track for shown in self.tracks.values()]
        faces, others = count_rows(tracks)  # a join can make one row of two
        parts = {"tracks": tracks, "boxes": list(self.boxes.values()), "mute": self.mute}
        return file.model_copy(update=parts | {"face_count": faces, "region_count": others})


class History:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.earlier: list[Draft] = []
        self.later: list[Draft] = []

    def add(self, draft: Draft) -> None:
        if draft != self.draft:
            self.earlier.append(self.draft)
            self.draft, self.later = draft, []

    def undo(self) -> None:
        self._step(self.earlier, self.later)

    def redo(self) -> None:
        self._step(self.later, self.earlier)

    def _step(self, towards: list[Draft], behind: list[Draft]) -> None:
        if towards:
            behind.append(self.draft)
            self.draft = towards.pop()
