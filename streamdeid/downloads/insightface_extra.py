"""The insightface package, which is optional."""

from importlib import import_module
from types import ModuleType

from streamdeid.errors import missing_extra


def model_zoo(needed_by: str) -> ModuleType:
    try:
        return import_module("insightface.model_zoo")
    except ImportError as error:
        raise missing_extra(needed_by, "insightface", error) from None
