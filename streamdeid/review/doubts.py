"""The moments that a reviewer should see first."""

import itertools
from collections.abc import Iterator
from typing import Any

from streamdeid.corrections.rows import KEPT, Row
from streamdeid.corrections.track_file import Track, TrackFile

_GUESSED_FRAMES = 10  # more than a track's ends are extended by


def doubtful_moments(file: TrackFile) -> list[dict[str, Any]]:
    """The audit's findings, and then the rest in order of time."""
    moments: list[dict[str, Any]] = [
        {"frame": frame, "what": f"Track {track.id} {what}", "track": track.id}
        for track in file.tracks
        for frame, what in _moments(_longest(track), file)
    ]
    return [found.model_dump() for found in file.findings] + sorted(moments, key=lambda moment: moment["frame"])


def _longest(track: Track) -> list[Row]:
    """A face that turns away is no doubt while the head is still followed."""
    return max(track.by_kind.values(), key=len)


def _moments(rows: list[Row], file: TrackFile) -> Iterator[tuple[int, str]]:
    def is_in_view(row: Row) -> bool:
        return row.left > 0 and row.top > 0 and row.right < file.width and row.bottom < file.height

    first, last = rows[0], rows[-1]
    if first.frame and is_in_view(first):
        yield first.frame - 1, "is about to start in mid-picture"
    if last.frame + 1 < len(file.times_seconds) and is_in_view(last):
        yield last.frame + 1, "has ended in mid-picture"
    for row, following in itertools.pairwise(rows):
        if following.frame > row.frame + 1:
            yield row.frame + 1, f"is lost until frame {following.frame}"
    for is_guessed, group in itertools.groupby(rows, lambda row: row.score == 0):
        if is_guessed and len(guessed := list(group)) >= _GUESSED_FRAMES:
            yield guessed[len(guessed) // 2].frame, f"is guessed for {len(guessed)} frames"
    for outcome, group in itertools.groupby(rows, lambda row: row.outcome):
        if outcome in (KEPT, "failed"):
            yield next(group).frame, "is kept from here" if outcome == KEPT else "is masked after an error"
