"""CPP-DeID on its public checkpoints, or on those that a folder's manifest names."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from streamdeid.replacers.packs.kinds import PackLoader
from streamdeid.replacers.packs.manifest import Manifest
from streamdeid.replacers.packs.paper.files import PAPER_FILES, PaperFiles, own_files, public_files

if TYPE_CHECKING:
    import torch

    from streamdeid.replacers.packs.pack import AnyPack


class PaperLoader(PackLoader):
    downloads = PAPER_FILES

    @cached_property
    def _checkpoints(self) -> PaperFiles:
        if self.manifest:
            return own_files(self.manifest.path, self.manifest.content, self.settings)
        return public_files(self.settings)

    def files(self) -> dict[str, Path]:
        return self._checkpoints.paths

    def check(self) -> None:
        self._checkpoints.check_contents()

    def open(self, device: "torch.device") -> "AnyPack":
        from streamdeid.replacers.packs.paper.pack import PaperPack

        return PaperPack(self._checkpoints, self.settings, device)

    @staticmethod
    def recognises(manifest: Manifest) -> bool:
        return "files" in manifest.content and "calibration" not in manifest.content


LOADER = PaperLoader
