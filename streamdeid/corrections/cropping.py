"""Release 0.1.0 ignored a video's crop, so the tracks that it saved are in the pixels of the whole picture."""

from pathlib import Path

import numpy as np

from streamdeid.corrections.boxes import Box
from streamdeid.corrections.track_file import TrackFile
from streamdeid.media import open_source


def within_crop(file: TrackFile, video: Path) -> TrackFile:
    """The same tracks in the pixels of the cropped picture, or the file itself if it is in those already."""
    if file.version > 1:
        return file
    with open_source(video) as source:
        left, top, right, bottom = source.cropped_px
        frame = next(source.frames()) if any(source.cropped_px) else None
    if (
        frame is None
        or abs(file.width - left - right - frame.width) + abs(file.height - top - bottom - frame.height) > 2
    ):
        return file
    moved, shift = file.model_copy(deep=True), np.array([left, top] * 2)
    moved.width, moved.height = frame.width, frame.height
    for track in moved.tracks:
        track.faces = [
            row._replace(**dict(zip(row._fields[1:5], (row.corners - shift).tolist(), strict=True)))
            for row in track.faces
        ]
    for finding in moved.findings:
        finding.box_px = tuple(np.subtract(finding.box_px, shift).tolist())
    moved.boxes = [kept for box in moved.boxes if (kept := _moved(box, shift, (frame.width, frame.height)))]
    return moved


def _moved(box: Box, shift: np.ndarray, size: tuple[int, int]) -> Box | None:
    """With key frames where it enters and leaves the picture. None if it lay wholly in what the crop hides."""
    places = ((frame, box.at(frame) - shift) for frame in range(box.first_frame, box.last_frame + 1))
    shown = [
        (frame, at[0], at[1], at[2], at[3]) for frame, at in places if (at[2:] > 1).all() and (at[:2] < size).all()
    ]
    ends = list(dict.fromkeys(shown[:1] + shown[-1:]))
    return Box(first_frame=ends[0][0], last_frame=ends[-1][0], key_frames=ends) if ends else None
