"""Make a new track's stranger on another thread. That takes several frames' time, and a camera cannot wait."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import Observation, TrackedFrame
from streamdeid.core.tally import Tally
from streamdeid.replacers.packs.pack import AnyPack
from streamdeid.replacers.strangers.optimise import Optimise
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from streamdeid.settings import Settings

START_FRAMES = 3  # a track's first frame is often its worst, so its stranger is chosen on a few


class OptimiseInBackground(Optimise):
    """A face is masked until its stranger is ready. The other faces go on meanwhile."""

    def __init__(self, pack: AnyPack, settings: Settings, tally: Tally, random: np.random.Generator) -> None:
        self._starter = _BackgroundStarter(pack, settings, tally, random)
        super().__init__(self._starter, settings, tally)

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        with self._starter.thread:
            for record in super().__call__(records):
                for face in record.faces:
                    if face.observation and face.track in self._starter.waiting:
                        face.mask_reason = MaskReason.STARTING
                yield record


class _BackgroundStarter(WarmStarter):
    def __init__(self, pack: AnyPack, settings: Settings, tally: Tally, random: np.random.Generator) -> None:
        super().__init__(pack, settings, random)
        self.thread = ThreadPoolExecutor(1, "strangers")
        self.waiting: dict[int, deque[Observation]] = {}  # by track, the newest first
        self._fresh_starter, self._tally = partial(WarmStarter, pack, settings, random), tally
        self._making: Future[WarmStarter] | None = None

    def forget_all_but(self, live: Collection[int]) -> None:
        super().forget_all_but(live)
        self.waiting = {number: seen for number, seen in self.waiting.items() if number in live}

    def advance(
        self,
        faces: Mapping[int, Sequence[Observation]],
        seeds: Mapping[int, int] | None = None,
        *,
        hurried: bool = False,
    ) -> dict[int, torch.Tensor]:
        if self._making and self._making.done():
            made, self._making = self._making, None
            with self._tally.masking_on_error(Optimise.name):  # those tracks go on waiting, and are tried again
                self.adopt(made.result())
            self.waiting = {number: seen for number, seen in self.waiting.items() if number not in self}
        new = [number for number in faces if number not in self]
        for number in new:
            self.waiting.setdefault(number, deque(maxlen=START_FRAMES)).appendleft(faces[number][0])
        ready = {number: list(self.waiting[number]) for number in new if len(self.waiting[number]) == START_FRAMES}
        if ready and not self._making:
            self._making = self.thread.submit(self._make, ready, seeds)
        known = {number: seen for number, seen in faces.items() if number in self}
        return super().advance(known, hurried=hurried)

    def _make(self, faces: Mapping[int, Sequence[Observation]], seeds: Mapping[int, int] | None) -> WarmStarter:
        starter = self._fresh_starter()
        starter.advance(faces, seeds)
        return starter
