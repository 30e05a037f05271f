"""From a plan to orders, refusing first whatever would lose work or publish something private."""

from collections.abc import Sequence
from pathlib import Path

from streamdeid.core.paths import check_targets, is_inside
from streamdeid.core.terms import OWN_WEIGHTS
from streamdeid.corrections.track_file import edits_in
from streamdeid.errors import StreamdeidError
from streamdeid.files.orders import Order, track_file_of
from streamdeid.files.plan import Plan, Task
from streamdeid.files.record import check_record_paths
from streamdeid.settings import Settings
from streamdeid.vision.loading import Loading


def archive_folder(plan: Plan) -> Path | None:
    return plan.folder if plan.is_batch else None


def prepare_orders(plan: Plan, settings: Settings, also_written: Sequence[Path], *, overwrite: bool) -> list[Order]:
    _check_options(plan, settings)
    orders = [_order(plan, task, settings) for task in plan.tasks]
    outputs = [*(task.output for task in plan.tasks), *(order.save_tracks for order in orders if order.save_tracks)]
    outputs += [Path(settings.save_signals)] if settings.save_signals else []
    inputs = [*(task.input for task in plan.tasks), *map(Path, settings.keep)]
    inputs += [order.tracks for order in orders if order.tracks]
    inputs += [Path(settings.pseudonyms)] if settings.pseudonyms else []
    check_targets([*outputs, *also_written], inputs, overwrite=overwrite)
    check_record_paths(plan, settings, [*outputs, *also_written], inputs)
    return orders


def check_stays_private(flag: str, place: str | Path | None, plan: Plan) -> None:
    if place and plan.folder and is_inside(Path(place), plan.folder):
        raise StreamdeidError(f"{place}: would be published with the output; give {flag} a place outside it")


def _check_options(plan: Plan, settings: Settings) -> None:
    folder = archive_folder(plan)
    for flag, value in {
        "--coverage-only": settings.coverage_only,
        "--case": settings.case,
        "--html": settings.audit_page,
    }.items():
        if value and not settings.audit:
            raise StreamdeidError(f"{flag} needs --audit")
    if settings.save_signals:
        if Path(settings.save_signals).suffix.lower() != ".csv":
            raise StreamdeidError(f"{settings.save_signals}: --save-signals needs the name of a .csv file")
        Loading(permissive_only=settings.permissive_only).allow(
            "the face mesh", OWN_WEIGHTS, "leave out --save-signals"
        )
    if settings.pseudonyms and settings.mode != "synthesise":
        raise StreamdeidError(f"--pseudonyms chooses strangers, and --mode {settings.mode} has none")
    if not folder and (settings.neutral_names or settings.private):
        raise StreamdeidError("--neutral-names and --private need a folder, or several inputs and -o FOLDER")
    if settings.sequence and (settings.neutral_names or settings.tracks or settings.save_tracks):
        raise StreamdeidError("--sequence cannot go with --neutral-names, --tracks or --save-tracks")
    for path in filter(None, (settings.tracks, settings.save_tracks) if plan.is_batch else ()):
        if not folder or Path(path).suffix.lower() == ".json" or Path(path).is_file():
            raise StreamdeidError(f"{path}: several files need a folder for their tracks, and one for their outputs")
    if settings.tracks and not Path(settings.tracks).exists() and not _saves_in_place(settings):
        raise StreamdeidError(f"{settings.tracks}: no such track file or folder")
    check_stays_private("--html", settings.audit_page if folder else None, plan)
    check_stays_private("--pseudonyms", settings.pseudonyms, plan)


def _saves_in_place(settings: Settings) -> bool:
    paths = settings.tracks, settings.save_tracks
    return all(paths) and len({Path(str(path)).resolve() for path in paths}) == 1


def _order(plan: Plan, task: Task, settings: Settings) -> Order:
    tracks, saved = (track_file_of(task, plan, path) for path in (settings.tracks, settings.save_tracks))
    # In a folder only edited files count. The rest are found afresh, so that they follow new inputs and settings.
    if tracks and (plan.is_batch or _saves_in_place(settings)) and not edits_in(tracks):
        tracks = None
    if tracks and _saves_in_place(settings):
        saved = None
    if saved and not tracks and saved.is_file() and edits_in(saved):
        advice = f"render from it with --tracks {settings.save_tracks}, or delete it"
        raise StreamdeidError(f"{saved}: is not as a run saved it, and edits are never overwritten; {advice}")
    return Order(task, tracks=tracks, save_tracks=saved)
