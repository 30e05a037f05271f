"""The figures that only video has. docs/evaluation.md defines each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from streamdeid.experiments.measure import TrackMeasurements
from streamdeid.signals.reading import POSE, SIGNALS

_EXPRESSION = [name for name in SIGNALS if name not in POSE]
# A signal whose standard deviation along a track is less than this is mostly the mesh network's noise.
_LEAST_SPREAD = dict.fromkeys(POSE, 2.0) | dict.fromkeys(_EXPRESSION, 0.06) | {"gaze_right": 0.03}
_FEWEST_FRAMES = 4
TrackPair = tuple[TrackMeasurements, TrackMeasurements]  # the original's and the output's


@dataclass(frozen=True)
class Agreement:
    """How one signal follows the original's, in the tracks in which it moves there."""

    tracks: int
    r: float
    gain: float


@dataclass(frozen=True)
class MotionFigures:
    signals: dict[str, Agreement]
    figures: dict[str, float]  # NaN where one does not apply


def motion_of(pairs: Sequence[TrackPair]) -> MotionFigures:
    signals = {name: _agreement(pairs, name) for name in SIGNALS}
    figures = {
        "pose_r": _mean(signals[name].r for name in POSE),
        "expression_r": _mean(signals[name].r for name in _EXPRESSION),
        "expression_gain": _mean(signals[name].gain for name in _EXPRESSION),
        "steadiness": _mean(_ratio(_constancy(made), _constancy(real)) for real, made in pairs),
        "flicker": _ratio(sum(float(made.movement) for _, made in pairs), sum(float(r.movement) for r, _ in pairs)),
        "masked": _mean(float(made.masked_share) for _, made in pairs),
    }
    return MotionFigures(signals, figures)


def _agreement(pairs: Sequence[TrackPair], name: str) -> Agreement:
    columns = ([track.signals[:, SIGNALS.index(name)] for track in pair] for pair in pairs)
    changes = [[_from_mean(values, is_angle=name in POSE) for values in pair] for pair in columns]
    moving = [pair for pair in changes if len(pair[0]) >= _FEWEST_FRAMES and pair[0].std() >= _LEAST_SPREAD[name]]
    if not moving:
        return Agreement(0, np.nan, np.nan)
    real, made = np.hstack(moving)
    r = real @ made / (np.linalg.norm(real) * np.linalg.norm(made) + 1e-12)
    return Agreement(len(moving), float(r), float(real @ made / (real @ real)))


def _from_mean(values: np.ndarray, *, is_angle: bool) -> np.ndarray:
    """A frame without a face shows no movement, so it lowers the figures instead of dropping out."""
    changes, has_face = np.zeros(len(values)), np.isfinite(values)
    if has_face.any():
        shown = np.unwrap(values[has_face], period=360) if is_angle else values[has_face]
        changes[has_face] = shown - shown.mean()
    return changes


def _constancy(track: TrackMeasurements) -> float:
    return float(np.mean(track.embeddings @ track.pooled))


def _ratio(made: float, real: float) -> float:
    return made / real if real else np.nan


def _mean(values: Iterable[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan
