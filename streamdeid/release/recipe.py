"""What a release was made with, and how much of that may be published."""

import hashlib
import json
from pathlib import Path
from typing import Any

from streamdeid import __version__
from streamdeid.corrections.saved_settings import MODEL_SETTINGS, shaping
from streamdeid.downloads.hub import sha256_of
from streamdeid.settings import Settings

# Journals of release 0.1.0 have these in their digests. Any other setting counts only when it is not at its default,
# so that adding one never makes a half-done folder start again. Never add to this list.
_ALWAYS_RECORDED = {
    *("similarity", "mode", "region", "zones", "detector", "sensitivity", "look_ahead_frames", "extend_frames"),
    *("smallest_face_px", "warm_start", "steps", "check_every_frames", "weights", "seed", "start", "end", "codec"),
    *("quality", "audio", "pack", "optimise_px", "held_rows", "literal", "audit", "coverage_only", "recogniser"),
    *("match_cosine", "keep", "pseudonyms"),
}
EARLIER_DEFAULTS = {"smallest_face_px": 32}  # of release 0.1.0, where they differ
_CHOOSE_MODELS = {*MODEL_SETTINGS, "permissive_only"}  # the chosen files' hashes stand for them


def make_recipe(settings: Settings, models: dict[str, str]) -> tuple[str, dict[str, Any]]:
    """A digest that changes when an output would, and what the manifest may say.

    The seed is a key to the strangers, and the photos' names and the paths may name people: none is published.
    """
    recorded = _ALWAYS_RECORDED | settings.model_dump(exclude_defaults=True).keys()
    values = shaping(settings.model_dump(mode="json", include=recorded))
    decisive = {key: value for key, value in values.items() if key not in _CHOOSE_MODELS} | {
        "models": sorted(models.values()),
        "keep": sorted({sha256_of(Path(photo)) for photo in settings.keep}),
        "pseudonyms": bool(settings.pseudonyms) and Path(settings.pseudonyms or "").name,
    }
    public = {key: Path(value).name if isinstance(value, str) else value for key, value in values.items()}
    public |= {"label": settings.label} if settings.label else {}  # which is no path
    public |= {"seed": settings.seed is not None, "keep": len(settings.keep), "pseudonyms": bool(settings.pseudonyms)}
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
    return digest, {"streamdeid": __version__, "settings": public, "models": models}


def changed_settings(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Between the public parts of two recipes."""
    before, after = old["settings"], new["settings"]
    return [key for key in before | after if before.get(key) != after.get(key)]
