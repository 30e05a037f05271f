"""Make and measure each method's pictures, picking up where an earlier run stopped."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from streamdeid.audit.frames import same_size
from streamdeid.experiments.k_same import k_same
from streamdeid.experiments.measure import Measurements, Measurer
from streamdeid.experiments.methods import K_SAME, OURS, UNPROTECTED, Method, as_run_would, write_picture
from streamdeid.experiments.photos import Photo, comparable, read_rgb, subject
from streamdeid.experiments.store import Store
from streamdeid.settings import Settings
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import Window

Item = TypeVar("Item")
Outputs = Mapping[Path, Path]  # from a photo's name to the picture that a method made of it
log = logging.getLogger(__name__)


class Experiment:
    def __init__(self, folder: Path, photos: Sequence[Photo], store: Store, measurer: Measurer, progress: bool) -> None:
        self._folder, self._store, self._measurer, self._progress = folder, store, measurer, progress
        self._faces = {}
        for photo in self._counted(photos, "finding faces"):
            if face := subject(measurer.finder, read_rgb(folder / photo.name)):
                self._faces[photo.name] = face
            else:
                log.warning("%s: left out, since no face was found in it", folder / photo.name)
        self.photos = comparable([photo for photo in photos if photo.name in self._faces], folder)

    def outputs(self, method: Method) -> Outputs:
        root = self._folder if method.name == UNPROTECTED else self._store.pictures(method.label)
        return {photo.name: root / photo.name for photo in self.photos}

    def run(self, method: Method, settings: Settings) -> Measurements:
        outputs, saved = self.outputs(method), self._store.measurements(method.label)
        if missing := [name for name, path in outputs.items() if not path.exists()]:
            saved.unlink(missing_ok=True)
            is_k_same = method.name == K_SAME
            change = k_same(self._folder, self.photos, self._faces) if is_k_same else as_run_would(method, settings)
            for name in self._counted(missing, f"{method.label}: anonymising"):
                write_picture(
                    self._folder / name, outputs[name], name, change, settings.quality, is_synthetic=method.name == OURS
                )
        if not saved.exists():
            self.measure(method, outputs).save(saved)
        return Measurements.load(saved)

    def measure(self, method: Method, outputs: Outputs) -> Measurements:
        names = self._counted([photo.name for photo in self.photos], f"{method.label}: measuring")
        return self._measurer.measure((self._folder / name, outputs[name], self._faces[name]) for name in names)

    def head(self, name: Path, outputs: Outputs, side_px: int) -> np.ndarray:
        face = self._faces[name].region
        _, rgb = same_size(read_rgb(self._folder / name), read_rgb(outputs[name]), str(outputs[name]))
        return cut(rgb, Window(face.centre_px, 1.45 * face.size_px, 0.0).to_picture, side_px)

    def _counted(self, items: Sequence[Item], what: str) -> Iterable[Item]:
        return tqdm(items, desc=what, unit="photo", leave=False, disable=not self._progress)
