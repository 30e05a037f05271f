"""Anonymise one video or picture, in this process."""

from pathlib import Path
from typing import Any

from streamdeid.files.job import Done, run_job
from streamdeid.files.loose import write_loose_files
from streamdeid.files.plan import Plan
from streamdeid.files.preparation import prepare_orders
from streamdeid.files.worker import in_this_process
from streamdeid.settings import Settings


def anonymise_file(plan: Plan, settings: Settings, report: Path | None, progress: bool) -> dict[str, Any]:
    orders = prepare_orders(plan, settings, [report] if report else [], overwrite=settings.overwrite)

    def work() -> Done:
        with in_this_process(settings, progress) as worker:
            return write_loose_files(plan, worker, orders, settings, progress)

    return run_job(plan, settings, report, work)
