"""Ways to tell whom an output shows. Each scores every probe against a gallery of one recording per person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from streamdeid.vision.recogniser import unit


@dataclass(frozen=True)
class Protocol:
    """Each person's first recording is in the gallery, and their others are probes."""

    people: np.ndarray  # for each recording, its person's number
    gallery: np.ndarray  # for each person, a recording's number
    probes: np.ndarray

    @classmethod
    def of(cls, names: list[str]) -> "Protocol":
        _, gallery, people = np.unique(names, return_index=True, return_inverse=True)
        return cls(people, gallery, np.setdiff1d(np.arange(len(names)), gallery))

    @property
    def owners(self) -> np.ndarray:
        return self.people[self.probes]


def attack_scores(protocol: Protocol, real: np.ndarray, anonymised: np.ndarray) -> dict[str, np.ndarray]:
    """Probes x people. NaN marks a pair that the attack does not compare."""
    probes = anonymised[protocol.probes]
    return {
        "naive": probes @ real[protocol.gallery].T,
        "parrot": probes @ anonymised[protocol.gallery].T,
        "reversal": _reversal(protocol, real, anonymised),
    }


def best_frame_scores(
    protocol: Protocol, real: np.ndarray, anonymised: np.ndarray, frames: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    """`frames` holds each output's embeddings, one by one. Every person gets their best, the wrong ones too."""
    return {
        f"{attack}_best_frame": np.array([(frames[probe] @ gallery.T).max(axis=0) for probe in protocol.probes])
        for attack, gallery in {"naive": real[protocol.gallery], "parrot": anonymised[protocol.gallery]}.items()
    }


def _reversal(protocol: Protocol, real: np.ndarray, anonymised: np.ndarray) -> np.ndarray:
    """Learn a linear map back to the real embeddings on half of the people, attack the other half, then swap."""
    scores = np.full((len(protocol.probes), len(protocol.gallery)), np.nan)
    for half in (0, 1):
        known = protocol.people % 2 != half
        made, true = (vectors - vectors[known].mean(axis=0) for vectors in (anonymised, real))
        # There are too few photos to learn every direction. The rest keep one gain, negative for an anti-face.
        gain = np.vdot(made[known], true[known]) / (np.square(made[known]).sum() + 1e-9)
        correction = Ridge(alpha=3.0, fit_intercept=False).fit(made[known], (true - gain * made)[known])
        restored = unit(gain * made + correction.predict(made))
        rows, columns = protocol.owners % 2 == half, np.arange(len(protocol.gallery)) % 2 == half
        scores[np.ix_(rows, columns)] = restored[protocol.probes[rows]] @ unit(true[protocol.gallery[columns]]).T
    return scores
