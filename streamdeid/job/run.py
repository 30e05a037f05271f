"""Anonymise files and folders."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid.errors import StreamdeidError
from streamdeid.job.models import Models
from streamdeid.job.plan import Plan, Task, make_plan
from streamdeid.job.report import FileResult, build_report
from streamdeid.job.stages import Decode, Encode
from streamdeid.media import open_sink, open_source, whole_file
from streamdeid.runtime.device import cores_shared_between_stages
from streamdeid.runtime.threads import run_in_threads
from streamdeid.settings import Settings

log = logging.getLogger(__name__)


def anonymise(
    source: str | Path | Sequence[str | Path],
    output: str | Path | None = None,
    settings: Settings | None = None,
    *,
    report: str | Path | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Anonymise a video, a picture, a folder or several of them, and return the report.

    Raises StreamdeidError, leaving no output, if the job cannot be done. In a folder or a list, a bad file does not
    stop the rest: it has no output, and its entry in the report's `files` has an `error`.
    """
    settings = settings or Settings()
    report_path = None if report is None else Path(report)
    inputs = [source] if isinstance(source, str | Path) else source
    plan = make_plan(inputs, output, report_path, overwrite=settings.overwrite)
    models = cache(partial(Models, settings))  # loaded once a file has opened, so that bad input fails first
    if report_path:
        _make_folder(report_path.parent)
    with cores_shared_between_stages(), whole_file(report_path) if report_path else nullcontext() as unfinished:
        results = _run_batch(plan, models, settings, progress) if plan.is_batch else None
        results = results or [_run_file(plan.tasks[0], models, settings, progress)]
        setup = models().describe() | {"settings": settings.model_dump(mode="json")}
        content = build_report(setup, results, plan.skipped)
        if unfinished:
            unfinished.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    return content


def _run_batch(plan: Plan, models: Callable[[], Models], settings: Settings, progress: bool) -> list[FileResult]:
    models()  # a fault in the set-up is the job's, not each file's
    results = []
    for task in tqdm(plan.tasks, unit="file", leave=False, disable=not progress):
        try:
            results.append(_run_file(task, models, settings, progress))
        except StreamdeidError as error:
            log.error("%s", error)
            results.append(FileResult(task.input, task.output, error=str(error)))
    return results


def _run_file(task: Task, models: Callable[[], Models], settings: Settings, progress: bool) -> FileResult:
    result = FileResult(task.input, task.output)
    with open_source(task.input, start_seconds=settings.start, end_seconds=settings.end) as source:
        _make_folder(task.output.parent)
        encoding: dict[str, Any] = settings.model_dump(include={"codec", "quality", "audio"})
        with open_sink(task.output, source, **encoding) as sink:
            stages = models().stages(settings, result.tally, task.name)
            hidden = not progress or source.is_picture
            began = time.perf_counter()
            with tqdm(
                desc=task.name, total=source.expected_frames, unit="frame", leave=False, mininterval=0.5, disable=hidden
            ) as bar:
                result.stages = run_in_threads([Decode(source), *stages, Encode(sink, bar.update)])
        result.seconds = time.perf_counter() - began
    result.codec, result.audio_tracks = sink.codec, sink.audio_tracks
    result.damaged, result.dropped, result.warnings = source.damaged, list(source.dropped), list(source.warnings)
    for stage, error in result.tally.first_errors.items():
        result.warnings.append(f"faces were masked because the {stage} stage failed ({error})")
    for warning in result.warnings:
        log.warning("%s: %s", task.input, warning)
    return result


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StreamdeidError(f"{folder}: cannot make this folder: {error.strerror}") from None
