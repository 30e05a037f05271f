"""Anonymise files and folders."""

import json
import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid.errors import StreamdeidError
from streamdeid.job.plan import Plan, make_folder, make_plan
from streamdeid.job.report import report_on
from streamdeid.media import whole_file
from streamdeid.media.writing import write_errors
from streamdeid.packs.choose import check_files
from streamdeid.release.archive import move, open_archive
from streamdeid.release.cluster import ray_pool
from streamdeid.release.orders import Crew, Order, Outcome
from streamdeid.release.preparation import archive_folder, prepare
from streamdeid.release.processes import process_pool
from streamdeid.release.worker import Worker
from streamdeid.runtime.device import cores_shared_between_stages
from streamdeid.settings import Settings

Files = list[dict[str, Any]]
log = logging.getLogger(__name__)


def anonymise(
    source: str | Path | Sequence[str | Path],
    output: str | Path | None = None,
    settings: Settings | None = None,
    *,
    report: str | Path | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """The side of `streamdeid.anonymise` that is for files."""
    inputs = [source] if isinstance(source, str | Path) else source
    try:
        return _run(
            make_plan(inputs, output), settings or Settings(), None if report is None else Path(report), progress
        )
    except OSError as error:
        raise StreamdeidError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error


def _run(plan: Plan, settings: Settings, report: Path | None, progress: bool) -> dict[str, Any]:
    began, orders = time.perf_counter(), prepare(plan, settings, report)
    if not settings.ray:  # there, only the workers need the models
        check_files(settings)
    if report:
        make_folder(report.parent)
        with write_errors(report):  # before the work, which can take days
            tempfile.TemporaryFile(dir=report.parent).close()
    with cores_shared_between_stages(), _crew(settings, len(orders), progress) as crew:
        if folder := archive_folder(plan):
            setup, files = _fill_archive(folder, crew, orders, settings, progress)
        else:
            setup, files = _write_loose_files(plan, crew, orders, settings, progress)
    setup |= {"settings": settings.model_dump(mode="json"), "elapsed_seconds": round(time.perf_counter() - began, 3)}
    places = {str(task.input): place for place, task in enumerate(plan.tasks)}
    content = report_on(setup, sorted(files, key=lambda file: places[file["input"]]), plan.skipped)
    if report:
        with whole_file(report) as unfinished, unfinished.open("w", encoding="utf-8") as file:
            json.dump(content, file, indent=2)
            file.write("\n")
    return content


@contextmanager
def _crew(settings: Settings, files: int, progress: bool) -> Iterator[Crew]:
    size = min(settings.jobs or 1, files)
    pool = ray_pool(settings, settings.ray) if settings.ray else process_pool(settings, size) if size > 1 else None
    with pool or nullcontext(Worker(settings, progress)) as crew:
        yield crew


def _fill_archive(
    folder: Path, crew: Crew, orders: list[Order], settings: Settings, progress: bool
) -> tuple[dict[str, Any], Files]:
    setup = crew.start()  # a fault in the set-up is the job's, not each file's
    with open_archive(folder, settings, setup["models"]) as archive:
        remaining, files = archive.sort_out(orders)
        for file in files:
            if file["error"]:
                log.error("%s", file["error"])
        files += _work(crew, remaining, archive.take, len(files), progress)
        return setup | archive.finish(), files


def _write_loose_files(
    plan: Plan, crew: Crew, orders: list[Order], settings: Settings, progress: bool
) -> tuple[dict[str, Any], Files]:
    """One file, or several that each go beside their input. Nothing is remembered."""
    if isinstance(crew, Worker) and not plan.is_batch and not settings.audit:
        file = crew.fulfil(orders[0]).file  # the models are loaded once it has opened, so that bad input fails first
        _warn(file)
        return crew.start(), [file]
    setup = crew.start()
    with ExitStack() as stack:
        stagings = {}
        for folder in {order.task.output.parent for order in orders}:
            make_folder(folder)
            stagings[folder] = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".streamdeid-", dir=folder)))

        def take(outcome: Outcome) -> dict[str, Any]:
            if outcome.file["error"] and not plan.is_batch:
                raise StreamdeidError(outcome.file["error"] + _way_forward(outcome))
            if outcome.staged and not outcome.file["error"]:
                move(outcome.staged, outcome.order.task.output)
            return outcome.file

        orders = [replace(order, staging=stagings[order.task.output.parent]) for order in orders]
        return setup, _work(crew, orders, take, 0, progress and plan.is_batch)


def _way_forward(outcome: Outcome) -> str:
    if outcome.file["status"] != "held":
        return ""
    tracks = outcome.order.save_tracks or outcome.order.tracks
    how = f"`streamdeid review {tracks}`" if tracks else "--save-tracks FILE.json and then `streamdeid review`"
    return f"; no output was written. Correct it with {how}"


def _work(
    crew: Crew, orders: list[Order], take: Callable[[Outcome], dict[str, Any]], finished: int, progress: bool
) -> Files:
    files, total = [], finished + len(orders)
    with tqdm(initial=finished, total=total, unit="file", leave=False, smoothing=0, disable=not progress) as bar:
        for outcome in crew.run(orders):
            files.append(file := take(outcome))
            _warn(file)
            if file["error"]:
                log.error("%s", file["error"])
            bar.update()
    return files


def _warn(file: dict[str, Any]) -> None:
    for warning in file["warnings"]:
        log.warning("%s: %s", file["input"], warning)
