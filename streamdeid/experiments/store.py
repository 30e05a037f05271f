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
from streamdeid.media import whole_file
from streamdeid.replacers.packs.choose import pack_files
from streamdeid.settings import Settings

STORE_VERSION = 1
_PACKAGE = Path(streamdeid.__file__).parent
_MADE_FOLDERS = ("pictures", "measurements")
_MADE_FILES = ("results.csv", "results.json", "roc.csv", "roc.png", "radar.png", "attacks.png", "strips.png")


def digest(folder: Path, names: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for name in sorted(names):
        whole.update(bytes(name) + b"\0" + hashlib.sha256((folder / name).read_bytes()).digest())
    return whole.hexdigest()


def weights_digest(settings: Settings) -> str:
    """The packaged weights find and judge the faces, whichever pack makes them."""
    files = [*pack_files(Settings()).values(), *pack_files(settings).values()]
    return hashlib.sha256("".join(map(sha256_of, files)).encode()).hexdigest()


def code_digest() -> str:
    """Of the code that makes faces. Plots and statistics are made anew in every run."""
    names = (path.relative_to(_PACKAGE) for path in _PACKAGE.rglob("*.py"))
    return digest(_PACKAGE, (name for name in names if name.parts[0] not in ("cli", "audit", "experiments")))


class Store:
    def __init__(self, folder: Path, setup: dict[str, Any], *, overwrite: bool) -> None:
        self.folder, marker = folder, folder / "setup.json"
        setup = {"streamdeid_evaluation": STORE_VERSION, **setup}
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            stored = _stored(marker)
            if overwrite:
                self._clear()
            elif changed := [key for key in setup if not _is_same(key, stored.get(key), setup[key])]:
                what = "format" if "streamdeid_evaluation" in changed else ", ".join(changed).replace("_", " ")
                advice = "use --overwrite to start again, or another --output"
                raise StreamdeidError(f"{folder}: cannot resume, since these have changed: {what}; {advice}")
        folder.mkdir(parents=True, exist_ok=True)
        with whole_file(marker) as unfinished:
            unfinished.write_text(json.dumps(setup, indent=2) + "\n", encoding="utf-8")
        (folder / "measurements").mkdir(exist_ok=True)

    def pictures(self, label: str) -> Path:
        return self.folder / "pictures" / label

    def measurements(self, label: str) -> Path:
        return self.folder / "measurements" / f"{label}.npz"

    def _clear(self) -> None:
        for name in _MADE_FOLDERS:
            if (self.folder / name).exists():
                shutil.rmtree(self.folder / name)
        for name in _MADE_FILES:
            (self.folder / name).unlink(missing_ok=True)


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
    if not isinstance(stored, dict) or "streamdeid_evaluation" not in stored:
        raise StreamdeidError(f"{marker.parent}: is not empty and holds no evaluation; choose another --output")
    return stored
