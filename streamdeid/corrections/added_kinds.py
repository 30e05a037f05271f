"""Add the kinds that a run hides to tracks that were saved without them."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from streamdeid.core.boxes import overlaps
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track, TrackFile, count_rows

_SAME_FACE_OVERLAP = 0.5


def with_added_kinds(saved: TrackFile, found: TrackFile, had_kinds: Collection[str]) -> TrackFile:
    """A new region joins a saved track only in frames where it goes with that track's face, so a keep stays safe."""
    tracks = {track.id: track.model_copy(deep=True) for track in saved.tracks}
    faces: dict[int, list[tuple[int, Row]]] = defaultdict(list)
    for track in saved.tracks:
        for row in track.faces:
            faces[row.frame].append((track.id, row))
    added: dict[tuple[int, str], dict[int, Row]] = defaultdict(dict)
    for spare, track in enumerate(found.tracks, max(tracks, default=-1) + 1):
        owners = {row.frame: _owner(row, faces[row.frame]) for row in track.faces}
        for kind, rows in track.regions.items():
            for row in rows if kind not in had_kinds else ():
                owner = owners.get(row.frame)
                is_free = (
                    owner is not None and kind not in tracks[owner].regions and row.frame not in added[owner, kind]
                )
                added[owner if owner is not None and is_free else spare, kind][row.frame] = row
    for (number, kind), by_frame in added.items():
        rows = [by_frame[frame] for frame in sorted(by_frame)]
        if number in tracks:
            tracks[number].regions[kind] = rows
        elif rows:
            tracks[number] = Track.of(number, {kind: rows})
    merged = list(tracks.values())
    return saved.model_copy(update={"tracks": merged, "region_count": count_rows(merged)[1]})


def _owner(face: Row, saved_faces: list[tuple[int, Row]]) -> int | None:
    overlap = overlaps(np.array(face.corners), np.reshape([row.corners for _, row in saved_faces], (-1, 4)))
    return saved_faces[overlap.argmax()][0] if (overlap > _SAME_FACE_OVERLAP).any() else None
