"""One file for each choice of `--pack`, each with a `LOADER`. Its name is also the "kind" in a pack folder's manifest.

Listing the models imports these files, so they import torch only inside the methods that need it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from streamdeid.downloads.model_files import ModelFile
from streamdeid.replacers.packs.manifest import Manifest
from streamdeid.settings import Settings

if TYPE_CHECKING:
    import torch

    from streamdeid.replacers.packs.pack import AnyPack

IsMale = Callable[[np.ndarray, np.ndarray], bool]  # from an RGB picture, and the map from the ArcFace template into it


class PackLoader(ABC):
    downloads: ClassVar[tuple[ModelFile, ...]] = ()  # what `streamdeid models` lists under the pack's name

    def __init__(self, settings: Settings, manifest: Manifest | None) -> None:
        """There is a manifest when the user gave a folder, and none when they gave the pack's name."""
        self.settings, self.manifest = settings, manifest

    @abstractmethod
    def files(self) -> dict[str, Path]:
        """By name, every file that the pack's faces depend on."""

    @abstractmethod
    def check(self) -> None:
        """Raise StreamdeidError for a file that is missing, damaged or wrong."""

    @abstractmethod
    def open(self, device: "torch.device") -> "AnyPack": ...

    @staticmethod
    def recognises(manifest: Manifest) -> bool:
        """Whether a manifest that does not give this kind was meant to, so that the error can say so."""
        return False

    def gender_classifier(self) -> IsMale:
        """Only the default pack needs one: `streamdeid evaluate` uses it when it has no independent judge."""
        raise NotImplementedError
