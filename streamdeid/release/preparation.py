"""The checks that a release adds to those of any job on files."""

import json
from contextlib import suppress
from pathlib import Path

from streamdeid.core.paths import JOURNAL_NAME, check_targets, files_in, is_inside
from streamdeid.corrections.track_file import edits_in
from streamdeid.errors import StreamdeidError
from streamdeid.files.orders import Order
from streamdeid.files.plan import Plan
from streamdeid.files.preparation import archive_folder, check_stays_private, prepare_orders
from streamdeid.release.archive import KEY_NAME, private_folder
from streamdeid.release.manifest import MANIFEST_NAMES
from streamdeid.settings import Settings
from streamdeid.signals.sheet import is_signals_file


def prepare(plan: Plan, settings: Settings, report: Path | None) -> list[Order]:
    reports = [report] if report else []
    if not (folder := archive_folder(plan)):
        return prepare_orders(plan, settings, reports, overwrite=settings.overwrite)
    private = private_folder(folder, settings)
    if settings.private and any(is_inside(task.input, private) for task in plan.tasks):
        raise StreamdeidError(f"{settings.private}: holds inputs; --private needs a folder of its own")
    check_stays_private("--save-tracks", settings.save_tracks, plan)
    check_stays_private("--private", private, plan)
    check_stays_private("--report", report if settings.neutral_names else None, plan)
    resumes, manifests = (private / JOURNAL_NAME).exists(), [folder / name for name in MANIFEST_NAMES]
    orders = prepare_orders(plan, settings, manifests + reports, overwrite=settings.overwrite or resumes)
    if resumes and report and not _is_report(report):
        check_targets([report], (), overwrite=settings.overwrite)
    if settings.save_signals:
        signals = Path(settings.save_signals)
        check_targets([private / KEY_NAME, signals], (), overwrite=True)
        check_targets([signals], (), overwrite=settings.overwrite or is_signals_file(signals))
    if settings.tracks:
        _check_all_are_used(Path(settings.tracks), orders)
    return orders


def _check_all_are_used(folder: Path, orders: list[Order]) -> None:
    """Corrections under a wrong name would be dropped, and the face that they cover would show."""
    known = {path for order in orders for path in (order.tracks, order.save_tracks)}
    for name in files_in(folder) if folder.exists() else ():
        is_track_file = name.suffix.lower() == ".json" and not name.name.startswith(".")
        if is_track_file and folder / name not in known and edits_in(folder / name):
            raise StreamdeidError(f"{folder / name}: belongs to no input; name it as in clip.mp4.json, or move it")


def _is_report(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return {"streamdeid", "files", "frames_per_second"} <= json.loads(path.read_bytes()).keys()
    return False
