"""Find the faces in each frame, and link them into tracks."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamdeid.detection.detector import Detector
from streamdeid.detection.video_search import Pyramid, VideoSearch
from streamdeid.job.records import Face, TrackedFrame
from streamdeid.media import Frame
from streamdeid.runtime.stage import Stage, with_look_ahead
from streamdeid.settings import Settings
from streamdeid.tracking.cuts import CutFinder
from streamdeid.tracking.tracker import WEAK_SHARE, Tracker


class DetectAndTrack(Stage[Frame, TrackedFrame]):
    """An error here stops the job: without boxes, nothing says where the faces are."""

    name = "detect"
    takes_turns = True

    def __init__(self, detector: Detector, settings: Settings) -> None:
        self._look_ahead_frames = settings.look_ahead_frames
        sure_score = detector.sure_score * (1.5 - settings.sensitivity)
        self._search = VideoSearch(detector, least_score=WEAK_SHARE * sure_score, sure_score=sure_score)
        self._tracker = Tracker(sure_score=sure_score, extend_frames=settings.extend_frames)
        self._cuts = CutFinder()
        self._prepared: dict[Frame, tuple[np.ndarray, Pyramid]] = {}

    def prepare(self, record: Frame) -> None:
        self._prepared[record] = (rgb := record.rgb()), self._search.prepare(rgb)

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        for frame, later in with_look_ahead(map(self._detect, records), self._look_ahead_frames):
            if frame.index == 0 and not later:
                self._tracker.confirm_for_still()
            faces = [Face(*pair) for pair in self._tracker.faces_at(frame.index).items()]
            yield TrackedFrame(frame, faces, self._tracker.live_tracks)

    def _detect(self, frame: Frame) -> Frame:
        rgb, pyramid = self._prepared.pop(frame, None) or (frame.rgb(), None)
        cut = self._cuts.is_cut(rgb)
        faces = self._search.detect(rgb, cut, pyramid)
        self._tracker.update(frame.index, faces, cut=cut, time_seconds=frame.time_seconds)
        return frame
