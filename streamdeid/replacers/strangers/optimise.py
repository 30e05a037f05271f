"""Give each face its track's latent."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import TrackedFrame
from streamdeid.core.stage import Stage, with_look_ahead
from streamdeid.core.tally import Tally
from streamdeid.replacers.strangers.on_demand import StarterOnDemand
from streamdeid.settings import Settings

if TYPE_CHECKING:
    from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter

START_LOOK_AHEAD_FRAMES = 5  # a track's first frame is often its worst, so its stranger is chosen on a few
FADE_FRAMES = 4  # between a stranger and a mask


class Optimise(Stage[TrackedFrame, TrackedFrame]):
    name = "optimise"
    takes_turns = True

    def __init__(self, warm_starter: "WarmStarter | StarterOnDemand", settings: Settings, tally: Tally) -> None:
        self._warm_starter, self._tally = warm_starter, tally
        self._look_ahead_frames = min(START_LOOK_AHEAD_FRAMES, settings.look_ahead_frames)
        self._fades: dict[int, float] = {}  # by track, in the frame before

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record, later in with_look_ahead(records, self._look_ahead_frames):
            with self._tally.masking_on_error(self.name):
                self._optimise(record, later)
            self._fade(record, later)
            self._warm_starter.forget_all_but(record.live_tracks)
            self._tally.optimiser_steps = self._warm_starter.steps_taken
            yield record

    def _optimise(self, record: TrackedFrame, later: deque[TrackedFrame]) -> None:
        observations = {face.track: [face.observation] for face in record.faces if face.observation}
        for face in (face for other in later for face in other.faces):
            if face.observation and face.track in observations:
                observations[face.track].append(face.observation)
        seeds = {face.track: face.stranger_seed for face in record.faces if face.stranger_seed is not None}
        latents = self._warm_starter.advance(observations, seeds, hurried=record.hurried)
        for face in record.faces:
            face.latent = latents.get(face.track)
            if face.observation and face.latent is None:
                face.mask_reason = MaskReason.TOO_SIMILAR

    def _fade(self, record: TrackedFrame, later: deque[TrackedFrame]) -> None:
        """Fades happen only in frames that have a stranger, so a see-through mask never lies over a real face."""
        coming = [{face.track for face in other.faces if not face.observation} for other in later]
        for face in record.faces:
            frames_to_mask = next((n for n, masked in enumerate(coming, 1) if face.track in masked), FADE_FRAMES)
            leaving = self._fades.get(face.track, 0.0) - 1 / FADE_FRAMES
            face.fade = 1.0 if face.latent is None else max(0.0, leaving, 1 - frames_to_mask / FADE_FRAMES)
        self._fades = {face.track: face.fade for face in record.faces}
