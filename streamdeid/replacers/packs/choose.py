"""From the `pack` setting to a pack."""

import json
from pathlib import Path
from typing import Any

import torch

from streamdeid.errors import StreamdeidError
from streamdeid.replacers.packs.compact.pack import WEIGHTS, CompactPack
from streamdeid.replacers.packs.pack import AnyPack
from streamdeid.replacers.packs.paper.files import PaperFiles, own_files, public_files
from streamdeid.replacers.packs.paper.pack import PaperPack
from streamdeid.settings import Settings
from streamdeid.vision.faces.choose import check_detector_file

MANIFEST_NAME = "pack.json"
MOST_MANIFEST_BYTES = 1_000_000


def open_pack(settings: Settings, device: torch.device) -> AnyPack:
    if settings.pack == "compact":
        return CompactPack.from_settings(settings, device)
    source = pack_source(settings)
    return (
        PaperPack(source, settings, device)
        if isinstance(source, PaperFiles)
        else _own_compact(source, settings, device)
    )


def check_files(settings: Settings) -> None:
    """Name any model file that is missing, damaged or wrong, before a video is opened. The defaults cost nothing."""
    check_detector_file(settings.detector, settings.models_dir)
    if settings.mode != "synthesise" or settings.pack == "compact":
        return
    if isinstance(source := pack_source(settings), PaperFiles):
        source.check_contents()
    else:
        _own_compact(source, settings, torch.device("cpu"))


def pack_source(settings: Settings) -> PaperFiles | Path:
    """A paper pack's files, or a compact pack's folder."""
    if settings.pack == "paper":
        return public_files(settings)
    given = Path(settings.pack).expanduser()
    if not given.exists():
        raise StreamdeidError(f"pack should be compact, paper or a folder, not {settings.pack!r}")
    path = given if given.name == MANIFEST_NAME else given / MANIFEST_NAME
    manifest = _read_manifest(path)
    match str(manifest.get("kind", "compact")).strip().lower():
        case "paper":
            return own_files(path, manifest, settings)
        case "compact" if "files" in manifest and "calibration" not in manifest:
            raise StreamdeidError(f'{path}: a pack of checkpoints needs "kind": "paper"')
        case "compact":
            return path.parent
    raise StreamdeidError(f"{path}: kind should be compact or paper, not {manifest['kind']!r}")


def pack_files(settings: Settings) -> dict[str, Path]:
    """By name, every file that the pack's faces depend on."""
    source = WEIGHTS if settings.pack == "compact" else pack_source(settings)
    if isinstance(source, PaperFiles):
        return source.paths
    names = sorted(path.relative_to(source) for path in source.rglob("*") if path.is_file())
    return {name.as_posix(): source / name for name in names if not any(part.startswith(".") for part in name.parts)}


def _read_manifest(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise StreamdeidError(f"{path.parent}: not a pack, which is a folder with a {MANIFEST_NAME}")
    try:
        if path.stat().st_size > MOST_MANIFEST_BYTES:
            raise StreamdeidError(f"{path}: a manifest may have at most {MOST_MANIFEST_BYTES:,} bytes")
        manifest = json.loads(path.read_bytes())  # from bytes, it also reads a byte-order mark and UTF-16
    except OSError as error:
        raise StreamdeidError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise StreamdeidError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(manifest, dict) or "version" not in manifest:
        raise StreamdeidError(f"{path}: not a pack's manifest: it has no version")
    return manifest


def _own_compact(folder: Path, settings: Settings, device: torch.device) -> CompactPack:
    try:
        pack = CompactPack.from_settings(settings, device, folder)
    except StreamdeidError as error:
        raise StreamdeidError(str(error) if str(folder) in str(error) else f"{folder}: {error}") from error
    except OSError as error:
        raise StreamdeidError(f"{error.filename or folder}: {error.strerror or error}") from None
    except Exception as error:  # a damaged file fails in whichever library reads it
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise StreamdeidError(f"{folder}: not a usable compact pack ({cause})") from error
    pack.name = folder.resolve().name
    return pack
