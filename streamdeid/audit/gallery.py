"""The few worst frames of a whole audit."""

from streamdeid.audit.frames import FramePair
from streamdeid.audit.snapshots import Snapshot
from streamdeid.audit.track import MeasuredTrack
from streamdeid.core.regions import Region

SNAPSHOTS = 12


class Gallery:
    def __init__(self, size: int) -> None:
        self._size = size
        self._pictured: list[MeasuredTrack] = []

    def offer(self, track: MeasuredTrack, pair: FramePair, region: Region, severity: float) -> None:
        if self._size and severity > track.severity:
            track.severity, track.snapshot = severity, Snapshot.take(pair, region)

    def close(self, track: MeasuredTrack, *, matters: bool = True) -> None:
        """For a track that has ended. Only the worst keep their pictures."""
        if not matters:
            track.snapshot = None
        elif track.snapshot:
            self._pictured = sorted([*self._pictured, track], key=lambda pictured: -pictured.severity)
            if len(self._pictured) > self._size:
                self._pictured.pop().snapshot = None
