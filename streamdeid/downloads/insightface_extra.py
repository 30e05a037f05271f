"""The insightface package, which is optional."""

from importlib import import_module
from types import ModuleType

from streamdeid.errors import StreamdeidError


def model_zoo(needed_by: str) -> ModuleType:
    try:
        return import_module("insightface.model_zoo")
    except ImportError as error:
        advice = 'pip install ".[insightface]" in the checkout, as docs/models.md says'
        raise StreamdeidError(f"{needed_by} needs the insightface extra ({error}): {advice}") from None
