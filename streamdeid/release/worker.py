"""Hold the models, and do all that is asked for one file after another."""

import logging
import os
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamdeid.corrections.stages import NoteOutcomes, NoteTracks, Replay
from streamdeid.corrections.track_file import Finding, TrackFile
from streamdeid.errors import StreamdeidError
from streamdeid.evaluation.audit.wording import describe
from streamdeid.job.models import Models
from streamdeid.job.plan import Task, make_folder
from streamdeid.job.report import FileResult, Tally
from streamdeid.job.run import frame_bar, run_file
from streamdeid.job.stages import Decode
from streamdeid.media import open_source
from streamdeid.release.hashes import model_hashes, sha256_of, stamp_of
from streamdeid.release.orders import Order, Outcome
from streamdeid.release.recipe import cover_lost, rendering_settings
from streamdeid.runtime.stage import Stage
from streamdeid.runtime.threads import StageTimes, run_in_threads
from streamdeid.settings import Settings

if TYPE_CHECKING:
    from streamdeid.release.checks import Checks

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, progress: bool = False) -> None:
        self._settings, self._progress = settings, progress

    @cached_property
    def _models(self) -> Models:
        return Models(self._settings)

    @cached_property
    def _checks(self) -> "Checks | None":
        if not (self._settings.audit or self._settings.keep or self._settings.pseudonyms):
            return None
        from streamdeid.release.checks import Checks  # SciPy's statistics are slow to import

        return Checks(self._settings, self._models.detector)

    def start(self) -> dict[str, Any]:
        setup = self._models.describe()
        hashes = model_hashes(self._settings, setup["detector"])
        if self._checks and (recogniser := self._checks.recogniser):
            hashes[f"recogniser/{recogniser.name}"] = recogniser.sha256
        return setup | {"models": hashes}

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
            task = replace(task, output=order.staging / (secrets.token_hex(8) + task.output.suffix))
        try:
            return self._fulfil(order, task)
        except StreamdeidError as error:
            if order.staging:
                task.output.unlink(missing_ok=True)
            raise StreamdeidError(str(error).replace(str(task.output), str(order.task.output))) from error

    def _fulfil(self, order: Order, task: Task) -> Outcome:
        tracks: TrackFile | None = None
        kept_boxes_px: dict[int, list[tuple[float, ...]]] = {}
        needs_tracks = order.tracks or order.save_tracks or self._settings.keep or self._settings.pseudonyms
        stamp = stamp_of(task.input)
        input_sha256 = sha256_of(task.input) if order.staging or needs_tracks else ""
        if needs_tracks:
            result, tracks, kept_boxes_px = self._in_two_passes(order, task, input_sha256)
        else:
            result = run_file(task, lambda tally: self._stages(task, tally), self._settings, self._progress)
        file = replace(result, output=order.task.output).describe()
        if self._settings.audit and self._checks:
            audit = self._checks.audit(task.input, task.output, kept_boxes_px, self._progress)
            file |= _judged(audit, task.input)
            if tracks:
                tracks.findings = list(_findings(audit))
        if order.staging and stamp != stamp_of(task.input):
            raise StreamdeidError(f"{task.input}: it changed while it was being read")
        if tracks and order.save_tracks:
            make_folder(order.save_tracks.parent)
            tracks.write(order.save_tracks, edited=order.tracks is not None)
        if not order.staging:
            return Outcome(order, file)
        proof = {"input_sha256": input_sha256, "input_stamp": stamp}
        proof |= {"sha256": sha256_of(task.output), "stamp": stamp_of(task.output)[:2]}  # a move changes the third
        return Outcome(order, file, task.output, proof)

    def _stages(self, task: Task, tally: Tally) -> list[Stage[Any, Any]]:
        return self._models.stages(self._settings, tally, task.name)

    def _in_two_passes(
        self, order: Order, task: Task, input_sha256: str
    ) -> tuple[FileResult, TrackFile, dict[int, list[tuple[float, ...]]]]:
        """Tracks first, so that what is decided about each one rests on the whole of it."""
        settings, recognising = self._settings, self._checks and self._checks.recognising_stage()
        about = {"input": os.fspath(task.input.absolute()), "settings": rendering_settings(settings)}
        detect, began = self._stages(task, Tally())[0], time.perf_counter()
        times: dict[str, StageTimes] = {}
        given = order.tracks and self._read_tracks(order.tracks, task, input_sha256)
        tracks = given and given.model_copy(update=about)
        if not tracks or recognising:
            stages = [Replay(tracks, keeping=False) if tracks else detect, *([recognising] if recognising else [])]
            with (
                open_source(task.input, start_seconds=settings.start, end_seconds=settings.end) as source,
                frame_bar(f"{task.name} (tracks)", source, self._progress) as bar,
            ):
                times = run_in_threads([Decode(source), *stages, noted := NoteTracks(bar.update)])
            tracks = tracks or noted.track_file(**about, input_sha256=input_sha256)
        frames = len(tracks.times_seconds)
        replay = Replay(tracks, *(self._checks.decide(recognising, frames) if self._checks and recognising else ()))
        outcomes, seconds = NoteOutcomes(synthesising=settings.mode == "synthesise"), time.perf_counter() - began

        def second_pass(tally: Tally) -> list[Stage[Any, Any]]:
            _, *middle, blend = self._stages(task, tally)
            return [replay, *middle, outcomes, blend]

        result = run_file(task, second_pass, settings, self._progress)
        result.seconds += seconds
        result.stages = times | result.stages
        result.tally.kept = sum(map(len, replay.kept_boxes_px.values()))
        result.tally.tracks.update(track.id for track in tracks.tracks)
        if given and (lost := cover_lost(given.settings, settings, has_audio=result.audio_tracks > 0)):
            advice = "give the same --config and flags"
            result.warnings.append(f"the tracks were saved with {' and '.join(lost)}, which this run lacks; {advice}")
        outcomes.write_into(tracks)
        return result, tracks, replay.kept_boxes_px

    def _read_tracks(self, path: Path, task: Task, input_sha256: str) -> TrackFile:
        tracks = TrackFile.read(path)
        if tracks.input_sha256 != input_sha256:
            raise StreamdeidError(f"{path}: these are not the tracks of {task.input}, or it has changed since")
        start, end = tracks.settings.get("start", 0.0), tracks.settings.get("end")
        if (start, end) != (self._settings.start, self._settings.end):
            wanted = f"--start {start} and " + ("no --end" if end is None else f"--end {end}")
            raise StreamdeidError(f"{path}: these tracks were made with {wanted}; give the same")
        return tracks


def _judged(audit: dict[str, Any], original: Path) -> dict[str, Any]:
    changes: dict[str, Any] = {"audit": {key: audit[key] for key in ("verdict", "findings", "doubts")}}
    if audit["verdict"] != "clean":
        findings = audit["findings"]
        cause = (
            describe(findings[0], audit["frames"] == 1) if findings else f"it could not be checked: {audit['error']}"
        )
        more = f", and {len(findings) - 1:,} more" if len(findings) > 1 else ""
        changes |= {"status": "held", "output": None, "error": f"{original}: held back by the audit: {cause}{more}"}
    return changes


def _findings(audit: dict[str, Any]) -> Iterator[Finding]:
    for key, label in (("findings", "exposed"), ("doubts", "perhaps a face")):
        for found in audit[key]:
            if "box_px" in found:
                frames = f"frames {found['first_frame']} to {found['last_frame']}"
                yield Finding(frame=found["worst_frame"], box_px=found["box_px"], what=f"Audit: {label}, {frames}")
