"""Small pictures of a face's worst frame, for the page."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.audit.frames import FramePair
from streamdeid.core.regions import Region
from streamdeid.media import array_frame
from streamdeid.replacers.masks import Mask, solid
from streamdeid.targets.faces import face_shape
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.sightings import Sighting

_FACE_PX, _PLACE_PX = 144, 256
_PLACE_CELLS = 32  # along the frame, so that a face that was never detected cannot be made out either
_OUTLINE_RGB = (255, 196, 0)


@dataclass(frozen=True)
class Snapshot:
    """JPEG files. `anonymised` shows the real face too, wherever the tool failed."""

    time_seconds: float
    detail: float
    cosine: float
    place: bytes
    original: bytes
    anonymised: bytes

    @classmethod
    def take(
        cls, pair: FramePair, face: Region, everyone: Sequence[Sighting], detail: float, cosine: float
    ) -> "Snapshot":
        window = Window(face.centre_px, 1.2 * face.size_px, 0.0).to_picture
        crops = (_jpeg(cut(rgb, window, _FACE_PX)) for rgb in (pair.original, pair.anonymised))
        return cls(pair.time_seconds, detail, cosine, _jpeg(_place(pair.anonymised, face, everyone)), *crops)


def _place(rgb: np.ndarray, face: Region, everyone: Sequence[Sighting]) -> np.ndarray:
    """The whole frame as a mosaic, with every face painted out and this one outlined."""
    scale = _PLACE_PX / max(rgb.shape[:2])
    size = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
    frame = array_frame(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), 0, 0.0)
    for sighting in everyone:
        Mask(face_shape(sighting.region.box_px * scale, (frame.width, frame.height)), solid).paste_into(frame)
    cells = [max(1, side * _PLACE_CELLS // _PLACE_PX) for side in size]
    place = cv2.resize(
        cv2.resize(frame.rgb(), cells, interpolation=cv2.INTER_AREA), size, interpolation=cv2.INTER_NEAREST
    )
    left, top, right, bottom = np.rint(face.box_px * scale).astype(int).tolist()
    return cv2.rectangle(place, (left, top), (right, bottom), _OUTLINE_RGB, 2)


def _jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
