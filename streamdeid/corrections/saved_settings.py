"""Which settings shape an output, as a track file or a release keeps them."""

import os
from pathlib import Path
from typing import Any

from streamdeid.settings import Settings
from streamdeid.settings.live import LiveSettings

# These say where and how fast the work is done, and leave its result alone.
_ARRANGEMENTS = {
    *("overwrite", "offline", "device", "models_dir", "jobs", "ray"),
    *("private", "neutral_names", "save_tracks", "save_signals", "tracks", "case", "audit_page"),
    *LiveSettings.model_fields,
}


MODEL_SETTINGS = ("detector", "people_detector", "pack", "recogniser")  # each is a name or a path


def shaping(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in _ARRANGEMENTS}


def rendering_settings(settings: Settings) -> dict[str, Any]:
    """For a track file, from which a review renders in any working folder."""
    values = shaping(settings.model_dump(mode="json", exclude_defaults=True, exclude={"mute"}))  # it has its own key
    for key in values.keys() & MODEL_SETTINGS:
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
