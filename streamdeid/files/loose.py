"""Write one file, or several that each go beside their input. Nothing is remembered."""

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
from streamdeid.files.worker import Worker
from streamdeid.media import whole_file
from streamdeid.media.writing import claimed
from streamdeid.settings import Settings


def write_loose_files(plan: Plan, workers: Workers, orders: list[Order], settings: Settings, progress: bool) -> Done:
    if isinstance(workers, Worker) and not plan.is_batch and not settings.audit:
        file = workers.fulfil(orders[0]).file  # the models are loaded once it has opened, so that bad input fails first
        log_warnings(file)
        return workers.start(), [file]
    setup = workers.start()
    with ExitStack() as stack:
        stagings = {}
        for folder in {order.task.output.parent for order in orders}:
            make_folder(folder)
            stagings[folder] = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".streamdeid-", dir=folder)))

        def take(outcome: Outcome) -> dict[str, Any]:
            outcome = _published(outcome, overwrite=settings.overwrite)
            if outcome.file["error"] and not plan.is_batch:
                raise StreamdeidError(outcome.file["error"] + _way_forward(outcome))
            return outcome.file

        orders = [replace(order, staging=stagings[order.task.output.parent]) for order in orders]
        return setup, work_through(workers, orders, take, 0, progress and plan.is_batch)


def _published(outcome: Outcome, *, overwrite: bool) -> Outcome:
    if outcome.staged and not outcome.file["error"]:
        try:
            with claimed(outcome.order.task.output, overwrite=overwrite):
                move(outcome.staged, outcome.order.task.output)
        except StreamdeidError as error:
            return Outcome.failure(outcome.order, str(error))
    return outcome


def _way_forward(outcome: Outcome) -> str:
    if outcome.file["status"] != "held":
        return ""
    tracks = outcome.order.save_tracks or outcome.order.tracks
    how = f"`streamdeid review {tracks}`" if tracks else "--save-tracks FILE.json and then `streamdeid review`"
    return f"; no output was written. Correct it with {how}"


def move(source: Path, target: Path) -> None:
    """Whole or not at all, even between two disks."""
    make_folder(target.parent)
    with whole_file(target) as unfinished:
        shutil.move(source, unfinished)
