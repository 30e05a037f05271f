"""Hold the models, and do all that is asked for one file after another."""

import logging
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamdeid.core.paths import make_folder
from streamdeid.core.records import SafeFrame
from streamdeid.core.terms import OWN_WEIGHTS, each_once
from streamdeid.corrections.track_file import TrackFile, edits_in
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.files.orders import Order, Outcome, Step
from streamdeid.files.parts.joining import join
from streamdeid.files.parts.plan import current_plan, seconds_to_do
from streamdeid.files.parts.steps import next_steps, take_step
from streamdeid.files.parts.store import PartStore
from streamdeid.files.parts.video import SplitVideo
from streamdeid.files.plan import Task
from streamdeid.files.render import render_file
from streamdeid.files.report import FileResult
from streamdeid.files.stamps import stamp_of
from streamdeid.files.two_passes import KeptRegions, TwoPasses
from streamdeid.media.frame_index import CannotSplitError
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.pipeline.find_apart import finding_apart
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings
from streamdeid.signals.noting import NoteSignals
from streamdeid.signals.reading import SignalReader

if TYPE_CHECKING:
    from streamdeid.files.verdicts import Auditor
    from streamdeid.identities.checks import Checks

_Made = tuple[FileResult, TrackFile | None, KeptRegions]
log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        settings: Settings,
        progress: bool = False,
        before_torch: Callable[[], None] | None = None,
        *,
        has_every_core: bool = False,
    ) -> None:
        self._has_every_core = has_every_core
        self._settings, self._progress, self._before_torch = settings, progress, before_torch

    @cached_property
    def _models(self) -> Models:
        return Models(self._settings, self._before_torch)

    @cached_property
    def _checks(self) -> "Checks | None":
        if not (self._settings.audit or self._settings.keep or self._settings.pseudonyms):
            return None
        from streamdeid.identities.checks import Checks  # most runs need none of what it imports

        return Checks(self._settings, self._models.detector)

    @cached_property
    def _auditor(self) -> "Auditor | None":
        if not (self._settings.audit and self._checks):
            return None
        from streamdeid.files.verdicts import Auditor  # SciPy's statistics are slow to import

        return Auditor(self._settings, self._models.tools, self._checks.recogniser, self._progress)

    @cached_property
    def _signal_reader(self) -> SignalReader:
        return SignalReader()

    def start(self) -> dict[str, Any]:
        setup = self._models.describe()
        hashes = self._models.hashes()
        setup["terms"] += self._checks.terms() if self._checks else []
        setup["terms"] += self._auditor.terms() if self._auditor else []
        setup["terms"] += [OWN_WEIGHTS.describe("face_mesh", "embedded")] if self._settings.save_signals else []
        setup["terms"] = each_once(setup["terms"])
        if self._checks and (recogniser := self._checks.recogniser):
            hashes[f"recogniser/{recogniser.name}"] = recogniser.sha256
        return setup | {"models": hashes} | ({"audited_with": self._auditor.describe()} if self._auditor else {})

    def run(self, orders: Sequence[Order]) -> Iterator[Outcome]:
        return map(self.attempt, orders)

    def attempt(self, order: Order) -> Outcome:
        try:
            return self.fulfil(order)
        except StreamdeidError as error:
            return Outcome.failure(order, str(error))
        except Exception as error:  # one file in thousands must not end the rest
            log.debug("%s failed", order.task.input, exc_info=True)
            cause = error.strerror if isinstance(error, OSError) else None
            return Outcome.failure(order, f"{order.task.input}: {cause or f'{type(error).__name__}: {error}'}")

    def fulfil(self, order: Order) -> Outcome:
        task = order.task
        if order.staging:
            own = order.staging / secrets.token_hex(8)
            task = replace(task, output=own / task.output.name if order.frames else own.with_suffix(task.output.suffix))
        try:
            return self._fulfil(order, task)
        except StreamdeidError as error:
            if order.frames:
                shutil.rmtree(task.output.parent, ignore_errors=True)
            elif order.staging:
                task.output.unlink(missing_ok=True)
            raise StreamdeidError(str(error).replace(str(task.output), str(order.task.output))) from error

    def _fulfil(self, order: Order, task: Task) -> Outcome:
        if order.split_from_seconds and seconds_to_do(task.input, self._settings) >= order.split_from_seconds:
            return Outcome(order, {}, is_long=True)
        noting = NoteSignals(self._signal_reader, self._settings.zones) if self._settings.save_signals else None
        if order.step:
            try:
                return self._take_step(order, order.step, task, noting)
            except CannotSplitError as cause:
                return Outcome(order, {}, cannot_split=str(cause))
        needs_tracks, inputs = order.needs_tracks(self._settings), _inputs_of(order)
        stamps = [stamp_of(path) for path in inputs]
        hashes = [sha256_of(path) if order.staging or needs_tracks else "" for path in inputs]

        def make_chain(video: Video) -> Chain[SafeFrame]:
            chain = self._models.chain(video)
            if self._has_every_core:
                chain = finding_apart(chain, self._models.search(video), video.expected_frames)
            return noting.added_to(chain) if noting else chain

        made: _Made
        if needs_tracks:
            passes = TwoPasses(self._models, self._checks, self._settings, self._progress, noting)
            made = passes.run(task, hashes[0], order.tracks)
        else:
            made = render_file(task, make_chain, self._settings, self._progress), None, {}
        return self._concluded(order, made, hashes, stamps, noting)

    def _take_step(self, order: Order, step: Step, task: Task, noting: NoteSignals | None) -> Outcome:
        _check_unchanged(order, [step.input_stamp])
        plan = current_plan(store := PartStore(step.folder), task, step, self._settings)
        video = SplitVideo(order, task, store, plan, self._settings, self._models, self._checks, noting)
        if step.frames:
            take_step(video, step)
            _check_unchanged(order, [step.input_stamp])
            return Outcome(order, {})
        if steps := next_steps(video, step):
            return Outcome(order, {}, steps=steps)
        outcome = self._concluded(order, join(video), [plan.input_sha256], [step.input_stamp], noting)
        return replace(outcome, file=outcome.file | {"parts": len(plan.parts)})

    def _concluded(
        self, order: Order, made: _Made, hashes: list[str], stamps: list[list[int]], noting: NoteSignals | None
    ) -> Outcome:
        (result, tracks, kept), written = made, made[0].output
        file = replace(result, output=order.task.output).describe()
        if self._auditor:
            file |= self._auditor.judge(order, written, tracks, kept, result.kept)
        if order.staging:
            _check_unchanged(order, stamps)
        if tracks and order.save_tracks:
            file["warnings"] += _save_tracks(tracks, order.save_tracks, edited=order.tracks is not None)
        signals = noting.rows() if noting else None
        if not order.staging:
            return Outcome(order, file, signals=signals)
        if not order.frames:
            return Outcome(order, file, written, _proof(hashes[0], stamps[0], written), signals)
        frames = zip((path.name for path in _inputs_of(order)), hashes, stamps, strict=True)
        proofs = {name: _proof(sha256, stamp, written.with_name(name)) for name, sha256, stamp in frames}
        return Outcome(order, file, written, proofs, signals)


@contextmanager
def in_this_process(settings: Settings, progress: bool) -> Iterator[Worker]:
    with cores_shared_between_stages(uses_torch=False) as include_torch:
        yield Worker(settings, progress, include_torch, has_every_core=settings.jobs != 1)


def _save_tracks(tracks: TrackFile, path: Path, *, edited: bool) -> list[str]:
    """Gives any warning. The check for edits before the run began may be days old."""
    if not edited and edits_in(path):
        return [f"{path} was edited during this run, and is left as it is; run again with --tracks to apply the edits"]
    make_folder(path.parent)
    tracks.write(path, edited=edited)
    return []


def _inputs_of(order: Order) -> list[Path]:
    return [frame.task.input for frame in order.frames] or [order.task.input]


def _check_unchanged(order: Order, stamps: list[list[int]]) -> None:
    if stamps != [stamp_of(path) for path in _inputs_of(order)]:
        raise StreamdeidError(f"{order.task.input}: it changed while it was being read")


def _proof(input_sha256: str, input_stamp: list[int], result: Path) -> dict[str, Any]:
    stamp = stamp_of(result)[:2]  # a move changes the third
    return {"input_sha256": input_sha256, "input_stamp": input_stamp, "sha256": sha256_of(result), "stamp": stamp}
