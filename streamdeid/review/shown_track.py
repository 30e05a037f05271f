"""A track as the page is told of it. The rows stay here, since an hour of them would make the page slow."""

import bisect
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from streamdeid.corrections.rows import KEPT, Row
from streamdeid.corrections.track_file import Track, TrackFile
from streamdeid.review.doubts import doubts_of

_NOUNS = {"faces": "Person", "heads": "Person", "people": "Person", "plates": "Number plate", "motion": "Movement"}


@dataclass(frozen=True)
class ShownTrack:
    """An edit makes a new one, so what is worked out from the rows is worked out once."""

    track: Track
    file: TrackFile = field(compare=False, repr=False)  # for its size, times and settings

    @cached_property
    def span(self) -> tuple[int, int]:
        return self.track.span

    @cached_property
    def name(self) -> str:
        kind = next(iter(self.track.by_kind))
        return f"{_NOUNS.get(kind, kind.capitalize())} {self.track.id}"

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Each of its `runs` is a first frame, a last frame and their fate."""
        fates = {row.frame: self.fate(row) for rows in self.track.by_kind.values() for row in rows}
        runs: list[list[Any]] = []
        for frame, fate in sorted(fates.items()):
            if runs and runs[-1][1:] == [frame - 1, fate]:
                runs[-1][1] = frame
            else:
                runs.append([frame, frame, fate])
        about = {"id": self.track.id, "name": self.name, "action": self.track.action, "runs": runs}
        return about | {"first_frame": self.span[0], "last_frame": self.span[1]}

    @cached_property
    def doubts(self) -> list[dict[str, Any]]:
        return list(doubts_of(self.track, self.name, self.file))

    def fate(self, row: Row) -> str:
        """What the next render does: keep, mask or hide."""
        if self.track.action in ("keep", "mask"):
            return self.track.action
        is_recognised = self.track.action == "auto" and row.outcome == KEPT and self.file.settings.get("keep")
        return "keep" if is_recognised else "hide"

    def rows_at(self, frame: int) -> dict[str, Row]:
        """By kind."""
        found = {}
        for kind, rows in self.track.by_kind.items() if self.span[0] <= frame <= self.span[1] else ():
            place = bisect.bisect_left(rows, frame, key=lambda row: row.frame)
            if place < len(rows) and rows[place].frame == frame:
                found[kind] = rows[place]
        return found
