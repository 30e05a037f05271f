"""The detectors of one job, each loaded once however many kinds of region need it."""

from collections.abc import Callable
from typing import Protocol, TypeVar, cast

from streamdeid.core.terms import Terms
from streamdeid.settings import Settings
from streamdeid.vision.loading import Loading


class Model(Protocol):
    name: str
    files: dict[str, str]  # by name, the SHA-256 of each model file that it uses
    terms: Terms


Loaded = TypeVar("Loaded", bound=Model)


class Toolbox:
    def __init__(self, settings: Settings, cuda_index: int | None = None) -> None:
        self.settings = settings
        self.loading = Loading(settings.offline, cuda_index, settings.models_dir, settings.permissive_only)
        self.loaded: dict[str, Model] = {}  # by role, which the report shows

    def load(self, role: str, open_model: Callable[[], Loaded]) -> Loaded:
        if role not in self.loaded:
            self.loaded[role] = open_model()
        return cast(Loaded, self.loaded[role])

    def hashes(self) -> dict[str, str]:
        return {f"{role}/{name}": sha256 for role, model in self.loaded.items() for name, sha256 in model.files.items()}
