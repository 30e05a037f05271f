"""One latent per track: fully optimised once, then carried, checked now and then, and nudged when it has drifted."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from streamdeid.core.records import Observation
from streamdeid.replacers.packs.criteria import View
from streamdeid.replacers.packs.pack import AnyPack
from streamdeid.replacers.strangers.optimiser.batches import Batches
from streamdeid.replacers.strangers.optimiser.descent import Optimiser, Subjects
from streamdeid.settings import Settings

BATCH_FACES = 16
DRIFT = 0.1  # how far the similarity may stray before the latent is nudged
HARD_MISS = 0.24  # a new track that ends this far from its target gets all the steps again
TURN_DEGREES = 12
LEFT_BETWEEN_CHECKS = 0.7  # what is left of a face behind a hand adds up over frames, and this much brings a check
UNCOVERING = 0.08  # so does this much more of it being left
NUDGE, SHOVE = (2, 0.3), (6, 0.5)  # steps and share of the rate: after a drift, and after a large one


@dataclass
class _Track:
    anchor: torch.Tensor
    latent: torch.Tensor
    observation: Observation
    checked_facing: np.ndarray
    checked_left_share: float = 0.0
    identity: torch.Tensor | None = None  # a running mean of the real face's, which is steadier than one frame's
    settled_miss: float = 0.0  # how near its target the full optimisation left the similarity
    lasting: bool = False  # it is known to have more than one frame
    safe: bool = False
    unchecked_frames: int = 0


class WarmStarter:
    def __init__(self, pack: AnyPack, settings: Settings, random: np.random.Generator) -> None:
        self._pack, self._settings, self._random = pack, settings, random
        self._optimiser = Optimiser(pack, settings.weights.model_dump(exclude_none=True))
        self._tracks: dict[int, _Track] = {}
        self._batches = Batches(BATCH_FACES)
        self._insists = settings.warm_start and any(term.track_weight for term in pack.criteria)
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

        A face that could not be made unlike enough has no latent in the result.
        """
        for number in self._tracks.keys() - faces.keys():
            self._tracks[number].safe = False  # whoever comes back on this track is checked at once
        tracks = [self._carry(number, seen, (seeds or {}).get(number)) for number, seen in faces.items()]
        # Checks cost half as much in a batch, so when one track's time is up, those that are half way go with it.
        every_frames = self._settings.check_every_frames
        if any(track.unchecked_frames >= every_frames for track in tracks):
            every_frames = max(1, every_frames // 2)
        due = [track for track in tracks if track.unchecked_frames >= every_frames or _has_changed(track)]
        self._batches.run(partial(self._check, hurried=hurried), due)
        return {number: self._tracks[number].latent for number in faces if self._tracks[number].safe}

    def _carry(self, number: int, observations: Sequence[Observation], seed: int | None) -> _Track:
        current = observations[0]
        if (track := self._tracks.get(number)) is None:
            anchor = self._pack.start(observations, self._random if seed is None else np.random.default_rng(seed))
            track = self._tracks[number] = _Track(
                anchor, anchor, current, current.facing, lasting=len(observations) > 1
            )
        else:
            track.anchor = self._pack.carry(track.anchor, track.observation, current)
            track.latent = self._pack.carry(track.latent, track.observation, current)
            track.observation = current
            track.unchecked_frames += 1
            if not track.lasting:  # optimised as a still picture, with no look-ahead to say otherwise
                track.lasting = True
                if self._insists:
                    track.identity, track.safe = None, False
        if not self._settings.warm_start or not track.latent.isfinite().all():
            track.latent, track.identity, track.safe = track.anchor, None, False
        return track

    def _check(self, tracks: Sequence[_Track], *, hurried: bool) -> None:
        new, carried = ([t for t in tracks if (t.identity is None) == wanted] for wanted in (True, False))
        for track in tracks:
            track.safe = False  # until shown otherwise, even if this check raises
        if new:
            self._settle(new)
            # A turned or dim face gives less to work with. A track pays for this once, and before it is shown.
            hard = [track for track in new if track.lasting and track.settled_miss > HARD_MISS]
            if hard and self._insists and not hurried:
                self._settle(hard)
        if carried:
            subjects = self._subjects(carried)
            strengths = list(map(_strength, carried, self._judge(carried, subjects)))
            for strength in () if hurried else (NUDGE, SHOVE):
                if rows := [row for row, needed in enumerate(strengths) if needed == strength]:
                    self._optimise([carried[row] for row in rows], _rows(subjects, rows), *strength)

    def _settle(self, tracks: list[_Track]) -> None:
        for track in tracks:
            track.safe = False
        misses = self._optimise(tracks, self._subjects(tracks), self._settings.steps, 1.0)
        for track, miss in zip(tracks, misses, strict=True):
            track.settled_miss = miss

    def _optimise(self, tracks: list[_Track], subjects: Subjects, steps: int, rate_share: float) -> list[float]:
        latents = self._optimiser.descend(subjects, torch.stack([t.latent for t in tracks]), steps, rate_share)
        self.steps_taken += steps * len(tracks)
        for track, latent in zip(tracks, latents, strict=True):
            track.latent, track.safe = latent, False
        return self._judge(tracks, subjects)

    def _subjects(self, tracks: list[_Track]) -> Subjects:
        observations = [track.observation for track in tracks]
        real = self._pack.view(observations)
        pairs = zip(tracks, self._pack.identities(real), strict=True)
        identities = torch.stack([now if t.identity is None else t.identity.lerp(now, 0.4) for t, now in pairs])
        anchors = torch.stack([track.anchor for track in tracks])
        return Subjects(observations, real, identities, anchors, anchors.new_tensor([t.lasting for t in tracks]))

    def _judge(self, tracks: list[_Track], subjects: Subjects) -> list[float]:
        """Mark which latents are safe to show, and give each one's distance from the target."""
        attempt = self._optimiser.attempt(subjects, torch.stack([track.latent for track in tracks]))
        to_frame = (self._pack.identities(attempt.rendered) * self._pack.identities(attempt.real)).sum(dim=1)
        worst = torch.maximum(attempt.similarity, to_frame).tolist()
        for track, identity, similarity in zip(tracks, subjects.identities, worst, strict=True):
            track.safe = similarity <= self._pack.identity_limit  # false for NaN
            track.identity = identity if math.isfinite(similarity) else None
            track.checked_facing, track.unchecked_frames = track.observation.facing, 0
            track.checked_left_share = track.observation.occluded_share
        return (attempt.similarity - self._pack.identity_target).abs().tolist()


def _strength(track: _Track, miss: float) -> tuple[int, float] | None:
    if (drift := miss - track.settled_miss) > 1.8 * DRIFT:
        return SHOVE
    return NUDGE if drift > DRIFT or not track.safe else None


def _has_changed(track: _Track) -> bool:
    turned = track.checked_facing @ track.observation.facing < math.cos(math.radians(TURN_DEGREES))
    left = track.observation.occluded_share
    uncovered = left > track.checked_left_share + UNCOVERING or left * track.unchecked_frames > LEFT_BETWEEN_CHECKS
    return not track.safe or turned or uncovered


def _rows(subjects: Subjects, rows: list[int]) -> Subjects:
    """Some of a batch of carried tracks."""
    if len(rows) == len(subjects.observations):
        return subjects  # with what its view has already been through
    observations, real = [subjects.observations[row] for row in rows], View(subjects.real.pictures[rows])
    return Subjects(observations, real, subjects.identities[rows], subjects.anchors[rows], lasting=1.0)
