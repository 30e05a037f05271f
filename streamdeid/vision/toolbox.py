"""The detectors of one job, each loaded once however many kinds of region need it."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from streamdeid.settings import Settings


class Model(Protocol):
    name: str
    files: dict[str, str]  # by name, the SHA-256 of each model file that it uses


Loaded = TypeVar("Loaded", bound=Model)


class Toolbox:
    def __init__(self, settings: Settings, cuda_index: int | None = None) -> None:
        self.settings, self.cuda_index = settings, cuda_index
        self.loaded: dict[str, Any] = {}  # by the setting that chooses each

    def load(self, setting: str, open_model: Callable[[], Loaded]) -> Loaded:
        if setting not in self.loaded:
            self.loaded[setting] = open_model()
        return self.loaded[setting]
