"""Which settings shape an output, and how much of them may be published."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from streamdeid import __version__
from streamdeid.downloads.hub import sha256_of
from streamdeid.settings import Settings
from streamdeid.settings.live import LiveSettings

# These say where and how fast the work is done, and leave its result alone.
_ARRANGEMENTS = {
    *("overwrite", "offline", "device", "models_dir", "jobs", "ray"),
    *("private", "neutral_names", "save_tracks", "tracks"),
    *LiveSettings.model_fields,
}
_MODELS = ("detector", "pack", "recogniser")


def shaping(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in _ARRANGEMENTS}


def rendering_settings(settings: Settings) -> dict[str, Any]:
    """For a track file, from which a review renders in any working folder."""
    values = shaping(settings.model_dump(mode="json", exclude_defaults=True))
    for key in values.keys() & _MODELS:
        if Path(values[key]).exists() and (os.sep in values[key] or values[key].lower().endswith(".onnx")):
            values[key] = str(Path(values[key]).absolute())
    if settings.offline:
        values["offline"] = True
    if settings.keep:
        values["keep"] = [str(Path(photo).absolute()) for photo in settings.keep]
    for key, path in {"pseudonyms": settings.pseudonyms, "models_dir": settings.models_dir}.items():
        if path:
            values[key] = str(Path(path).expanduser().absolute())
    return values


def make_recipe(settings: Settings, models: dict[str, str]) -> tuple[str, dict[str, Any]]:
    """A digest that changes when an output would, and what the manifest may say.

    The seed is a key to the strangers, and the photos' names and the paths may name people: none is published.
    """
    values = shaping(settings.model_dump(mode="json"))
    decisive = {key: value for key, value in values.items() if key not in _MODELS} | {
        "models": sorted(models.values()),
        "keep": sorted({sha256_of(Path(photo)) for photo in settings.keep}),
        "pseudonyms": bool(settings.pseudonyms) and Path(settings.pseudonyms or "").name,
    }
    public = {key: Path(value).name if isinstance(value, str) else value for key, value in values.items()}
    public |= {"seed": settings.seed is not None, "keep": len(settings.keep), "pseudonyms": bool(settings.pseudonyms)}
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
    return digest, {"streamdeid": __version__, "settings": public, "models": models}


def changed_settings(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Between the public parts of two recipes."""
    return [key for key, value in old["settings"].items() if new["settings"].get(key) != value]
