"""Have the pack observe each face."""

import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import Observation, TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage
from streamdeid.core.tally import Tally
from streamdeid.media import Frame
from streamdeid.replacers.strangers.on_demand import PackOnDemand, opened
from streamdeid.settings import Settings
from streamdeid.vision.mesh.fitting import MeshFitter

if TYPE_CHECKING:
    from streamdeid.replacers.packs.pack import AnyPack

# Fitting a new mesh costs several times as much as tracking one, and most regions where it fails are not faces.
ALWAYS_RETRY_FRAMES, RETRY_EVERY_FRAMES = 6, 4
# Other rolls than the detector's cost five times as much again, so until a track has shown a face they are tried less.
ANY_ROLL_EVERY_FRAMES = 3 * RETRY_EVERY_FRAMES
SIZE_HYSTERESIS = 0.9  # or a face near the smallest size would flicker between stranger and mask


class AlignAndInvert(Stage[TrackedFrame, TrackedFrame]):
    name = "align"
    takes_turns = True

    def __init__(self, pack: "AnyPack | PackOnDemand", settings: Settings, tally: Tally) -> None:
        self._pack, self._smallest_px, self._tally = pack, settings.smallest_face_px, tally
        self._previous: dict[int, Observation] = {}
        self._hidden_frames: dict[int, int] = {}  # by track, without a break
        self._sure_tracks: set[int] = set()  # these have surely shown a face. Any other is masked, and gets no stranger

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            for face in record.faces:
                self._observe(record.frame, face)
            self._previous = {face.track: face.observation for face in record.faces if face.observation}
            hidden = (face.track for face in record.faces if face.mask_reason == MaskReason.HIDDEN)
            self._hidden_frames = {track: self._hidden_frames.get(track, 0) + 1 for track in hidden}
            self._sure_tracks &= record.live_tracks
            yield record

    def _observe(self, frame: Frame, face: TrackedRegion) -> None:
        seen: Observation | MaskReason | None = face.mask_reason  # stays, if a step fails
        with self._tally.masking_on_error(self.name):
            seen = self._reason_to_mask(frame, face)
        if seen is None:
            pack, seen = self._opened_pack(), face.mask_reason  # a pack that cannot load stops the job
            with self._tally.masking_on_error(self.name):
                seen = pack.observe(frame, face.region, self._previous.get(face.track))
        if isinstance(seen, MaskReason):
            face.mask_reason = seen
        else:
            face.observation = seen

    def _reason_to_mask(self, frame: Frame, face: TrackedRegion) -> MaskReason | None:
        """What can be told without the pack."""
        if face.mask_only:
            return face.mask_reason
        if face.region.size_px < self._smallest_px * (SIZE_HYSTERESIS if face.track in self._previous else 1.0):
            return MaskReason.TOO_SMALL
        hidden_frames = self._hidden_frames.get(face.track, 0)
        if hidden_frames > ALWAYS_RETRY_FRAMES and hidden_frames % RETRY_EVERY_FRAMES:
            return MaskReason.HIDDEN
        any_roll = hidden_frames == RETRY_EVERY_FRAMES or not hidden_frames % ANY_ROLL_EVERY_FRAMES
        if face.track not in self._sure_tracks and not _fitter().is_surely_a_face(frame, face.region, any_roll):
            return MaskReason.HIDDEN
        self._sure_tracks.add(face.track)
        return None

    def _opened_pack(self) -> "AnyPack":
        began = time.perf_counter()
        pack = opened(self._pack)
        self._tally.loading_seconds += time.perf_counter() - began
        return pack


@cache
def _fitter() -> MeshFitter:
    return MeshFitter()
