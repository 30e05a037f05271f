"""From the `pack` setting to a pack. Importing this loads neither torch nor any pack."""

from pathlib import Path
from typing import TYPE_CHECKING

from streamdeid.core.choices import PACKS
from streamdeid.core.wording import alternatives
from streamdeid.errors import StreamdeidError
from streamdeid.replacers.packs.kinds import PackLoader
from streamdeid.replacers.packs.manifest import Manifest, read_manifest
from streamdeid.settings import Settings
from streamdeid.settings.packs import DEFAULT_PACK
from streamdeid.vision.faces.choose import check_detector_file

if TYPE_CHECKING:
    import torch

    from streamdeid.replacers.packs.pack import AnyPack


def open_pack(settings: Settings, device: "torch.device") -> "AnyPack":
    return pack_loader(settings).open(device)


def check_files(settings: Settings) -> None:
    """Name any model file that is missing, damaged or wrong, before a video is opened. The defaults cost nothing."""
    if settings.permissive_only:  # a check would load what may be barred
        return
    check_detector_file(settings.detector, settings.models_dir)
    if settings.mode == "synthesise":
        pack_loader(settings).check()


def pack_files(settings: Settings) -> dict[str, Path]:
    """By name, every file that the pack's faces depend on."""
    return pack_loader(settings).files()


def pack_loader(settings: Settings) -> PackLoader:
    if settings.pack in PACKS.names:
        return PACKS[settings.pack](settings, None)
    if not (given := Path(settings.pack).expanduser()).exists():
        raise StreamdeidError(f"pack should be {alternatives([*PACKS.names, 'a folder'])}, not {settings.pack!r}")
    manifest = read_manifest(given)
    return PACKS[_kind(manifest)](settings, manifest)


def _kind(manifest: Manifest) -> str:
    written = manifest.content.get("kind", DEFAULT_PACK)
    if (kind := str(written).strip().lower()) not in PACKS.names:
        raise StreamdeidError(f"{manifest.path}: kind should be {alternatives(PACKS.names)}, not {written!r}")
    if kind == DEFAULT_PACK:
        for other in PACKS.names:
            if other != kind and PACKS[other].recognises(manifest):
                raise StreamdeidError(f'{manifest.path}: a pack of this form needs "kind": "{other}"')
    return kind
