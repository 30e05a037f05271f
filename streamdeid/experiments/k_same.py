"""k-Same-Pixel (Newton, Sweeney and Malin 2005): every face becomes the mean of a group of similar faces."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from streamdeid.experiments.recordings import Recording
from streamdeid.experiments.subjects import Subject
from streamdeid.media import Frame, open_sink
from streamdeid.settings import Settings
from streamdeid.vision.crops import cut
from streamdeid.vision.sightings import FaceSpotter, Grade, Sighting

K = 5
_SIDE_PX, _FEATURE_PX = 128, 16
_WIDER = np.array([[1.3, 0, -0.15], [0, 1.3, -0.15], [0, 0, 1]])  # than the recognition window, for brow and chin


def groups_of(features: np.ndarray, people: np.ndarray, k: int) -> list[list[int]]:
    """Each group has k different people or more. Faces that cannot fill one join the nearest."""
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


class KSame:
    """A track is grouped by its clearest frame, and wears that group's mean in every frame."""

    def __init__(
        self, folder: Path, subjects: Mapping[Recording, Subject], finder: FaceSpotter, settings: Settings
    ) -> None:
        self._folder, self._finder, self._quality = folder, finder, settings.quality
        recordings = list(subjects)
        crops = np.array([self._clearest_face(recording, subject) for recording, subject in subjects.items()])
        small = [cv2.resize(crop, (_FEATURE_PX, _FEATURE_PX), interpolation=cv2.INTER_AREA).ravel() for crop in crops]
        self._means: dict[Recording, np.ndarray] = {}
        for group in groups_of(np.array(small, np.float32), np.array([one.person for one in recordings]), K):
            mean = crops[group].mean(axis=0).astype(np.uint8)
            self._means |= dict.fromkeys((recordings[index] for index in group), mean)
        down, across = (np.indices((_SIDE_PX, _SIDE_PX)) + 0.5) / _SIDE_PX
        self._alpha = ((1 - np.hypot((across - 0.5) / 0.4, (down - 0.52) / 0.48)) * 8).clip(0, 1).astype(np.float32)

    def anonymise(self, recording: Recording, subject: Subject, target: Path) -> float:
        with (
            recording.original(self._folder).open() as source,
            open_sink(target, source, quality=self._quality, audio=False) as sink,
        ):
            for frame in source.frames():
                if region := subject.track.regions.get(frame.index):
                    face = subject.samples.get(frame.index) or self._finder.align(frame.rgb(), region)
                    self._paste(frame, self._means[recording], face or Sighting(region, Grade.DOUBTFUL, None))
                sink.write(frame)
        return 0.0

    def _clearest_face(self, recording: Recording, subject: Subject) -> np.ndarray:
        index = subject.clearest_frame
        return cut(recording.original(self._folder).rgb(index), subject.samples[index].to_picture @ _WIDER, _SIDE_PX)

    def _paste(self, frame: Frame, mean: np.ndarray, face: Sighting) -> None:
        window = face.to_picture @ _WIDER
        linear = window[:, :2] / _SIDE_PX
        matrix, size = np.c_[linear, window[:, 2] + linear @ (0.5, 0.5) - 0.5], (frame.width, frame.height)
        frame.paste(0, 0, cv2.warpAffine(mean, matrix, size), cv2.warpAffine(self._alpha, matrix, size))
