"""What a person chose to leave in a file, or corrected in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamdeid.core.boxes import overlaps
from streamdeid.core.choices import TARGETS
from streamdeid.core.regions import Region
from streamdeid.corrections.saved_settings import shaping
from streamdeid.corrections.track_file import TrackFile
from streamdeid.settings import Settings
from streamdeid.times import end_of

_SAME_REGION_OVERLAP = 0.3


@dataclass(frozen=True)
class OnPurpose:
    regions: Mapping[int, Sequence[Region]] = field(default_factory=dict)  # those that are kept, by frame
    kept: Sequence[dict[str, Any]] = ()  # for each photo, where its person was found
    corrections: Sequence[dict[str, Any]] = ()
    settings: dict[str, Any] | None = None  # those that made the output, where they are known


def for_the_record(values: dict[str, Any]) -> dict[str, Any]:
    """From the settings that are not at their defaults. The seed is a key to the strangers, so it stays out."""
    always = Settings().model_dump(mode="json", include={"mode", "similarity"})
    shown = always | {key: value for key, value in shaping(values).items() if key not in ("audit", "coverage_only")}
    return shown | ({"seed": "given"} if "seed" in shown else {})


def corrections_in(tracks: TrackFile) -> list[dict[str, Any]]:
    """In order of time. A muted stretch is on the original's timeline, and the rest are on the output's."""
    times = tracks.times_seconds
    spans: list[tuple[str, tuple[int, int]]] = [
        (track.action, track.span) for track in tracks.tracks if track.action != "auto"
    ]
    spans += [("box", (box.first_frame, box.last_frame)) for box in tracks.boxes]
    stretches = [(kind, times[first], end_of(last, times)) for kind, (first, last) in spans]
    stretches += [("mute", *stretch) for stretch in tracks.mute]
    return [
        {"kind": kind, "start_seconds": round(start, 3), "end_seconds": round(end, 3)}
        for kind, start, end in sorted(stretches, key=lambda stretch: stretch[1])
    ]


def excused(regions: Sequence[Region], kept: Sequence[Region]) -> set[int]:
    """Indices into `regions`, which are of one kind. Each kept region excuses one, and not a neighbour as well."""
    if not regions:
        return set()
    kind, boxes_px = regions[0].kind, np.array([region.box_px for region in regions])
    fits = [_fit(kind, boxes_px, one) for one in kept]
    return {int(fit.argmax()) for fit in fits if fit.max() > _SAME_REGION_OVERLAP}


def _fit(kind: str, boxes_px: np.ndarray, kept: Region) -> np.ndarray:
    """A kept head's face is kept too. A kept body's is not: it is too easily that of someone behind."""
    if kept.kind == kind:
        return overlaps(kept.box_px, boxes_px)
    if (kept.kind,) == TARGETS[kind].part_of[:1] and TARGETS[kept.kind].part_of:
        return TARGETS[kind].fit(boxes_px, kept.box_px[None], kept.kind)[:, 0]
    return np.zeros(len(boxes_px))
