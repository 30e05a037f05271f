"""One latent per track: fully optimised once, then carried, checked now and then, and corrected when it drifts."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from streamdeid.core.records import Observation
from streamdeid.replacers.packs.pack import AnyPack
from streamdeid.replacers.strangers.optimiser.batches import Batches
from streamdeid.replacers.strangers.optimiser.descent import Optimiser, RealFaces
from streamdeid.settings import Settings

BATCH_FACES = 16
IDENTITY_SMOOTHING = 0.4  # the newest frame's share in the running mean of the real identity

# An error is the distance of the similarity, a cosine, from its target. Drift is how much the error has grown.
SMALL_DRIFT = 0.1
LARGE_DRIFT = 1.8 * SMALL_DRIFT

# These bring a check forward. Real pixels stay where a hand is in front, so the occluded share is a risk.
CHECK_AFTER_TURN_DEGREES = 12
CHECK_AFTER_OCCLUDED_SUM = 0.7  # the occluded share, times the frames since the last check
CHECK_AFTER_OCCLUDED_RISE = 0.08  # in the occluded share, since the last check

RELAXED_SHARE = 0.2  # of what corrections have added, given back at a check that follows an easy one
_LEAST_CORRECTED = 0.05  # as a root mean square

HIDDEN_BETWEEN_SHARES, OCCLUDED_ALLOWANCE = (0.08, 0.22), 0.3


class Correction(NamedTuple):
    steps: int
    rate_scale: float  # times the pack's learning rate


SMALL_CORRECTION, LARGE_CORRECTION = Correction(2, 0.4), Correction(6, 0.5)


@dataclass
class _LatentState:
    """What the optimiser keeps for one track."""

    anchor: torch.Tensor
    latent: torch.Tensor
    observation: Observation
    checked_facing: np.ndarray
    checked_occluded_share: float = 0.0
    identity: torch.Tensor | None = None  # a running mean of the real face's, which is steadier than one frame's
    initial_error: float = 0.0  # after the full optimisation
    initial_latent: torch.Tensor | None = None
    drift: float = 0.0  # at the last check
    safe: bool = False
    unchecked_frames: int = 0


class WarmStarter:
    def __init__(self, pack: AnyPack, settings: Settings, random: np.random.Generator) -> None:
        self._pack, self._settings, self._random = pack, settings, random
        self._optimiser = Optimiser(pack, settings.weights.model_dump(exclude_none=True))
        self._tracks: dict[int, _LatentState] = {}
        self._batches = Batches(BATCH_FACES)
        self.steps_taken = 0

    def __contains__(self, number: int) -> bool:
        return number in self._tracks

    def adopt(self, other: "WarmStarter") -> None:
        """Take over tracks that were started elsewhere. Their faces have moved on, so each is checked at once."""
        for track in other._tracks.values():
            track.safe = False
        self._tracks |= other._tracks

    def forget_all_but(self, live: Collection[int]) -> None:
        self._tracks = {number: track for number, track in self._tracks.items() if number in live}

    @torch.no_grad()
    def advance(
        self,
        faces: Mapping[int, Sequence[Observation]],
        seeds: Mapping[int, int] | None = None,
        *,
        hurried: bool = False,
    ) -> dict[int, torch.Tensor]:
        """`faces` holds, by track, this frame's observation and then any later ones.

        A face that is still too similar to the real one has no latent in the result.
        """
        for number in self._tracks.keys() - faces.keys():
            self._tracks[number].safe = False  # whoever comes back on this track is checked at once
        tracks = [self._carry(number, seen, (seeds or {}).get(number)) for number, seen in faces.items()]
        # Checks cost half as much in a batch, so when one track is due, those that are half way join it.
        every_frames = self._settings.check_every_frames
        if any(track.unchecked_frames >= every_frames for track in tracks):
            every_frames = max(1, every_frames // 2)
        due = [track for track in tracks if track.unchecked_frames >= every_frames or _needs_early_check(track)]
        self._batches.run(partial(self._check, hurried=hurried), due)
        return {number: self._tracks[number].latent for number in faces if self._tracks[number].safe}

    def _carry(self, number: int, observations: Sequence[Observation], seed: int | None) -> _LatentState:
        current = observations[0]
        if (track := self._tracks.get(number)) is None:
            anchor = self._pack.start(observations, self._random if seed is None else np.random.default_rng(seed))
            track = self._tracks[number] = _LatentState(anchor, anchor, current, current.facing)
        else:
            track.anchor = self._pack.carry(track.anchor, track.observation, current)
            track.latent = self._pack.carry(track.latent, track.observation, current)
            track.observation = current
            track.unchecked_frames += 1
        if not self._settings.warm_start or not math.isfinite(track.latent.sum()):
            track.latent, track.identity, track.safe = track.anchor, None, False
        return track

    def _check(self, tracks: Sequence[_LatentState], *, hurried: bool) -> None:
        new, carried = ([t for t in tracks if (t.identity is None) == wanted] for wanted in (True, False))
        for track in tracks:
            track.safe = False  # until shown otherwise, even if this check raises
        if new:
            self._optimise_fully(new)
            # A turned or dim face converges slowly. This second pass happens once, before the track is shown.
            most = self._pack.retry_above_error
            far_off = [t for t in new if t.identity is not None and (t.initial_error > most or not t.safe)]
            if far_off and self._settings.warm_start and not hurried:
                self._optimise_fully(far_off)
        if carried:
            for track in () if hurried else carried:
                _relax(track)
            real_faces = self._real_faces(carried)
            corrections = list(map(_correction_for, carried, self._verify(carried, real_faces)))
            for correction in () if hurried else (SMALL_CORRECTION, LARGE_CORRECTION):
                if rows := [row for row, needed in enumerate(corrections) if needed == correction]:
                    self._optimise([carried[row] for row in rows], _rows(self._pack, real_faces, rows), *correction)

    def _optimise_fully(self, tracks: list[_LatentState]) -> None:
        for track in tracks:
            track.safe = False
        errors = self._optimise(tracks, self._real_faces(tracks), self._settings.steps, 1.0)
        for track, error in zip(tracks, errors, strict=True):
            track.initial_error, track.initial_latent, track.drift = error, track.latent, 0.0

    def _optimise(
        self, tracks: list[_LatentState], real_faces: RealFaces, steps: int, rate_scale: float
    ) -> list[float]:
        latents = self._optimiser.descend(real_faces, torch.stack([t.latent for t in tracks]), steps, rate_scale)
        self.steps_taken += steps * len(tracks)
        for track, latent in zip(tracks, latents, strict=True):
            track.latent, track.safe = latent, False
        return self._verify(tracks, real_faces)

    def _real_faces(self, tracks: list[_LatentState]) -> RealFaces:
        observations = [track.observation for track in tracks]
        real = self._pack.view(observations)
        pairs = zip(tracks, self._pack.identities(real), strict=True)
        identities = torch.stack(
            [now if t.identity is None else t.identity.lerp(now, IDENTITY_SMOOTHING * _clarity(t)) for t, now in pairs]
        )
        anchors = torch.stack([track.anchor for track in tracks])
        return RealFaces(observations, real, identities, anchors)

    def _verify(self, tracks: list[_LatentState], real_faces: RealFaces) -> list[float]:
        """Mark which latents are safe to show, and give each one's distance from the target."""
        attempt = self._optimiser.attempt(real_faces, torch.stack([track.latent for track in tracks]))
        to_frame = (self._pack.identities(attempt.rendered) * self._pack.identities(attempt.real)).sum(dim=1)
        # A hand is the same in both pictures. Were it really the face, the running mean would still show that.
        allowances = [0.0 if t.identity is None else OCCLUDED_ALLOWANCE * (1 - _clarity(t)) for t in tracks]
        worst = torch.maximum(attempt.similarity, to_frame - to_frame.new_tensor(allowances))
        verdicts = self._optimiser.is_safe(attempt, worst)
        for track, identity, similarity, safe in zip(
            tracks, real_faces.identities, worst.tolist(), verdicts, strict=True
        ):
            track.safe = safe
            track.identity = identity if math.isfinite(similarity) else None
            track.checked_facing, track.unchecked_frames = track.observation.facing, 0
            track.checked_occluded_share = track.observation.occluded_share
        return (attempt.similarity - self._pack.identity_target).abs().tolist()


