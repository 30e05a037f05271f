"""Cut a track in two, or make one of two. Neither uncovers anything."""

from collections import defaultdict

import numpy as np

from streamdeid.core.boxes import areas, shared_areas
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track
from streamdeid.errors import StreamdeidError

_MOST_HIDING_FIRST = ("mask", "replace", "auto", "keep")
_SAME_PLACE_SHARE = 0.5  # of a box. One box round two faces would get one stranger, and show the other face


def split(track: Track, frame: int, new_id: int) -> tuple[Track, Track]:
    """Someone else is there from this frame on, so the later part is not kept."""
    if not track.span[0] < frame <= track.span[1]:
        raise StreamdeidError("go to a frame after the track's first, and split it there")

    def part(number: int, *, is_later: bool) -> Track:
        cut = {kind: [row for row in rows if (row.frame >= frame) == is_later] for kind, rows in track.by_kind.items()}
        return Track.of(number, {kind: rows for kind, rows in cut.items() if rows})

    earlier, later = part(track.id, is_later=False), part(new_id, is_later=True)
    earlier.action, later.action = track.action, "replace" if track.action == "keep" else track.action
    return earlier, later


def joined(one: Track, other: Track) -> list[Track]:
    """The joined track has the first one's number, and is kept only if both were.

    Two pieces of one person often share some frames, since a track is drawn out beyond its ends. A guess there that
    lies elsewhere may cover someone else, so it stays behind in a second track.
    """
    if one.id == other.id:
        raise StreamdeidError("a track cannot be joined to itself; choose another")
    by_kind = {}
    left_behind: dict[str, list[Row]] = defaultdict(list)
    for kind in one.by_kind | other.by_kind:
        rows = {row.frame: row for row in one.by_kind.get(kind, ())}
        for row in other.by_kind.get(kind, ()):
            rows[row.frame], *apart = _merged(rows[row.frame], row) if row.frame in rows else [row]
            if apart:
                left_behind[kind] += apart
        by_kind[kind] = sorted(rows.values())
    tracks = [Track.of(one.id, by_kind), *([Track.of(other.id, left_behind)] if left_behind else [])]
    for track in tracks:
        track.action = min(one.action, other.action, key=_MOST_HIDING_FIRST.index)
    return tracks


def _merged(one: Row, other: Row) -> list[Row]:
    """One row round both, if they are in the same place. Otherwise both, the surer first."""
    boxes_px = np.array([one.corners, other.corners])
    shares = shared_areas(boxes_px[0], boxes_px[1:])[0] / areas(boxes_px)
    if one.score and other.score and shares.max() <= _SAME_PLACE_SHARE:
        raise StreamdeidError(f"these cannot be joined: in frame {one.frame} both are seen, in different places")
    surer, less_sure = sorted((one, other), key=lambda row: -row.score)
    if shares.min() <= _SAME_PLACE_SHARE:
        return [surer, less_sure]
    (left, top), (right, bottom) = boxes_px[:, :2].min(axis=0).tolist(), boxes_px[:, 2:].max(axis=0).tolist()
    return [surer._replace(left=left, top=top, right=right, bottom=bottom, matte="")]
