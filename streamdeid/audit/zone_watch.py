"""Check that the zones of one pair of files were painted over."""

import cv2
import numpy as np

from streamdeid.audit.frames import FramePair
from streamdeid.audit.gallery import Gallery
from streamdeid.audit.track import Note, ZoneTrack
from streamdeid.core.regions import Region
from streamdeid.replacers.masks import SOLID_RGB
from streamdeid.vision.zones import Zones, zone_mask

_CELL_PX, _EDGE_PX = 8, 2  # in the output. Encoding smears a zone's edge
_LEAST_CELL_SHARE = 0.2  # that must lie in a zone. A thin zone fills no cell
_UNPAINTED_LEVELS = 16
_NEARER_RATIO = 4  # a cell shows if it is so many times nearer the original than the paint. A label is near neither


class ZoneWatch:
    def __init__(self, zones: Zones, gallery: Gallery) -> None:
        self._zones, self._gallery, self._track = zones, gallery, ZoneTrack()
        self._inside: np.ndarray | None = None  # 255 in the zones, but for their edges

    def look(self, pair: FramePair) -> None:
        if not self._zones:
            return
        grid = [max(1, round(side / pair.shrink / _CELL_PX)) for side in pair.size]
        if self._inside is None:
            kernel = np.ones((2 * round(_EDGE_PX * pair.shrink) + 1,) * 2, np.uint8)
            self._inside = cv2.erode(zone_mask(self._zones, pair.size) * np.uint8(255), kernel)
        shares = _means(self._inside, grid) / 255
        from_original, from_paint = (
            _means(cv2.copyTo(cv2.absdiff(pair.anonymised, other), self._inside), grid).mean(axis=2)
            for other in (pair.reference, np.full_like(pair.anonymised, SOLID_RGB))
        )
        cells = shares >= _LEAST_CELL_SHARE
        showing = cells & (from_paint > np.maximum(_UNPAINTED_LEVELS * shares, _NEARER_RATIO * from_original))
        if showing.any():
            left, top, width, height = cv2.boundingRect(showing.view(np.uint8))
            box_px = np.array([left, top, left + width, top + height]) * np.tile(np.divide(pair.size, grid), 2)
            self._track.add_row(pair, box_px, showing.sum() / cells.sum(), Note.NONE)
            self._gallery.offer(self._track, pair, Region(box_px, roll=0.0, score=1.0), 1.0)

    def finish(self) -> list[ZoneTrack]:
        self._gallery.close(self._track)
        return [self._track] if len(self._track.rows) else []


def _means(values: np.ndarray, grid: list[int]) -> np.ndarray:
    return cv2.resize(values, grid, interpolation=cv2.INTER_AREA)
