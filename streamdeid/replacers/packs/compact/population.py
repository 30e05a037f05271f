"""Draws a stranger's codes."""

from collections.abc import Mapping

import numpy as np

_MOST_DEVIATIONS = 2  # the tails are ugly
_PLAIN_SPREAD = 0.85  # of a version 1 pack's codes, whose tails are uglier still


class Population:
    """Each part of a face is drawn from a mixture of Gaussians, or "kinds", for women and one for men.

    A version 1 pack has no kinds, and one Gaussian for the whole face.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._trends, self._spreads = arrays["stranger_trends"], arrays["stranger_spreads"]
        self._kinds = {
            name: arrays[f"kind_{name}"]
            for name in ("means", "spreads", "correlations", "odds")
            if f"kind_{name}" in arrays
        }
        self._part_of_code = arrays.get("part_of_code")
        # Maleness is raised to these powers, so that stubble comes only where the gender is sure.
        self.caution = arrays.get("caution", np.ones(self._trends.shape[1]))

    def usual(self, maleness: float, age: float) -> np.ndarray:
        """The mean of the fitted women (0), men (1) or between, at that age score."""
        return self._between(self._trends @ (1, np.clip(age, -1.5, 1.5)), maleness)

    def offset(self, maleness: float, random: np.random.Generator) -> np.ndarray:
        """From `usual`. The same numbers are drawn whatever the maleness, so that a seed gives one stranger."""
        noise = np.clip(random.standard_normal(self._trends.shape[1]), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        if self._kinds:
            odds = self._kinds["odds"]  # genders x parts x kinds
            kinds = (odds.cumsum(axis=2) < random.random((odds.shape[1], 1))).sum(axis=2).clip(max=odds.shape[2] - 1)
            means, spreads = (
                np.take_along_axis(self._kinds[name], kinds[:, None, self._part_of_code], axis=1)[:, 0]
                for name in ("means", "spreads")
            )
            both = means + spreads * (self._kinds["correlations"] @ noise)  # independent codes give a woman stubble
        else:
            both = _PLAIN_SPREAD * self._spreads @ noise
        return self._between(both, maleness)

    def _between(self, both: np.ndarray, maleness: float) -> np.ndarray:
        as_woman, as_man = both
        return as_woman + maleness**self.caution * (as_man - as_woman)
