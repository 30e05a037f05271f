"""Parts that register themselves by being there."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Generic, TypeVar

Part = TypeVar("Part")


@dataclass(frozen=True)
class Registry(Generic[Part]):
    """Each module of a package is one choice. Its name is the word that users type, and `attribute` holds the part."""

    package: str
    attribute: str

    @property
    def names(self) -> list[str]:
        """Nothing is imported, so that settings are checked and `--help` is printed at once."""
        folder = Path(__file__).parents[2].joinpath(*self.package.split("."))
        return [module.name for module in pkgutil.iter_modules([str(folder)]) if not module.name.startswith("_")]

    def __getitem__(self, name: str) -> Part:
        return getattr(import_module(f"{self.package}.{name}"), self.attribute)
