"""Have the pack observe each face."""

from collections.abc import Iterable, Iterator
from functools import cache

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import Observation, TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage
from streamdeid.core.tally import Tally
from streamdeid.media import Frame
from streamdeid.replacers.packs.pack import AnyPack
from streamdeid.settings import Settings
from streamdeid.vision.mesh.fitting import MeshFitter

# Fitting a new mesh costs several times as much as tracking one, and most regions where it fails are not faces.
ALWAYS_RETRY_FRAMES, RETRY_EVERY_FRAMES = 6, 4
SIZE_HYSTERESIS = 0.9  # or a face near the smallest size would flicker between stranger and mask


class AlignAndInvert(Stage[TrackedFrame, TrackedFrame]):
    name = "align"
    takes_turns = True

    def __init__(self, pack: AnyPack, settings: Settings, tally: Tally) -> None:
        self._pack, self._smallest_px, self._tally = pack, settings.smallest_face_px, tally
        self._previous: dict[int, Observation] = {}
        self._hidden_frames: dict[int, int] = {}  # by track, without a break
        self._sure_tracks: set[int] = set()  # these have surely shown a face. Any other is masked, and gets no stranger

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            for face in record.faces:
                with self._tally.masking_on_error(self.name):
                    seen = self._observe(record.frame, face)
                    if isinstance(seen, MaskReason):
                        face.mask_reason = seen
                    else:
                        face.observation = seen
            self._previous = {face.track: face.observation for face in record.faces if face.observation}
            hidden = (face.track for face in record.faces if face.mask_reason == MaskReason.HIDDEN)
            self._hidden_frames = {track: self._hidden_frames.get(track, 0) + 1 for track in hidden}
            self._sure_tracks &= record.live_tracks
            yield record

    def _observe(self, frame: Frame, face: TrackedRegion) -> Observation | MaskReason:
        if face.mask_only:
            return face.mask_reason
        previous = self._previous.get(face.track)
        if face.region.size_px < self._smallest_px * (SIZE_HYSTERESIS if previous else 1.0):
            return MaskReason.TOO_SMALL
        if (
            hidden_frames := self._hidden_frames.get(face.track, 0)
        ) > ALWAYS_RETRY_FRAMES and hidden_frames % RETRY_EVERY_FRAMES:
            return MaskReason.HIDDEN
        seen = self._pack.observe(frame, face.region, previous)
        if not isinstance(seen, MaskReason) and face.track not in self._sure_tracks:
            if not _fitter().is_surely_a_face(frame, face.region):
                return MaskReason.HIDDEN
            self._sure_tracks.add(face.track)
        return seen


@cache
def _fitter() -> MeshFitter:
    return MeshFitter()
