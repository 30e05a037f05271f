"""The output folder, which a later run may resume only if it would have made the same things."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamdeid
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.media.writing import write_json
from streamdeid.replacers.packs.choose import pack_files
from streamdeid.settings import Settings

PHOTOS_VERSION, TRACKS_VERSION = 1, 2  # of the folder and its tables: with stills alone, and with tracks
_VERSION_KEY = "streamdeid_evaluation"
_PACKAGE = Path(streamdeid.__file__).parent
_MADE_FOLDERS = ("pictures", "measurements")
_MADE_FILES = ("results.csv", "results.json", "roc.csv", "roc.png", "radar.png", "attacks.png", "strips.png")
_MADE_FOR_VIDEOS = ("motion.csv", "motion.png", "subjects.csv")


def digest(folder: Path, names: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for name in sorted(names):
        whole.update(bytes(name) + b"\0" + bytes.fromhex(sha256_of(folder / name)))
    return whole.hexdigest()


def weights_digest(settings: Settings) -> str:
    """The packaged weights find and judge the faces, whichever pack makes them."""
    files = [*pack_files(Settings()).values(), *pack_files(settings).values()]
    return hashlib.sha256("".join(map(sha256_of, files)).encode()).hexdigest()


def code_digest() -> str:
    """Of the code that makes faces. Plots and statistics are made anew in every run."""
    names = (path.relative_to(_PACKAGE) for path in _PACKAGE.rglob("*.py"))
    return digest(_PACKAGE, (name for name in names if name.parts[0] not in ("cli", "audit", "experiments")))


class ResultStore:
    def __init__(self, folder: Path, version: int, setup: dict[str, Any], *, overwrite: bool) -> None:
        self.folder, marker = folder, folder / "setup.json"
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            stored = _stored(marker)
            if overwrite:
                self._clear(stored[_VERSION_KEY])
            elif changed := _changes(stored, setup):
                what = ", ".join(changed).replace("_", " ")
                advice = "use --overwrite to start again, or another --output"
                raise StreamdeidError(f"{folder}: cannot resume, since these have changed: {what}; {advice}")
        folder.mkdir(parents=True, exist_ok=True)
        write_json(marker, {_VERSION_KEY: version, **setup})
        (folder / "measurements").mkdir(exist_ok=True)

    def pictures(self, label: str) -> Path:
        return self.folder / "pictures" / label

    def measurements(self, label: str) -> Path:
        return self.folder / "measurements" / f"{label}.npz"

    def track_measurements(self, label: str, name: Path) -> Path:
        return self.folder / "measurements" / label / f"{name}.npz"

    def _clear(self, version: int) -> None:
        for name in _MADE_FOLDERS:
            if (self.folder / name).exists():
                shutil.rmtree(self.folder / name)
        for name in _MADE_FILES + (_MADE_FOR_VIDEOS if version == TRACKS_VERSION else ()):
            (self.folder / name).unlink(missing_ok=True)


def _changes(stored: dict[str, Any], setup: dict[str, Any]) -> list[str]:
    if stored[_VERSION_KEY] not in (PHOTOS_VERSION, TRACKS_VERSION):
        return ["format"]
    return [key for key in setup | stored if key != _VERSION_KEY and not _is_same(key, stored.get(key), setup.get(key))]


def _is_same(key: str, stored: Any, current: Any) -> bool:
    if key == "settings" and isinstance(stored, dict):
        with suppress(StreamdeidError):  # a setting that did not exist then was at its default
            stored = Settings(**stored).model_dump(mode="json", include=set(current))
    return bool(stored == current)


def _stored(marker: Path) -> dict[str, Any]:
    try:
        stored = json.loads(marker.read_bytes())
    except (FileNotFoundError, ValueError):
        stored = None
    if not isinstance(stored, dict) or _VERSION_KEY not in stored:
        raise StreamdeidError(f"{marker.parent}: is not empty and holds no evaluation; choose another --output")
    return stored
