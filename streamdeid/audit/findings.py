"""From one track's measurements to what is wrong with it. Other tracks have no say."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from streamdeid.audit.detail import UNTOUCHED_DETAIL
from streamdeid.audit.track import FaceTrack, MeasuredTrack, Note, PersonTrack, ZoneTrack
from streamdeid.vision.matching import match_threshold
from streamdeid.vision.people.detector import HEADS
from streamdeid.vision.sightings import SMALLEST_FACE_PX

Finding = dict[str, Any]
_JOINED_GAP_FRAMES = 5
_ELSEWHERE_SHARE = 0.4  # of the way from the recogniser's threshold to a perfect match
_LASTING_FRAMES = 5


def frame_cosine(track: FaceTrack, match_cosine: float) -> float:
    """What a frame of this track needs, to count as a match."""
    cosines = track.rows["cosine"]
    return match_threshold(cosines[np.isfinite(cosines)], match_cosine)


def elsewhere_cosine(match_cosine: float) -> float:
    """Each face of the output meets every face of the original, so chance has many tries."""
    return match_cosine + _ELSEWHERE_SHARE * (1 - match_cosine)


def judge(track: MeasuredTrack, match_cosine: float, file_frames: int) -> tuple[list[Finding], list[Finding]]:
    """What is exposed, and what is in doubt."""
    rows = track.rows
    if isinstance(track, ZoneTrack):
        return list(_each_run("zone", rows, "detail")), []
    if isinstance(track, PersonTrack):
        return [], [_finding("nothing_hidden", rows, "detail")]
    if not isinstance(track, FaceTrack):
        untouched = list(_each_run("untouched", rows[rows["detail"] >= UNTOUCHED_DETAIL], "detail"))
        if track.kind == HEADS and _are_tiny(rows):
            return [], [*untouched, *_if_mostly_compressed(rows, file_frames)]
        return untouched, _if_mostly_compressed(rows, file_frames)
    added = list(_each_run("added", rows[Note.ADDED.on(rows) & ~Note.TOO_COMPRESSED.on(rows)], "detail"))
    if track.is_face:
        return [*_of_a_face(track, rows, match_cosine), *added], _compressed(rows)
    rows = rows[~Note.CLUTTER.on(rows)]
    if (Note.FAINT.on(rows) & (rows["detail"] >= UNTOUCHED_DETAIL)).sum() < min(_LASTING_FRAMES, file_frames):
        rows = rows[~Note.FAINT.on(rows)]  # the back of a head passes for a face now and then
    return added, [*_of_a_face(track, rows, match_cosine), *_if_mostly_compressed(rows, file_frames)]


def _are_tiny(rows: np.ndarray) -> bool:
    """Always smaller than any face that is judged. At that size a bird or a bollard passes for a head."""
    return bool((rows["box_px"][:, 2:] - rows["box_px"][:, :2] < SMALLEST_FACE_PX).all())


def _compressed(rows: np.ndarray) -> list[Finding]:
    is_unclear = Note.TOO_COMPRESSED.on(rows) & (rows["detail"] < UNTOUCHED_DETAIL)
    return list(_each_run("too_compressed", rows[is_unclear], "detail"))


def _if_mostly_compressed(rows: np.ndarray, file_frames: int) -> list[Finding]:
    """For what is no confirmed face. It may be plain, and then a frame of it says little."""
    found = _compressed(rows)
    return found if sum(one["frames"] for one in found) >= max(len(rows) / 2, min(_LASTING_FRAMES, file_frames)) else []


def _of_a_face(track: FaceTrack, rows: np.ndarray, match_cosine: float) -> Iterator[Finding]:
    """Each frame is named once, for the plainest of its faults."""
    rest = rows[~Note.ADDED.on(rows)]
    for kind, measure, threshold in (
        ("untouched", "detail", UNTOUCHED_DETAIL),
        ("match", "cosine", frame_cosine(track, match_cosine)),
        ("match_elsewhere", "cosine_elsewhere", elsewhere_cosine(match_cosine)),
    ):
        is_found = rest[measure] >= threshold
        yield from _each_run(kind, rest[is_found], measure)
        rest = rest[~is_found]
    if np.isfinite(rows["cosine"]).sum() > 1 and track.cosine >= match_cosine:
        yield _finding("track_match", rows, "cosine") | {"value": number(track.cosine)}


def _each_run(kind: str, rows: np.ndarray, measure: str) -> Iterable[Finding]:
    runs = np.split(rows, np.flatnonzero(np.diff(rows["frame"]) > _JOINED_GAP_FRAMES) + 1) if len(rows) else ()
    return (_finding(kind, run, measure) for run in runs)


def _finding(kind: str, rows: np.ndarray, measure: str) -> Finding:
    worst = rows[np.nanargmax(rows[measure])]
    return {
        "kind": kind,
        **span(rows),
        "worst_frame": int(worst["frame"]),
        "box_px": np.rint(worst["box_px"]).astype(int).tolist(),
        "value": number(worst[measure]),
    }


def span(rows: np.ndarray) -> dict[str, Any]:
    return {
        "frames": len(rows),
        "first_frame": int(rows["frame"][0]),
        "last_frame": int(rows["frame"][-1]),
        "start_seconds": number(rows["seconds"][0]),
        "end_seconds": number(rows["seconds"][-1]),
    }


def number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)
