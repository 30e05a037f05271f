"""Fit what `Population` draws from: for women and for men, how codes change with age and the kinds of each part."""

import numpy as np
from sklearn.mixture import GaussianMixture

KINDS = 16
SMOOTH_SHARE = 0.82  # of the ways to steer, which keep over 70% of their reach
LEAST_MEMBERS = 12  # a smaller kind would come near to being one portrait, and is never drawn
LEADING_CODES = 12  # of each part. Kinds are told apart by these


def fit_population(
    codes: np.ndarray,
    part_of_code: np.ndarray,
    male: np.ndarray,
    age: np.ndarray,
    weights: np.ndarray,
    freedom: np.ndarray,
    sharpness: np.ndarray,
) -> dict[str, np.ndarray]:
    """`weights` are the portraits', and `freedom` holds three gains for each code.

    `codes @ sharpness @ codes` is the energy of the fine marks that those codes draw.
    """
    between, within, steering = freedom
    parts = [np.flatnonzero(part_of_code == part) for part in range(part_of_code.max() + 1)]
    by_gender = []
    for group in (male < 0.3, male > 0.7):
        known, roots = np.c_[np.ones(group.sum()), age[group]], np.sqrt(weights[group, None])
        trend = np.linalg.lstsq(known * roots, codes[group] * roots)[0]
        personal = codes[group] - known @ trend
        covariance = np.cov(personal.T, aweights=weights[group])  # of few portraits for so many codes, so it is shrunk
        spreads = np.linalg.cholesky(0.95 * covariance + 0.05 * np.diag(covariance.diagonal()))
        varying = spreads / np.linalg.norm(spreads, axis=1, keepdims=True)
        means, kind_spreads, odds = zip(*(_kinds(personal[:, part], weights[group]) for part in parts), strict=True)
        by_gender.append(
            (
                trend.T,
                _smooth(steering[:, None] * spreads, sharpness),
                varying,
                between * np.hstack(means),
                within * np.hstack(kind_spreads),
                odds,
            )
        )
    names = ("stranger_trends", "stranger_spreads", "kind_correlations", "kind_means", "kind_spreads", "kind_odds")
    arrays = {name: np.array(both, np.float32) for name, *both in zip(names, *by_gender, strict=True)}
    return arrays | {"part_of_code": part_of_code}


def _smooth(spreads: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    """Steering that moved an edge would draw it twice, so it is kept to broad shading."""
    energies, directions = np.linalg.eigh(spreads.T @ sharpness @ spreads)
    gains = (1 + energies.clip(min=0) / np.quantile(energies, SMOOTH_SHARE)) ** -0.5
    return spreads @ (directions * gains) @ directions.T


def _kinds(codes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mixture = GaussianMixture(KINDS, covariance_type="spherical", n_init=3, random_state=0)
    members = np.eye(KINDS)[mixture.fit_predict(codes[:, :LEADING_CODES])].T
    members *= (members.sum(axis=1, keepdims=True) >= LEAST_MEMBERS) * weights
    totals = members.sum(axis=1)
    members /= totals.clip(min=1e-9)[:, None]
    means, odds = members @ codes, np.sqrt(totals)  # rare kinds are drawn more often than they occur, for variety
    return means, np.sqrt((members @ codes**2 - means**2).clip(min=0)), odds / odds.sum()
