"""Coordinate a job of many files or parts: hand them to the workers, and put the results in their place."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamdeid.files.job import Done, run_job, work_through
from streamdeid.files.loose import write_loose_files
from streamdeid.files.orders import Order, Workers
from streamdeid.files.plan import Plan
from streamdeid.files.preparation import archive_folder
from streamdeid.files.record import write_records
from streamdeid.files.worker import in_this_process
from streamdeid.release.archive import as_begun, open_archive, private_folder
from streamdeid.release.cluster import ray_pool
from streamdeid.release.preparation import prepare
from streamdeid.release.processes import process_pool
from streamdeid.release.splitting import Splitter, is_long
from streamdeid.settings import Settings

log = logging.getLogger(__name__)


def release(plan: Plan, settings: Settings, report: Path | None, progress: bool) -> dict[str, Any]:
    orders = prepare(plan, settings, report)
    if folder := archive_folder(plan):
        settings = as_begun(folder, settings)

    def work() -> Done:
        with _workers(settings, orders, folder and private_folder(folder, settings), progress) as workers:
            if folder:
                return _fill_archive(plan, folder, workers, orders, settings, progress)
            return write_loose_files(plan, workers, orders, settings, progress)

    return run_job(plan, settings, report, work)


@contextmanager
def _workers(settings: Settings, orders: list[Order], private: Path | None, progress: bool) -> Iterator[Workers]:
    jobs, is_alone = settings.jobs or 1, len(orders) == 1
    if settings.ray:
        with ray_pool(settings, settings.ray) as pool:
            yield Splitter(pool, settings, private, progress)
    elif jobs > 1 and (not is_alone or is_long(orders[0].task.input, settings)):
        with process_pool(settings, jobs) as pool:
            if is_alone:
                pool.launch_all()
            yield Splitter(pool, settings, private, progress)
    else:
        with in_this_process(settings, progress) as worker:
            yield worker


def _fill_archive(
    plan: Plan, folder: Path, workers: Workers, orders: list[Order], settings: Settings, progress: bool
) -> Done:
    setup = workers.start()  # a fault in the set-up is the job's, not each file's
    with open_archive(folder, settings, setup["models"]) as archive:
        remaining, files = archive.sort_out(orders)
        for file in files:
            if file["error"]:
                log.error("%s", file["error"])
        files += work_through(workers, remaining, archive.take, len(files), progress)
        places = archive.finish()
        return setup | places | write_records(plan, settings, setup, files, Path(places["private"])), files
