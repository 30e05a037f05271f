"""ROC, AUC and rank-1, with intervals from a bootstrap over people: pairs that share a person are not independent."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats

FALSE_ACCEPT_RATES = np.unique(np.r_[0, np.geomspace(0.001, 0.1, 21), np.linspace(0.1, 1, 37)].round(4))
RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A value, or a curve, and its 95% interval."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Verification:
    auc: Estimate
    rank1: Estimate
    true_accept_rates: Estimate  # at FALSE_ACCEPT_RATES


class _Pairs:
    """Sorted once, so that a resample only weighs them anew. scikit-learn would sort for each of the thousand."""

    def __init__(self, scores: np.ndarray, owners: np.ndarray) -> None:
        self._owners, self._people = owners, scores.shape[1]
        is_genuine = owners[:, None] == np.arange(self._people)
        genuine, is_best = scores[is_genuine], scores == np.nanmax(scores, axis=1, keepdims=True)
        self._hits = is_best[is_genuine] / is_best.sum(axis=1)  # a tie is a guess
        rows, columns = np.nonzero(~is_genuine & ~np.isnan(scores))
        order = np.argsort(impostor := scores[rows, columns])
        self._first, self._second = owners[rows[order]], columns[order]
        self._below = np.searchsorted(impostor[order], genuine, "left")
        self._not_above = np.searchsorted(impostor[order], genuine, "right")

    def figures(self, drawn_people: np.ndarray) -> np.ndarray:
        """AUC, rank-1, then the curve. All NaN if the draw leaves no two people to compare."""
        counts = np.bincount(drawn_people, minlength=self._people)
        running = np.r_[0, np.cumsum(counts[self._first] * counts[self._second])]
        if not running[-1]:
            return np.full(2 + len(FALSE_ACCEPT_RATES), np.nan)
        weights = counts[self._owners] / counts[self._owners].sum()
        beaten = (running[self._below] + running[self._not_above]) / 2 / running[-1]
        false_accepts = 1 - running[self._below] / running[-1]
        return np.r_[weights @ beaten, weights @ self._hits, weights @ (false_accepts[:, None] <= FALSE_ACCEPT_RATES)]


def verify(scores: np.ndarray, owners: np.ndarray) -> Verification:
    """`scores` is probes x people, and `owners` gives each probe's person."""
    pairs, people = _Pairs(scores, owners), np.arange(scores.shape[1])
    # SciPy warns of the draws that are NaN, and gives no interval then; the percentiles below leave them out.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        draws = stats.bootstrap([people], pairs.figures, n_resamples=RESAMPLES, method="percentile", rng=0)
    table = np.array([pairs.figures(people), *np.nanpercentile(draws.bootstrap_distribution, [2.5, 97.5], axis=1)])
    return Verification(Estimate(*table[:, 0]), Estimate(*table[:, 1]), Estimate(*table[:, 2:]))
