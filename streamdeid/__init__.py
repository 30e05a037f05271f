"""Replace every face in a video with a stranger's, keeping pose and expression."""

import gc
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamdeid.errors import StreamdeidError

if TYPE_CHECKING:
    from streamdeid.dispatch import anonymise
    from streamdeid.pipeline.anonymiser import Anonymiser
    from streamdeid.settings import Settings

# Unless it finds this when it is imported, ONNX Runtime reports its use to its maker, even with --offline.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = ["Anonymiser", "Settings", "StreamdeidError", "anonymise"]

_HOMES = {"Anonymiser": "pipeline.anonymiser", "Settings": "settings", "anonymise": "dispatch"}


def __getattr__(name: str) -> Any:
    """Imports wait until first use, so that `--help` does not load torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    was_collecting = gc.isenabled()
    gc.disable()  # torch's import makes no garbage, and looking for some takes an eighth of the start-up
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    finally:
        if was_collecting:
            gc.enable()
