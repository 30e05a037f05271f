"""From a plan to orders, refusing first whatever would lose work or publish something private."""

import json
from contextlib import suppress
from pathlib import Path

from streamdeid.corrections.track_file import edits_in
from streamdeid.errors import StreamdeidError
from streamdeid.job.folders import JOURNAL_NAME, files_in, is_inside
from streamdeid.job.plan import Plan, Task, check_targets
from streamdeid.release.archive import private_folder
from streamdeid.release.manifest import MANIFEST_NAMES
from streamdeid.release.orders import Order
from streamdeid.settings import Settings


def archive_folder(plan: Plan) -> Path | None:
    return plan.folder if plan.is_batch else None


def prepare(plan: Plan, settings: Settings, report: Path | None) -> list[Order]:
    _check_options(plan, settings, report)
    orders = [_order(plan, task, settings) for task in plan.tasks]
    outputs = [task.output for task in plan.tasks]
    extras = [order.save_tracks for order in orders if order.save_tracks] + ([report] if report else [])
    inputs = [*(task.input for task in plan.tasks), *map(Path, settings.keep)]
    inputs += [order.tracks for order in orders if order.tracks]
    inputs += [Path(settings.pseudonyms)] if settings.pseudonyms else []
    folder = archive_folder(plan)
    outputs += [folder / name for name in MANIFEST_NAMES] if folder else []
    resumes = folder and (private_folder(folder, settings) / JOURNAL_NAME).exists()
    check_targets([*outputs, *extras], inputs, overwrite=settings.overwrite or bool(resumes))
    if resumes and report and not _is_report(report):
        check_targets([report], (), overwrite=settings.overwrite)
    if folder and settings.tracks:
        _check_all_are_used(Path(settings.tracks), orders)
    return orders


def _check_options(plan: Plan, settings: Settings, report: Path | None) -> None:
    folder = archive_folder(plan)
    if settings.coverage_only and not settings.audit:
        raise StreamdeidError("--coverage-only needs --audit")
    if settings.pseudonyms and settings.mode != "synthesise":
        raise StreamdeidError(f"--pseudonyms chooses strangers, and --mode {settings.mode} has none")
    if not folder and (settings.neutral_names or settings.private):
        raise StreamdeidError("--neutral-names and --private need a folder, or several inputs and -o FOLDER")
    for path in filter(None, (settings.tracks, settings.save_tracks) if plan.is_batch else ()):
        if not folder or Path(path).suffix.lower() == ".json" or Path(path).is_file():
            raise StreamdeidError(f"{path}: several files need a folder for their tracks, and one for their outputs")
    if settings.tracks and not Path(settings.tracks).exists() and not _saves_in_place(settings):
        raise StreamdeidError(f"{settings.tracks}: no such track file or folder")
    private = {"--pseudonyms": settings.pseudonyms}
    if folder:
        private |= {"--save-tracks": settings.save_tracks, "--private": str(private_folder(folder, settings))}
        private |= {"--report": str(report)} if report and settings.neutral_names else {}
        if settings.private and any(is_inside(task.input, Path(settings.private)) for task in plan.tasks):
            raise StreamdeidError(f"{settings.private}: holds inputs; --private needs a folder of its own")
    for flag, place in private.items():
        if place and plan.folder and is_inside(Path(place), plan.folder):
            raise StreamdeidError(f"{place}: would be published with the output; give {flag} a place outside it")


def _saves_in_place(settings: Settings) -> bool:
    paths = settings.tracks, settings.save_tracks
    return all(paths) and len({Path(str(path)).resolve() for path in paths}) == 1


def _order(plan: Plan, task: Task, settings: Settings) -> Order:
    def place(path: str | None) -> Path | None:
        if path and plan.folder and plan.is_batch:
            return Path(path, f"{task.output.relative_to(plan.folder)}.json")
        return Path(path) if path else None

    tracks, saved = place(settings.tracks), place(settings.save_tracks)
    # In a folder only edited files count. The rest are found afresh, so that they follow new inputs and settings.
    if tracks and (plan.is_batch or _saves_in_place(settings)) and not edits_in(tracks):
        tracks = None
    if tracks and _saves_in_place(settings):
        saved = None
    if saved and not tracks and saved.is_file() and edits_in(saved):
        advice = f"render from it with --tracks {settings.save_tracks}, or delete it"
        raise StreamdeidError(f"{saved}: is not as a run saved it, and edits are never overwritten; {advice}")
    return Order(task, tracks=tracks, save_tracks=saved)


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
