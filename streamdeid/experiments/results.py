"""One method's figures, from its measurements and the originals'. docs/evaluation.md defines each."""

from dataclasses import dataclass

import numpy as np

from streamdeid.experiments.attacks import Protocol, attack_scores
from streamdeid.experiments.judges import NO_FACE
from streamdeid.experiments.measure import Measurements
from streamdeid.experiments.methods import Method
from streamdeid.experiments.verification import Verification, verify

FALSE_ACCEPT_RATE = 0.01


@dataclass(frozen=True)
class Result:
    method: Method
    attacks: dict[str, Verification]
    axes: dict[str, float]  # the radar's, in order round it
    others: dict[str, float]

    @property
    def radar_area(self) -> float:
        """As a share of the whole pentagon."""
        values = np.array(list(self.axes.values()))
        return float(np.mean(values * np.roll(values, 1)))


def same_person_cosine(protocol: Protocol, real: Measurements) -> float:
    """The recogniser's threshold on these very photos, so that any recogniser and any studio can be used."""
    return float(np.quantile(_between_people(protocol, real), 1 - FALSE_ACCEPT_RATE))


def _between_people(protocol: Protocol, measurements: Measurements) -> np.ndarray:
    """Cosines between one probe of each person and one of every other."""
    one_each = protocol.probes[np.unique(protocol.owners, return_index=True)[1]]
    vectors = measurements.embeddings[one_each]
    return (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]


def result_of(method: Method, protocol: Protocol, real: Measurements, made: Measurements) -> Result:
    threshold = same_person_cosine(protocol, real)
    to_original, to_others = (real.embeddings * made.embeddings).sum(axis=1), _between_people(protocol, made)
    is_face = made.expressions != NO_FACE
    axes = {
        "gender": made.is_male == real.is_male,
        "expression": is_face & (made.expressions == real.expressions),
        "one_minus_mse": 1 - made.squared_errors,
        "deidentification": to_original <= threshold,
        "diversity": to_others <= threshold,
    }
    others = {"cosine_to_original": to_original, "lookalikes": to_others, "still_a_face": is_face}
    scores = attack_scores(protocol, real.embeddings, made.embeddings)
    return Result(
        method,
        {attack: verify(values, protocol.owners) for attack, values in scores.items()},
        {name: float(values.mean()) for name, values in axes.items()},
        {name: float(values.mean()) for name, values in others.items()},
    )
