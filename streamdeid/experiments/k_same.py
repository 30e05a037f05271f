"""k-Same-Pixel (Newton, Sweeney and Malin 2005): every face becomes the mean of a group of similar faces."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from streamdeid.experiments.methods import Change
from streamdeid.experiments.photos import Photo, read_rgb
from streamdeid.media import Frame
from streamdeid.vision.crops import cut
from streamdeid.vision.sightings import Sighting

K = 5
_SIDE_PX, _FEATURE_PX = 128, 16
_WIDER = np.array([[1.3, 0, -0.15], [0, 1.3, -0.15], [0, 0, 1]])  # than the recognition window, for brow and chin


def groups_of(features: np.ndarray, people: np.ndarray, k: int) -> list[list[int]]:
    """Each group has k different people or more. Photos that cannot fill one join the nearest."""
    k = min(k, len(set(people)))
    left, groups = list(range(len(features))), []
    while len(set(people[left])) >= k:
        nearest_of: dict[str, int] = {}
        for rank in np.argsort(np.linalg.norm(features[left] - features[left[0]], axis=1), kind="stable"):
            nearest_of.setdefault(people[left[rank]], left[rank])
        groups.append(list(nearest_of.values())[:k])
        left = [index for index in left if index not in groups[-1]]
    centres = np.array([features[group].mean(axis=0) for group in groups])
    for index in left:
        groups[np.linalg.norm(centres - features[index], axis=1).argmin()].append(index)
    return groups


def k_same(folder: Path, photos: Sequence[Photo], faces: Mapping[Path, Sighting]) -> Change:
    windows = {photo.name: faces[photo.name].to_picture @ _WIDER for photo in photos}
    crops = np.array([cut(read_rgb(folder / name), window, _SIDE_PX) for name, window in windows.items()])
    small = [cv2.resize(crop, (_FEATURE_PX, _FEATURE_PX), interpolation=cv2.INTER_AREA).ravel() for crop in crops]
    means: dict[Path, np.ndarray] = {}
    for group in groups_of(np.array(small, np.float32), np.array([photo.person for photo in photos]), K):
        means |= dict.fromkeys((photos[index].name for index in group), crops[group].mean(axis=0).astype(np.uint8))
    down, across = (np.indices((_SIDE_PX, _SIDE_PX)) + 0.5) / _SIDE_PX
    alpha = ((1 - np.hypot((across - 0.5) / 0.4, (down - 0.52) / 0.48)) * 8).clip(0, 1).astype(np.float32)

    def change(frame: Frame, name: Path) -> None:
        linear = windows[name][:, :2] / _SIDE_PX
        matrix, size = np.c_[linear, windows[name][:, 2] + linear @ (0.5, 0.5) - 0.5], (frame.width, frame.height)
        frame.paste(0, 0, cv2.warpAffine(means[name], matrix, size), cv2.warpAffine(alpha, matrix, size))

    return change