def _clarity(track: _LatentState) -> float:
    """1 for a face that shows, in glasses or not, and 0 for one behind a hand."""
    return float(np.interp(track.observation.held_share, HIDDEN_BETWEEN_SHARES, (1, 0)))


def _relax(track: _LatentState) -> None:
    """What a turn or a hand called for would leave the stranger overdone for the rest of the track."""
    if track.initial_latent is not None and track.drift < SMALL_DRIFT / 2:
        added = track.latent - track.initial_latent
        if added.square().mean() > _LEAST_CORRECTED**2:
            track.latent = track.latent - RELAXED_SHARE * added


def _correction_for(track: _LatentState, error: float) -> Correction | None:
    track.drift = error - track.initial_error if track.safe else math.inf
    if track.drift > LARGE_DRIFT:
        return LARGE_CORRECTION
    return SMALL_CORRECTION if track.drift > SMALL_DRIFT else None


def _needs_early_check(track: _LatentState) -> bool:
    turned = track.checked_facing @ track.observation.facing < math.cos(math.radians(CHECK_AFTER_TURN_DEGREES))
    occluded = track.observation.occluded_share
    more_occluded = (
        occluded > track.checked_occluded_share + CHECK_AFTER_OCCLUDED_RISE
        or occluded * track.unchecked_frames > CHECK_AFTER_OCCLUDED_SUM
    )
    return not track.safe or turned or more_occluded


def _rows(pack: AnyPack, real_faces: RealFaces, rows: list[int]) -> RealFaces:
    """Some of a batch of carried tracks."""
    if len(rows) == len(real_faces.observations):
        return real_faces  # which keeps the network outputs that its view has cached
    observations = [real_faces.observations[row] for row in rows]
    return RealFaces(observations, pack.view(observations), real_faces.identities[rows], real_faces.anchors[rows])
