"""Small pictures of a track's worst frame, for a page that was asked to show faces."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.audit.frames import FramePair
from streamdeid.core.regions import Region
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import Window

_CROP_PX, _PLACE_PX = 144, 256
_OUTLINE_RGB = (255, 196, 0)


@dataclass(frozen=True)
class Snapshot:
    """JPEG files. Any of them may show a real face."""

    time_seconds: float
    place: bytes
    original: bytes
    anonymised: bytes

    @classmethod
    def take(cls, pair: FramePair, region: Region) -> "Snapshot":
        window = Window(region.centre_px, 1.2 * region.size_px, 0.0).to_picture
        crops = (_jpeg(cut(rgb, window, _CROP_PX)) for rgb in (pair.original, pair.anonymised))
        return cls(pair.time_seconds, _jpeg(_place(pair, region)), *crops)


def _place(pair: FramePair, region: Region) -> np.ndarray:
    scale = _PLACE_PX / max(pair.size)
    size = [max(1, round(side * scale)) for side in pair.size]
    place = cv2.resize(pair.anonymised, size, interpolation=cv2.INTER_AREA)
    left, top, right, bottom = np.rint(region.box_px * scale).astype(int).tolist()
    return cv2.rectangle(place, (left, top), (right, bottom), _OUTLINE_RGB, 2)


def _jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
