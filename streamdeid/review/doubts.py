"""The moments of a track that a reviewer should see first: each has a frame, a place, and a reason in words."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamdeid.core.boxes import overlaps
from streamdeid.core.choices import TARGETS
from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.wording import count
from streamdeid.corrections.rows import KEPT, Row
from streamdeid.corrections.track_file import Track, TrackFile

_GUESSED_FRAMES = 10  # more than a track's ends are extended by
_STARTS = "is first found in the next frame, in mid-picture. Already in view here?"
_ENDS = "was lost in mid-picture. Still in view here?"
_SEAM_OVERLAP = 0.5
Moment = tuple[int, Row, str]  # the frame to look at, the row that tells where, and why


def doubts_of(track: Track, name: str, file: TrackFile) -> Iterator[dict[str, Any]]:
    # A face that turns away is no doubt while the head is still followed. What is nobody's comes and goes by nature.
    kinds = [rows for kind, rows in track.by_kind.items() if not TARGETS[kind].spares_kept_people]
    surest = {row.frame: row for row in sorted(itertools.chain(*reversed(kinds)), key=lambda row: row.score > 0)}
    if not (rows := sorted(surest.values())):
        return
    moments = [*_breaks(rows, file), *_guesses(rows), *_outcomes(track, rows, file)]
    for frame, row, reason in moments:
        if row.right > 0 and row.bottom > 0 and row.left < file.width and row.top < file.height:
            yield {"frame": frame, "what": f"{name} {reason}", "track": track.id, "box_px": row.corners}


def in_order(doubts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """By time. Where one track takes over from another on the spot, as after a split, nothing is uncovered."""
    starts = defaultdict(list)
    for doubt in doubts:
        if doubt["what"].endswith(_STARTS):
            starts[doubt["frame"] + 1].append(doubt)
    seams = set()
    for end in (doubt for doubt in doubts if doubt["what"].endswith(_ENDS)):
        for start in starts.get(end["frame"], ()):
            if overlaps(np.array(end["box_px"]), np.array([start["box_px"]]))[0] > _SEAM_OVERLAP:
                seams |= {end["what"], start["what"]}
    return sorted((doubt for doubt in doubts if doubt["what"] not in seams), key=lambda doubt: doubt["frame"])


def _breaks(rows: list[Row], file: TrackFile) -> Iterator[Moment]:
    def is_mid_picture(row: Row) -> bool:
        return row.left > 0 and row.top > 0 and row.right < file.width and row.bottom < file.height

    first, last = rows[0], rows[-1]
    if first.frame and is_mid_picture(first):
        yield first.frame - 1, first, _STARTS
    if last.frame + 1 < len(file.times_seconds) and is_mid_picture(last):
        yield last.frame + 1, last, _ENDS
    for row, following in itertools.pairwise(rows):
        if gap := following.frame - row.frame - 1:
            yield row.frame + 1, row, f"is lost for {count(gap, 'frame')} from here. In view meanwhile?"


def _guesses(rows: list[Row]) -> Iterator[Moment]:
    for is_guessed, group in itertools.groupby(rows, lambda row: row.score == 0):
        if is_guessed and len(guessed := list(group)) >= _GUESSED_FRAMES:
            middle = guessed[len(guessed) // 2]
            yield middle.frame, middle, f"was not seen for {len(guessed):,} frames, so this is a guess. Is it right?"


def _outcomes(track: Track, rows: list[Row], file: TrackFile) -> Iterator[Moment]:
    for outcome, group in itertools.groupby(rows, lambda row: row.outcome):
        row = next(group)
        if outcome == KEPT and track.action == "auto" and file.settings.get("keep"):
            yield row.frame, row, "matches a photo, and stays visible from here. Is it the right person?"
        elif outcome == MaskReason.FAILED:
            yield row.frame, row, "could not be given a stranger's face because of an error, and is masked."
