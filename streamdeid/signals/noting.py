"""Gather one file's signals, before anything is drawn on its frames."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamdeid.core.records import SafeFrame, TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage
from streamdeid.pipeline.chain import Chain
from streamdeid.signals.reading import CHANGES, SIGNALS, SignalReader
from streamdeid.vision.zones import Zones, zone_parts

COLUMNS = ("track", "frame", "time_seconds", "x", "y", *SIGNALS)
TRACK, FRAME = 0, 1
KeptFaces = Mapping[int, Sequence[TrackedRegion]]  # by frame
_LEAST_FRAMES_FOR_REST = 5


class NoteSignals(Stage[TrackedFrame, TrackedFrame]):
    name = "signals"
    takes_turns = True

    def __init__(self, reader: SignalReader, zones: Zones) -> None:
        self._reader, self._zones = reader, zones
        self._kept: KeptFaces = {}
        self._values = array("d")
        self._sure_tracks: set[int] = set()  # a lamp can get a mesh too

    def added_to(self, chain: Chain[SafeFrame], kept: KeptFaces | None = None) -> Chain[SafeFrame]:
        """The faces that are `kept` are in no record, and have signals too."""
        self._kept = kept or {}
        return replace(chain, decide=[*chain.decide, self])

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            for face in (*record.faces, *self._kept.get(record.frame.index, ())):
                if not self._is_painted_over(face, record):
                    self._note(face, record)
            yield record

    def noted_in(self, frames: range) -> dict[str, list[Any]]:
        """For `add_noted`, where a file is done in parts."""
        rows = np.reshape(self._values, (-1, len(COLUMNS)))
        wanted = (frames.start <= rows[:, FRAME]) & (rows[:, FRAME] < frames.stop)
        return {"values": rows[wanted].ravel().tolist(), "sure_tracks": sorted(self._sure_tracks)}

    def add_noted(self, noted: Mapping[str, list[Any]]) -> None:
        self._values.extend(noted["values"])
        self._sure_tracks.update(noted["sure_tracks"])

    def rows(self) -> np.ndarray:
        """In COLUMNS, by track and then by frame. NaN stands for what could not be read."""
        rows = np.array(self._values).reshape(-1, len(COLUMNS))
        rows = rows[np.argsort(rows[:, TRACK], kind="stable")]
        for own in np.split(rows, np.flatnonzero(np.diff(rows[:, TRACK])) + 1) if len(rows) else ():
            if int(own[0, TRACK]) not in self._sure_tracks:
                own[:, -len(SIGNALS) :] = np.nan
            changes = own[:, -len(CHANGES) :]
            read = changes[np.isfinite(changes[:, 0])]
            changes -= np.median(read, axis=0) if len(read) >= _LEAST_FRAMES_FOR_REST else np.nan
        return rows

    def _note(self, face: TrackedRegion, record: TrackedFrame) -> None:
        frame, region = record.frame, face.region
        signals = self._reader.read(frame, region)
        if signals and face.track not in self._sure_tracks and self._reader.fitter.is_surely_a_face(frame, region):
            self._sure_tracks.add(face.track)
        place = region.centre_px / (frame.width, frame.height)
        self._values.extend([face.track, frame.index, frame.time_seconds, *place])
        self._values.extend(signals or [np.nan] * len(SIGNALS))

    def _is_painted_over(self, face: TrackedRegion, record: TrackedFrame) -> bool:
        """What happens under a zone or a reviewer's box is not to be told in numbers either."""
        size = record.frame.width, record.frame.height
        x, y = face.region.centre_px.clip(0, np.subtract(size, 1)).astype(int).tolist()
        in_zones = (
            0 <= y - top < hidden.shape[0] and 0 <= x - left < hidden.shape[1] and hidden[y - top, x - left]
            for left, top, hidden in zone_parts(self._zones, size)
        )
        in_boxes = (left <= x <= right and top <= y <= bottom for left, top, right, bottom in record.solid_boxes_px)
        return any(in_zones) or any(in_boxes)
