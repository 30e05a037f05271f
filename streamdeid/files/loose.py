"""Write one file, or several that each go beside their input. Nothing is remembered."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamdeid.core.paths import make_folder
from streamdeid.errors import StreamdeidError
from streamdeid.files.job import Done, log_warnings, work_through
from streamdeid.files.orders import Order, Outcome, Workers
from streamdeid.files.plan import Plan
from streamdeid.files.record import write_records
from streamdeid.files.worker import Worker
from streamdeid.media import whole_file
from streamdeid.media.writing import claimed
from streamdeid.settings import Settings
from streamdeid.signals.sheet import write_signals


def write_loose_files(plan: Plan, workers: Workers, orders: list[Order], settings: Settings, progress: bool) -> Done:
    if isinstance(workers, Worker) and not plan.is_batch and not settings.audit:
        outcome = workers.fulfil(orders[0])  # the models are loaded once it has opened, so that bad input fails first
        log_warnings(outcome.file)
        _save_signals([outcome], settings)
        return workers.start(), [outcome.file]
    setup = workers.start()
    outcomes: list[Outcome] = []
    with ExitStack() as stack:
        stagings = {}
        for folder in {order.task.output.parent for order in orders}:
            make_folder(folder)
            stagings[folder] = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".streamdeid-", dir=folder)))

        def take(outcome: Outcome) -> dict[str, Any]:
            outcomes.append(_published(outcome, overwrite=settings.overwrite))
            return outcomes[-1].file

        orders = [replace(order, staging=stagings[order.task.output.parent]) for order in orders]
        files = work_through(workers, orders, take, 0, progress) if plan.is_batch else [*map(take, workers.run(orders))]
    _save_signals(outcomes, settings)
    setup |= write_records(plan, settings, setup, files)
    if not plan.is_batch:
        if files[0]["error"]:
            raise StreamdeidError(files[0]["error"] + _advice_if_held(files[0], orders[0], setup))
        log_warnings(files[0])
    return setup, files


def _save_signals(outcomes: list[Outcome], settings: Settings) -> None:
    """Outputs are named from the folder that holds them all."""
    rows = {
        outcome.order.task.output.absolute(): outcome.signals
        for outcome in outcomes
        if outcome.signals is not None and not outcome.file["error"]
    }
    if settings.save_signals and rows:
        folder = os.path.commonpath([path.parent for path in rows])
        named = ((path.relative_to(folder).as_posix(), rows[path]) for path in sorted(rows))
        write_signals(Path(settings.save_signals), named)


def _published(outcome: Outcome, *, overwrite: bool) -> Outcome:
    if outcome.staged and not outcome.file["error"]:
        try:
            with claimed(outcome.order.task.output, overwrite=overwrite):
                move(outcome.staged, outcome.order.task.output)
        except StreamdeidError as error:
            return Outcome.failure(outcome.order, str(error))
    return outcome


def _advice_if_held(file: dict[str, Any], order: Order, setup: dict[str, Any]) -> str:
    if file["status"] != "held":
        return ""
    tracks = order.save_tracks or order.tracks
    how = f"`streamdeid review {tracks}`" if tracks else "--save-tracks FILE.json and then `streamdeid review`"
    return f"; no output was written. Correct it with {how}, or see {setup['audit_pages'][0]}"


def move(source: Path, target: Path) -> None:
    """Whole or not at all, even between two disks."""
    make_folder(target.parent)
    with whole_file(target) as unfinished:
        shutil.move(source, unfinished)
