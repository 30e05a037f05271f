"""Find the real head, with its hair, hat and ears, and the body under it."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from streamdeid.replacers.packs.compact.head import stage
from streamdeid.replacers.packs.compact.raster import ramp
from streamdeid.vision.network import Network
from streamdeid.vision.weights import WEIGHTS

MATTE_FILE = WEIGHTS / "head" / "matte.onnx"
LEAST_CHANCE = 0.2  # of being head, at which a pixel is covered: a doubtful one goes
_LEAST_CHANCE_ON_FACE, _LEAST_FOUND_OF_CRANIUM = 0.8, 0.7
_FORGETTING, _SMOOTHING = 0.25, 0.4
_X, _Y = stage.places(stage.MATTE_PX)
_ANY_HEAD = ramp(np.hypot(_X / 0.8, (_Y + 0.05) / 0.95), 1.05, 0.95)
_REACH = ramp(np.maximum(np.abs(_X), np.abs(_Y - stage.DROP)), stage.SPAN / 2, stage.SPAN / 2 - 0.15)
_UNDER_CHIN = ramp(_Y, 0.15, 0.25) * ramp(np.abs(_X), 0.23, 0.1)
_BESIDE_JAW = ramp(_Y, 0.15, 0.25) * ramp(np.abs(_X), 0.36, 0.28)
_BESIDE_NECK = ramp(_Y, 0, 0.15) * ramp(np.abs(_X), 0.12, 0.2) * ramp(np.abs(_X), 0.8, 0.55)
# Further down, doubtful pixels would lead along the edges of dark clothes.
_LEAST_TO_JOIN = LEAST_CHANCE * (0.3 + 0.7 * ramp(_Y, 0.4, 0.7))
_COLOUR_BINS, _SAME_COLOUR_LOGIT = (12 * np.sqrt(np.arange(256) / 256)).astype(np.int16), 3
_MARGIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


@dataclass(frozen=True)
class Matte:
    """Each pixel's chance, over the stage."""

    head: np.ndarray
    person: np.ndarray

    def after(self, previous: "Matte") -> "Matte":
        """What may be head is covered at once, and given back slowly, so that the edge does not flicker."""
        head = np.maximum(self.head, previous.head + _FORGETTING * (self.head - previous.head))
        return Matte(head, previous.person + _SMOOTHING * (self.person - previous.person))

    def hole(self) -> np.ndarray:
        """1 on all that is taken away, with a margin for stray hairs."""
        covered = cv2.dilate(ramp(self.head, 0.4 * LEAST_CHANCE, LEAST_CHANCE), _MARGIN)
        covered = (1.6 * cv2.GaussianBlur(covered, (0, 0), 0.8)).clip(max=1) * _REACH
        # A margin would smear the neck's sides. Under the chin it is wide and soft, since a beard thins out there.
        covered *= 1 - _BESIDE_JAW * ramp(self.head, 0.5, 0.2) * ramp(self.person, 0.3, 0.7)
        return np.maximum(covered, _UNDER_CHIN * ramp(cv2.blur(self.head, (3, 7), anchor=(1, 6)), 0.05, 0.55))

    def reach(self) -> float:
        """How far below the face's centre the hair hangs beside the neck."""
        widths = ((self.head > 0.5) & (np.abs(_X) > 0.22)).sum(axis=1) * stage.SPAN / stage.MATTE_PX
        return float(_Y[widths > 0.12, 0].max(initial=0))


class Expected(NamedTuple):
    """Where the mesh puts the parts of a head, over the stage. They are covered whatever the network says."""

    face: np.ndarray
    cranium: np.ndarray  # as far as the frame shows it
    ears: np.ndarray


class MatteFinder:
    """Always on the CPU, like the mesh. Threads can share it."""

    def __init__(self) -> None:
        self._network = Network(MATTE_FILE.read_bytes(), cuda_index=None)

    def find(self, rgb: np.ndarray, expected: Expected) -> Matte:
        """`rgb` is the stage as bytes."""
        logits = self._network.run(rgb[None], ["logits"])[0][0]
        hair = (logits[0] > 1) & (expected.face == 0) & (_Y < 0.4)
        logits[0] += _SAME_COLOUR_LOGIT * _is_coloured_like_hair(rgb, hair)
        return guarded_matte(logits, expected)


def _is_coloured_like_hair(rgb: np.ndarray, hair: np.ndarray) -> np.ndarray:
    """Beside the neck, where the network most often takes hair for clothes: 1 on colours far commoner in the hair."""
    red, green, blue = cv2.split(cv2.LUT(rgb, _COLOUR_BINS))
    bins = red * 144 + green * 12 + blue
    in_hair, elsewhere = (np.bincount(bins[where], minlength=12**3) for where in (hair, ~hair))
    return (in_hair / (in_hair + elsewhere + 2)).astype(np.float32).take(bins) * _BESIDE_NECK


def guarded_matte(logits: np.ndarray, expected: Expected) -> Matte:
    """A network that misses the face or the cranium cannot be trusted, so all that could be head is then covered."""
    head, person = (np.tanh(np.nan_to_num(logits, nan=-np.inf) / 2) + 1) / 2
    face, cranium = expected.face, expected.cranium * (1 - expected.face)
    misses_face = (head * face).sum() < _LEAST_CHANCE_ON_FACE * face.sum()
    if misses_face or cranium[head > LEAST_CHANCE].sum() < _LEAST_FOUND_OF_CRANIUM * cranium.sum():
        head = np.maximum(head, _ANY_HEAD)
    head = np.maximum.reduce([head, face, LEAST_CHANCE * expected.cranium, LEAST_CHANCE * expected.ears])
    # What does not touch this head is someone else's, or a mistake.
    _, pieces = cv2.connectedComponents((head > _LEAST_TO_JOIN).view(np.uint8))
    return Matte(head * (pieces == pieces.flat[face.argmax()]), person)
