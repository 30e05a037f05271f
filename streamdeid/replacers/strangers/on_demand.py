"""Put off loading torch and the pack until a face needs them. Much footage from a street shows no such face."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from streamdeid.core.records import Observation

if TYPE_CHECKING:
    import torch

    from streamdeid.replacers.packs.pack import AnyPack
    from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter


class PackOnDemand:
    """Threads can share it."""

    def __init__(self, open_pack: Callable[[], "AnyPack"], name: str, terms: str) -> None:
        self.name, self.terms = name, terms
        self.before_opening: Callable[[], None] = lambda: None
        self._open, self._lock = open_pack, threading.Lock()
        self._pack: AnyPack | None = None

    def get(self) -> "AnyPack":
        with self._lock:
            if self._pack is None:
                self.before_opening()
                self._pack = self._open()
            return self._pack


def opened(pack: "AnyPack | PackOnDemand") -> "AnyPack":
    return pack.get() if isinstance(pack, PackOnDemand) else pack


class StarterOnDemand:
    """Stands in for a WarmStarter, which has nothing to do before the first face."""

    def __init__(self, make: Callable[[], "WarmStarter"]) -> None:
        self._make = make
        self._starter: WarmStarter | None = None

    @property
    def steps_taken(self) -> int:
        return self._starter.steps_taken if self._starter else 0

    def forget_all_but(self, live: Collection[int]) -> None:
        if self._starter:
            self._starter.forget_all_but(live)

    def advance(
        self, faces: Mapping[int, Sequence[Observation]], seeds: Mapping[int, int], *, hurried: bool
    ) -> "dict[int, torch.Tensor]":
        if faces and not self._starter:
            self._starter = self._make()
        return self._starter.advance(faces, seeds, hurried=hurried) if self._starter else {}
