"""Share a long video's parts among the workers. They do all the reading and writing; this only hands out the steps."""

import hashlib
import logging
import os
import shutil
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid import __version__
from streamdeid.core.paths import has_suffix
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.files.orders import Order, Outcome, Step
from streamdeid.files.parts.cutting import run_in_seconds, run_ins_to_fill_workers
from streamdeid.files.parts.plan import seconds_to_do
from streamdeid.files.report import speed_of
from streamdeid.files.stamps import stamp_of
from streamdeid.media import PICTURE_SUFFIXES
from streamdeid.media.writing import claimed, write_errors
from streamdeid.release.pool import WorkerPool
from streamdeid.release.recipe import make_recipe
from streamdeid.settings import Settings

LEAST_RUN_INS = 15.0  # a part is at least so many times as long as its run-in, which is work done twice
_ALWAYS_SPLIT_SECONDS = 3600.0  # among many others too, so that a stop does not lose all of it
_PARTS_NAME = "parts"
log = logging.getLogger(__name__)


def is_long(path: Path, settings: Settings) -> bool:
    """Whatever is wrong with the file is for its worker to say."""
    with suppress(StreamdeidError):
        seconds, least_seconds = seconds_to_do(path, settings), _shortest_split_seconds(settings)
        if 0 < seconds < least_seconds:
            log.info("%s is done in one piece: --jobs splits a video of %g min or more", path, least_seconds / 60)
        return seconds >= least_seconds
    return False


def _shortest_split_seconds(settings: Settings) -> float:
    return 2 * run_ins_to_fill_workers(settings, LEAST_RUN_INS) * run_in_seconds(settings)


@dataclass
class _Split:
    order: Order  # for the whole file
    asking: Step
    bar: tqdm
    resources: ExitStack
    began: float = field(default_factory=time.perf_counter)
    waiting: deque[Step] = field(default_factory=deque)
    under_way: int = 0
    stopped_by: Outcome | None = None


class Splitter:
    """`private` is an archive's private folder. Without one, each split file has its own while it is unfinished."""

    def __init__(self, pool: WorkerPool, settings: Settings, private: Path | None, progress: bool) -> None:
        self._pool, self._settings, self._private, self._progress = pool, settings, private, progress
        self._splits: dict[Path, _Split] = {}  # by output
        self._models: dict[str, str] = {}

    def start(self) -> dict[str, Any]:
        setup = self._pool.start()
        self._models = setup["models"]
        return setup

    def run(self, orders: Sequence[Order]) -> Iterator[Outcome]:
        try:
            for outcome in self._pool.run(self._with_split_thresholds(orders)):
                output = outcome.order.task.output
                if outcome.is_long:
                    finished = self._begin(replace(outcome.order, split_from_seconds=None))
                else:
                    finished = self._after_step(self._splits[output], outcome) if outcome.order.step else outcome
                if finished:
                    yield finished
                    self._end(finished)  # only now is the result in its place
        finally:
            for split in self._splits.values():
                split.resources.close()

    def _with_split_thresholds(self, orders: Sequence[Order]) -> list[Order]:
        """Whole files cost least, so one is split only if the other workers would otherwise be left waiting for it."""
        sizes = [0 if order.frames else _size_of(order.task.input) for order in orders]
        shortest_seconds, share = _shortest_split_seconds(self._settings), sum(sizes) / (2 * self._pool.size)
        marked = []
        for order, size in zip(orders, sizes, strict=True):
            is_wanted = size > share or os.path.exists(self._folder_of(order))  # noqa: PTH110 (it never raises)
            seconds = shortest_seconds if is_wanted else max(shortest_seconds, _ALWAYS_SPLIT_SECONDS)
            can_be = size and self._pool.size > 1 and not has_suffix(order.task.input, PICTURE_SUFFIXES)
            marked.append(replace(order, split_from_seconds=seconds) if can_be else order)
        return marked

    def _folder_of(self, order: Order) -> Path:
        output = order.task.output
        if not self._private:
            return Path(f"{output}.private", _PARTS_NAME).absolute()
        name = hashlib.sha256(os.fsencode(f"{order.task.name}\0{output.name}")).hexdigest()[:16]
        return (self._private / _PARTS_NAME / name).absolute()

    def _begin(self, order: Order) -> Outcome | None:
        folder, resources = self._folder_of(order), ExitStack()
        try:
            with write_errors(folder):
                folder.parent.mkdir(0o700, exist_ok=True)
            if not self._private:  # which is locked already
                resources.enter_context(claimed(folder.with_name(order.task.output.name), overwrite=True))
            step = Step(folder, self._recipe_of(order), stamp_of(order.task.input), self._pool.size, LEAST_RUN_INS)
        except (StreamdeidError, OSError) as error:
            return Outcome.failure(order, str(error))
        bar = tqdm(desc=order.task.name, unit="part", leave=False, smoothing=0, disable=not self._progress)
        self._splits[order.task.output] = split = _Split(order, step, resources.enter_context(bar), resources)
        self._hand_out(split)
        return None

    def _recipe_of(self, order: Order) -> str:
        """Parts that were made with anything else are made again."""
        settings = self._settings
        wanted = order.task.output.suffix, order.needs_tracks(settings), bool(settings.save_signals)
        corrections = order.tracks and sha256_of(order.tracks)
        return f"{__version__} {make_recipe(settings, self._models)[0]} {wanted} {corrections}"

    def _after_step(self, split: _Split, outcome: Outcome) -> Outcome | None:
        split.under_way -= 1
        if outcome.staged:
            speed = speed_of(outcome.file["frames"], time.perf_counter() - split.began)
            return replace(outcome, order=split.order, file=outcome.file | speed)
        if outcome.cannot_split or outcome.file:
            split.stopped_by = split.stopped_by or outcome
        elif outcome.steps:
            split.waiting += outcome.steps
            split.bar.reset(len(outcome.steps))
            split.bar.set_description(split.order.task.name + " (tracks)" * (outcome.steps[0].work == "find"))
        else:
            split.bar.update()
        if not split.stopped_by:
            self._hand_out(split)
        elif not split.under_way:
            if not split.stopped_by.cannot_split:
                return replace(split.stopped_by, order=split.order)
            log.warning("%s: is done in one piece, since %s", split.order.task.input, split.stopped_by.cannot_split)
            self._remove_parts(split)
            self._pool.add(split.order)
        return None

    def _hand_out(self, split: _Split) -> None:
        """No more at once than there are workers, so that after a failure nothing waits in vain."""
        if not split.waiting and not split.under_way:
            split.waiting.append(split.asking)
        while split.waiting and split.under_way < self._pool.size:
            self._pool.add(replace(split.order, step=split.waiting.popleft()))
            split.under_way += 1

    def _end(self, outcome: Outcome) -> None:
        """After a failure, such as a full disk, the parts stay for the next try."""
        if split := self._splits.pop(outcome.order.task.output, None):
            # A good result that is still staged could not be moved into its place.
            if outcome.staged and (outcome.file["error"] or not outcome.staged.exists()):
                self._remove_parts(split)
            split.resources.close()
            with suppress(OSError):  # another file's parts are in it
                split.asking.folder.parent.rmdir()

    def _remove_parts(self, split: _Split) -> None:
        split.bar.close()
        shutil.rmtree(split.asking.folder, ignore_errors=True)


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # its worker will say what is wrong
        return 0
