"""Training crops for the verifier: what the exported first network proposes in the training scenes, and true faces."""

import numpy as np

from pipelines.training import data
from pipelines.training.degrade import degrade, occlude, similarity_matrix
from pipelines.training.detector_samples import random_roll, random_squeeze
from pipelines.training.face_scenes import load_scenes, teacher_rows
from pipelines.training.hard_conditions import random_condition
from pipelines.training.proposals import WeightedChoice, has_face, proposals, size_weights
from streamdeid.vision.crops import cut
from streamdeid.vision.faces.detectors.embedded import VERIFIER_PX, VERIFIER_SIDE_PER_BOX

_SHARP_PX = 26  # a smaller proposal is hard enough as it is


class Sampler:
    def __init__(self) -> None:
        self._scenes = load_scenes()
        self._proposals = found = proposals(self._scenes)
        scores, weights, is_face = found["score"], size_weights(found), has_face(found)
        # The first network's worst mistakes come up most, but for the faces that it missed: many are hopeless.
        self._any_face = WeightedChoice(weights * is_face * np.interp(scores, (0, 0.25, 0.85), (0.4, 1, 0.5)))
        self._any_other = WeightedChoice(weights * ~is_face * np.minimum(scores, 0.6) ** 2.5)
        self._portraits, self._portrait_boxes = data.faces(), np.load(data.WORK / "boxes-faces.npy")
        usable = np.flatnonzero(np.isfinite(self._portrait_boxes[:, 0]))
        self._usable_portraits = usable[usable >= data.HELD_OUT_FACES]

    def crop(self, is_face: bool, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """With the face's centre, width and height, in sizes of the proposal and from its centre. NaN for no face."""
        if is_face and random.random() < 0.16:
            index = self._usable_portraits[random.integers(len(self._usable_portraits))]
            face = teacher_rows(self._portrait_boxes[index, None], sure=0.0)[0, :4]
            return _crop(self._portraits[index], face[:2], face[2:].max(), face, random)
        found = self._proposals[self._any_face(random) if is_face else self._any_other(random)]
        return _crop(self._scenes[found["scene"]].picture, found["centre"], found["size_px"], found["face"], random)


def _crop(
    picture: np.ndarray,
    centre: np.ndarray,
    size_px: float,
    face: np.ndarray,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    jitter = random.uniform(0.01, 0.08)
    centre, size_px = centre + random.normal(0, jitter * size_px, 2), size_px * np.exp(random.normal(0, 1.5 * jitter))
    roll = random_roll(random) if random.random() < 0.5 else 0.0
    squeeze = random_squeeze(random)
    linear = similarity_matrix(centre, roll, 1 / size_px, centre, flip=random.random() < 0.5)[:, :2] * squeeze[:, None]
    truth = np.r_[linear @ (face[:2] - centre), np.sqrt(linear**2 @ face[2:] ** 2)]  # the box round the turned ellipse
    back = np.linalg.inv(linear) * VERIFIER_SIDE_PER_BOX
    crop = cut(picture, np.c_[back, centre - back.sum(axis=1) / 2], VERIFIER_PX)
    if size_px >= _SHARP_PX:
        crop = _degraded(crop, random)
    elif random.random() < 0.2:
        crop = degrade(crop, random, softest=1.2)
    if random.random() < 0.1:  # the frame's edge, past which a crop repeats its last pixels
        edge, turned = random.integers(4, int(VERIFIER_PX * 0.47)), np.rot90(crop, int(random.integers(4)))
        turned[:edge] = turned[edge]
    return crop, truth


def _degraded(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    middle, face_px = np.full(2, VERIFIER_PX / 2), VERIFIER_PX / VERIFIER_SIDE_PER_BOX
    if random.random() < 0.08:
        occlude(crop, middle, face_px, random)
    if (kind := random.random()) < 0.16:
        return random_condition(crop, np.r_[middle - face_px / 2, middle + face_px / 2][None], random)
    return degrade(crop, random) if kind < 0.45 else crop
