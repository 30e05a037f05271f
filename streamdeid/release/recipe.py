"""What a release was made with, and how much of that may be published."""

import hashlib
import json
from pathlib import Path
from typing import Any

from streamdeid import __version__
from streamdeid.corrections.saved_settings import MODEL_SETTINGS, shaping
from streamdeid.downloads.hub import sha256_of
from streamdeid.settings import Settings


def make_recipe(settings: Settings, models: dict[str, str]) -> tuple[str, dict[str, Any]]:
    """A digest that changes when an output would, and what the manifest may say.

    The seed is a key to the strangers, and the photos' names and the paths may name people: none is published.
    """
    values = shaping(settings.model_dump(mode="json"))
    decisive = {key: value for key, value in values.items() if key not in MODEL_SETTINGS} | {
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
