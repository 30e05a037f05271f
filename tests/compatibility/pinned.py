"""Release 0.1.0, as record.py found it. Today's code may offer more, and never less."""

import json
from pathlib import Path

COMMIT = "21059de"
STORED = Path(__file__).with_name("stored")
INTERFACE = json.loads((STORED / "interface.json").read_bytes())


def with_todays_defaults(settings):
    """One default was lowered on purpose. A config that states a value, or a folder begun with it, keeps that."""
    return settings | {"smallest_face_px": 24} if settings.get("smallest_face_px") == 32 else settings


def lost(old, new, place=""):
    """The places where `new` lacks or has changed a value of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old for at in lost(old[key], new.get(key, ...), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for index, item in enumerate(old) for at in lost(item, new[index], f"{place}[{index}]")]
    return [] if old == new else [f"{place}: {old!r} is now {new!r}"]
