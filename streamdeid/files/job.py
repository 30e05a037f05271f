"""What every job on files does before and after the work itself."""

import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid.core.paths import make_folder
from streamdeid.files.orders import Order, Outcome, Workers
from streamdeid.files.plan import Plan
from streamdeid.files.report import report_on
from streamdeid.files.sequences import group_frames, ungroup_frames
from streamdeid.media.writing import write_errors, write_json
from streamdeid.replacers.packs.choose import check_files
from streamdeid.settings import Settings

Files = list[dict[str, Any]]  # their entries in the report
Done = tuple[dict[str, Any], Files]  # with the report's part on the set-up
log = logging.getLogger(__name__)


def run_job(plan: Plan, settings: Settings, report: Path | None, work: Callable[[], Done]) -> dict[str, Any]:
    """Gives the report, and writes it if there is a path for it."""
    began = time.perf_counter()
    if not settings.ray:  # there, only the workers need the models
        check_files(settings)
    for path in [Path(given) for given in (report, settings.save_signals) if given]:
        make_folder(path.parent)
        with write_errors(path):  # before the work, which can take days
            tempfile.TemporaryFile(dir=path.parent).close()
    setup, files = work()
    setup |= {"settings": settings.model_dump(mode="json"), "elapsed_seconds": round(time.perf_counter() - began, 3)}
    places = {str(task.input): place for place, task in enumerate(plan.tasks)}
    content = report_on(setup, sorted(files, key=lambda file: places[file["input"]]), plan.skipped)
    if report:
        write_json(report, content)
    return content


def work_through(
    workers: Workers, orders: list[Order], take: Callable[[Outcome], dict[str, Any]], finished: int, progress: bool
) -> Files:
    files, total = [], finished + len(orders)
    with tqdm(initial=finished, total=total, unit="file", leave=False, smoothing=0, disable=not progress) as bar:
        for outcome in workers.run(list(group_frames(orders))):
            files += (taken := [take(part) for part in ungroup_frames(outcome)])
            log_warnings(taken[0])
            for error in dict.fromkeys(file["error"] for file in taken if file["error"]):
                log.error("%s", error)
            bar.update(len(taken))
    return files


def log_warnings(file: dict[str, Any]) -> None:
    for warning in file["warnings"]:
        log.warning("%s: %s", file["input"], warning)
