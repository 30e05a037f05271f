"""The pack that ships in the wheel, or a folder with other weights for it."""

from pathlib import Path
from typing import TYPE_CHECKING

from streamdeid.errors import StreamdeidError
from streamdeid.replacers.packs.kinds import IsMale, PackLoader
from streamdeid.vision.weights import WEIGHTS

if TYPE_CHECKING:
    import torch

    from streamdeid.replacers.packs.pack import AnyPack


class CompactLoader(PackLoader):
    @property
    def _folder(self) -> Path:
        return self.manifest.path.parent if self.manifest else WEIGHTS

    def files(self) -> dict[str, Path]:
        """The package keeps other models in sub-folders of its weights. They are no part of the pack."""
        folder = self._folder
        paths = folder.rglob("*") if self.manifest else folder.iterdir()
        names = sorted(path.relative_to(folder) for path in paths if path.is_file())
        return {name.as_posix(): folder / name for name in names if not any(p.startswith(".") for p in name.parts)}

    def check(self) -> None:
        if self.manifest:
            import torch

            self.open(torch.device("cpu"))

    def open(self, device: "torch.device") -> "AnyPack":
        from streamdeid.replacers.packs.compact.pack import CompactPack

        if not self.manifest:
            return CompactPack.from_settings(self.settings, device)
        folder = self._folder
        try:
            pack = CompactPack.from_settings(self.settings, device, folder)
        except StreamdeidError as error:
            raise StreamdeidError(str(error) if str(folder) in str(error) else f"{folder}: {error}") from error
        except OSError as error:
            raise StreamdeidError(f"{error.filename or folder}: {error.strerror or error}") from None
        except Exception as error:  # a damaged file fails in whichever library reads it
            cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            raise StreamdeidError(f"{folder}: not a usable compact pack ({cause})") from error
        pack.name = folder.resolve().name
        return pack

    def gender_classifier(self) -> IsMale:
        import torch

        from streamdeid.replacers.packs.compact.traits import load_traits

        return load_traits(self._folder, torch.device("cpu")).is_male


LOADER = CompactLoader
