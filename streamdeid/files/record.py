"""The page that `run --audit` leaves for the operator's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamdeid.core.paths import check_targets, make_folder
from streamdeid.files.orders import track_file_of
from streamdeid.files.plan import Plan, Task
from streamdeid.settings import Settings

FOLDER_PAGE, _SUFFIX = "audit.html", ".audit.html"
_OWN_MARK, _HEAD_BYTES = b'<meta name="generator" content="streamdeid ', 1024


def check_record_paths(plan: Plan, settings: Settings, outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """An earlier record gives way, or the page of a file that was held back would bar the run that corrects it."""
    if pages := list(_pages(plan, settings, None)):
        check_targets([*outputs, *pages], inputs, overwrite=True)
        check_targets([page for page in pages if not _is_record(page)], (), overwrite=settings.overwrite)
        for page in pages:  # before the work, which can take days
            make_folder(page.parent)


def write_records(
    plan: Plan, settings: Settings, setup: dict[str, Any], files: list[dict[str, Any]], private: Path | None = None
) -> dict[str, Any]:
    """Gives the report's part."""
    if not settings.audit:
        return {}
    # Only a run with an audit pays for these imports.
    from streamdeid.audit.advice import Making
    from streamdeid.audit.page import write_page
    from streamdeid.audit.report import report_of

    entries, written = {file["input"]: file for file in files}, []
    about = setup["audited_with"] | {"case": settings.case}
    about["identity_not_checked"] = "--coverage-only was given" if settings.coverage_only else None
    for page, tasks in _pages(plan, settings, private).items():
        tasks = _one_for_each_sequence(tasks)
        if private or any("audit" in entries[str(task.input)] for task in tasks):
            report = report_of([_audit_of(entries[str(task.input)], task) for task in tasks], about, [])
            tracks = [track_file_of(task, plan, settings.save_tracks or settings.tracks) for task in tasks]
            write_page(page, report, Making(tracks, holds_back=True))
            written.append(str(page))
    return {"audit_pages": written}


def _pages(plan: Plan, settings: Settings, private: Path | None) -> dict[Path, list[Task]]:
    if not settings.audit:
        return {}
    if settings.audit_page:
        return {Path(settings.audit_page): plan.tasks}
    if plan.is_batch and plan.folder:
        return {private / FOLDER_PAGE: plan.tasks} if private else {}
    return {Path(f"{task.output}{_SUFFIX}"): [task] for task in _one_for_each_sequence(plan.tasks)}


def _is_record(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _OWN_MARK in file.read(_HEAD_BYTES)


def _one_for_each_sequence(tasks: list[Task]) -> list[Task]:
    """The first picture's entry has the whole sequence's findings."""
    firsts: dict[Path, Task] = {}
    for task in tasks:
        firsts.setdefault(task.sequence or task.input, task)
    return list(firsts.values())


def _audit_of(file: dict[str, Any], task: Task) -> dict[str, Any]:
    """A file that failed has no audit, and one that release 0.1.0 audited has only its verdict and its findings."""
    from streamdeid.audit.report import file_report
    from streamdeid.audit.scan import Scan

    blank = file_report(Scan(task.input, Path(file["output"] or task.output), frames=file["frames"]), 1.0)
    audit = blank | {"date": None} | file.get("audit", {})
    if file["status"] == "failed":
        return audit | {"verdict": "unchecked", "error": file["error"]}
    return audit
