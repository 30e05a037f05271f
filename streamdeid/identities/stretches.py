"""Split each track where it may have slid from one person to another."""

from collections import defaultdict
from dataclasses import dataclass, field

import cv2
import numpy as np

from streamdeid.core.boxes import areas, shared_areas
from streamdeid.core.choices import TARGETS
from streamdeid.core.records import TrackedFrame
from streamdeid.core.regions import Region
from streamdeid.core.shapes import whole_pixels
from streamdeid.media import Frame

_LONGEST_GAP_SECONDS = 0.7
_LARGEST_JUMP, _LARGEST_GROWTH = 0.6, 1.5  # between two sightings: in sizes, and as a ratio of sizes
_CROWDED_SHARE = 0.25  # of the smaller of two boxes
_THUMBNAIL_PX, _SLACK_PX = 20, 3
_SAME_LOOK, _SAME_COLOUR_LEVELS = 0.62, 28  # a correlation, and a difference of mean colours


@dataclass(frozen=True)
class _Sighting:
    region: Region
    seconds: float
    thumbnail: np.ndarray

    def follows(self, earlier: "_Sighting") -> bool:
        sizes = self.region.size_px, earlier.region.size_px
        jump = np.linalg.norm(self.region.centre_px - earlier.region.centre_px) / max(sizes)
        is_near = jump < _LARGEST_JUMP and max(sizes) < _LARGEST_GROWTH * min(sizes)
        middle = earlier.thumbnail[_SLACK_PX:-_SLACK_PX, _SLACK_PX:-_SLACK_PX]
        look = cv2.matchTemplate(self.thumbnail, middle, cv2.TM_CCOEFF_NORMED).max()
        colour = np.abs(np.subtract(cv2.mean(self.thumbnail), cv2.mean(earlier.thumbnail))).max()
        return bool(is_near and look > _SAME_LOOK and colour < _SAME_COLOUR_LEVELS)


@dataclass
class _Followed:
    stretches: list[list[int]] = field(default_factory=lambda: [[]])
    last: dict[str, _Sighting] = field(default_factory=dict)  # by kind, within the stretch
    guessed: int = 0  # how many of the stretch's last frames had only an inferred box
    goes_on_at: int | None = None  # in a split video, the last stretch's first frame in the next part

    def split(self) -> None:
        """The guessed frames before a break may show either person, so they belong to no stretch."""
        stretch = self.stretches[-1]
        del stretch[len(stretch) - self.guessed :]
        self.stretches += [[]] if stretch else []
        self.last, self.guessed = {}, 0


class Stretches:
    """Within a stretch nobody else came near, and the person neither jumped, nor vanished, nor changed their look."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Followed] = defaultdict(_Followed)

    def of(self, track: int) -> list[list[int]]:
        return self._tracks[track].stretches

    def by_track(self) -> dict[int, list[list[int]]]:
        return {track: followed.stretches for track, followed in self._tracks.items()}

    def add_part(self, track: int, stretches: list[list[int]], part: range) -> None:
        """Two parts' stretches become one only where the earlier part saw its own go on into the later's."""
        followed = self._tracks[track]
        if begun := [stretch for stretch in stretches if stretch and stretch[0] < part.stop]:
            own = [[frame for frame in stretch if frame < part.stop] for stretch in begun]
            if own[0][0] == followed.goes_on_at:
                followed.stretches[-1] += own.pop(0)
            followed.stretches += own
            followed.goes_on_at = next((frame for frame in begun[-1] if frame >= part.stop), None)

    def note(self, record: TrackedFrame) -> None:
        parts: dict[int, list[Region]] = defaultdict(list)
        for tracked in record.regions:
            parts[tracked.track].append(tracked.region)
        for track, regions in parts.items():
            # A face tells people apart best, then a head.
            regions.sort(key=lambda region: (region.score == 0, -len(TARGETS[region.kind].part_of)))
            others = [t.region.box_px for t in record.regions if t.track != track and t.region.kind == regions[0].kind]
            self._follow(self._tracks[track], regions, np.reshape(others, (-1, 4)), record.frame)

    def _follow(self, track: _Followed, regions: list[Region], others_px: np.ndarray, frame: Frame) -> None:
        box_px = regions[0].box_px
        if (shared_areas(box_px, others_px) > _CROWDED_SHARE * np.minimum(areas(box_px), areas(others_px))).any():
            track.split()
            return
        seen = {region.kind: sighting for region in regions if region.score and (sighting := _sighting(region, frame))}
        since = frame.time_seconds - _LONGEST_GAP_SECONDS
        earlier = {kind: sighting for kind, sighting in track.last.items() if sighting.seconds >= since}
        comparable = next((kind for kind in seen if kind in earlier), None)
        if seen and track.last and not (comparable and seen[comparable].follows(earlier[comparable])):
            track.split()
        track.stretches[-1].append(frame.index)
        track.last |= seen
        track.guessed = 0 if seen else track.guessed + 1


def _sighting(region: Region, frame: Frame) -> _Sighting | None:
    left, top, right, bottom = whole_pixels(region.box_px, (frame.width, frame.height))
    if right <= left or bottom <= top:
        return None
    thumbnail = cv2.resize(frame.read(left, top, right, bottom), (_THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)
    return _Sighting(region, frame.time_seconds, thumbnail)
