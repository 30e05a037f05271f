"""One method's figures, from its measurements and the originals'. docs/evaluation.md defines each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdeid.experiments.attacks import Protocol, attack_scores, best_frame_scores
from streamdeid.experiments.judges import NO_FACE
from streamdeid.experiments.measure import Measurements, TrackMeasurements
from streamdeid.experiments.methods import Method
from streamdeid.experiments.motion import MotionFigures, motion_of
from streamdeid.experiments.verification import Verification, verify

FALSE_ACCEPT_RATE = 0.01


@dataclass(frozen=True)
class Result:
    method: Method
    attacks: dict[str, Verification]
    axes: dict[str, float]  # the radar's, in order round it
    others: dict[str, float]
    motion: MotionFigures | None  # if there are videos

    @property
    def radar_area(self) -> float:
        """As a share of the whole pentagon."""
        values = np.array(list(self.axes.values()))
        return float(np.mean(values * np.roll(values, 1)))


def same_person_cosine(protocol: Protocol, real: Sequence[Measurements]) -> float:
    """The recogniser's threshold on these very faces, so that any recogniser and any studio can be used."""
    return float(np.quantile(_between_people(protocol, _pooled(real)), 1 - FALSE_ACCEPT_RATE))


def _pooled(measurements: Sequence[Measurements]) -> np.ndarray:
    return np.array([one.pooled for one in measurements])


def _between_people(protocol: Protocol, embeddings: np.ndarray) -> np.ndarray:
    """Cosines between one probe of each person and one of every other."""
    vectors = embeddings[protocol.probes[np.unique(protocol.owners, return_index=True)[1]]]
    return (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]


def result_of(method: Method, protocol: Protocol, real: Sequence[Measurements], made: Sequence[Measurements]) -> Result:
    """Each recording counts once, however many of its frames were judged."""
    pairs, before, after = list(zip(real, made, strict=True)), _pooled(real), _pooled(made)
    threshold = same_person_cosine(protocol, real)
    to_original, to_others = (before * after).sum(axis=1), _between_people(protocol, after)
    axes = {
        "gender": [np.mean(new.is_male == old.is_male) for old, new in pairs],
        "expression": [np.mean(_is_face(new) & (new.expressions == old.expressions)) for old, new in pairs],
        "one_minus_mse": [1 - new.squared_errors.mean() for new in made],
        "deidentification": list(to_original <= threshold),
        "diversity": list(to_others <= threshold),
    }
    is_face = np.array([_is_face(new).mean() for new in made])
    others = {"cosine_to_original": to_original, "lookalikes": to_others, "still_a_face": is_face}
    scores = attack_scores(protocol, before, after)
    tracks = [(a, b) for a, b in pairs if isinstance(a, TrackMeasurements) and isinstance(b, TrackMeasurements)]
    if tracks:
        scores |= best_frame_scores(protocol, before, after, [new.single_frames for new in made])
    return Result(
        method,
        {attack: verify(values, protocol.owners) for attack, values in scores.items()},
        {name: float(np.mean(values)) for name, values in axes.items()},
        {name: float(values.mean()) for name, values in others.items()},
        motion_of(tracks) if tracks else None,
    )


def _is_face(measurements: Measurements) -> np.ndarray:
    return measurements.expressions != NO_FACE
