"""Give each part's tracks their numbers in the whole video."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streamdeid.core.boxes import overlaps
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track
from streamdeid.files.parts.following import SAME_OVERLAP
from streamdeid.files.parts.store import track_of


class _Placed(NamedTuple):
    track: int
    kind: str
    row: Row


class Stitched(NamedTuple):
    tracks: list[Track]
    numbers: dict[int, int]  # by the part's own
    last_added_frame: int  # of a region that only an earlier part found, or -1


class Stitcher:
    """Takes the parts in order. A region that an earlier part followed into a later one is hidden in either case."""

    def __init__(self) -> None:
        self._fresh_numbers = itertools.count()
        self._followed: list[_Placed] = []

    def stitch(self, found: list[Track], part: range) -> Stitched:
        followed = [one for one in self._followed if one.row.frame < part.stop]
        own = [one for one in _placed(found) if one.row.frame < part.stop]
        shared_frames, nearby = {one.row.frame for one in followed}, defaultdict(list)
        for one in own:
            if one.row.frame in shared_frames:
                nearby[one.kind, one.row.frame].append(one)
        pairs = [(one, _same_region(one.row, nearby[one.kind, one.row.frame])) for one in followed]
        numbers: dict[int, int] = {}
        for (earlier, later), _ in Counter((one.track, same.track) for one, same in pairs if same).most_common():
            if later not in numbers and earlier not in numbers.values():
                numbers[later] = earlier
        beyond = [one for one in _placed(found) if one.row.frame >= part.stop]
        for number in dict.fromkeys(one.track for one in (*own, *beyond)):
            if number not in numbers:
                numbers[number] = next(self._fresh_numbers)
        self._followed = [one for one in self._followed if one.row.frame >= part.stop]
        self._followed += [one._replace(track=numbers[one.track]) for one in beyond]
        missed = [one for one, same in pairs if not same]
        tracks = self._tracks([*(one._replace(track=numbers[one.track]) for one in own), *missed])
        return Stitched(tracks, numbers, max((one.row.frame for one in missed), default=-1))

    def _tracks(self, regions: Iterable[_Placed]) -> list[Track]:
        """A track has one region of a kind in a frame, so a second one goes on a track of its own."""
        rows: dict[int, dict[str, dict[int, Row]]] = defaultdict(lambda: defaultdict(dict))
        spares: dict[int, int] = defaultdict(lambda: next(self._fresh_numbers))
        for number, kind, row in regions:
            while row.frame in rows[number][kind]:
                number = spares[number]
            rows[number][kind][row.frame] = row
        return [
            track_of(number, {kind: sorted(by_frame.values()) for kind, by_frame in by_kind.items()})
            for number, by_kind in sorted(rows.items())
        ]


def _placed(tracks: list[Track]) -> Iterator[_Placed]:
    return (_Placed(track.id, kind, row) for track in tracks for kind, rows in track.by_kind.items() for row in rows)


def _same_region(row: Row, others: list[_Placed]) -> _Placed | None:
    overlap = overlaps(np.array(row.corners), np.reshape([other.row.corners for other in others], (-1, 4)))
    return others[overlap.argmax()] if (overlap > SAME_OVERLAP).any() else None


def within(tracks: Iterable[Track], frames: range) -> list[Track]:
    """The same tracks, with only these frames."""
    inside = []
    for track in tracks:
        by_kind = {kind: _rows_within(rows, frames) for kind, rows in track.by_kind.items()}
        if any(by_kind.values()):
            inside.append(track_of(track.id, {kind: rows for kind, rows in by_kind.items() if rows}, track.action))
    return inside


def _rows_within(rows: list[Row], frames: range) -> list[Row]:
    first, stop = (bisect.bisect_left(rows, at, key=lambda row: row.frame) for at in (frames.start, frames.stop))
    return rows[first:stop]


def united(parts: Iterable[list[Track]]) -> list[Track]:
    """From the stitched tracks of parts that follow each other."""
    rows: dict[tuple[int, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for track in itertools.chain.from_iterable(parts):
        for kind, own in track.by_kind.items():
            rows[track.id, track.action][kind] += own
    return [track_of(number, by_kind, action) for (number, action), by_kind in sorted(rows.items())]
