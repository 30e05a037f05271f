"""The whole of `streamdeid audit`."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid.audit.advice import Making
from streamdeid.audit.intentions import Intentions
from streamdeid.audit.page import write_page
from streamdeid.audit.pairing import Pair, pair_files
from streamdeid.audit.report import build_report
from streamdeid.audit.scan import Scan, Scanner
from streamdeid.core.paths import check_targets, make_folder
from streamdeid.core.terms import each_once
from streamdeid.errors import StreamdeidError
from streamdeid.media.writing import write_json
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.settings import Settings
from streamdeid.vision.recogniser import NoRecogniserError, Recogniser, open_recogniser
from streamdeid.vision.toolbox import Toolbox


@dataclass(frozen=True)
class AuditOptions:
    report: Path | None = None
    html: Path | None = None
    show_faces: bool = False
    in_review: bool = False  # the page then names the review page's buttons, and no commands


def audit(
    original: Path, anonymised: Path, options: AuditOptions, settings: Settings, *, progress: bool = False
) -> dict[str, Any]:
    """Gives the report."""
    pairs, skipped = pair_files(original, anonymised)
    targets = [path for path in (options.report, options.html) if path]
    inputs = [Path(path) for path in (*itertools.chain(*pairs), *settings.keep, settings.tracks) if path]
    check_targets(targets, inputs, overwrite=settings.overwrite)
    for target in targets:  # before the work, which can take hours
        make_folder(target.parent)
    recogniser, identity_not_checked = _recogniser(settings)
    scanner = Scanner(settings, Toolbox(settings), recogniser, snapshots=options.show_faces)
    intentions = Intentions(settings, scanner.tools, anonymised if anonymised.is_dir() else None)
    with cores_shared_between_stages():
        bar = tqdm(pairs, unit="file", leave=False, disable=not progress or len(pairs) == 1)
        scans = [_scan(scanner, intentions, pair, progress) for pair in bar]
    setup = scanner.describe() | {"identity_not_checked": identity_not_checked, "case": settings.case}
    setup["terms"] = each_once([*scanner.terms(), *intentions.terms()])
    report = build_report(scans, setup, skipped)
    if options.report:
        write_json(options.report, report)
    if options.html:
        tracks = [intentions.tracks_of(path) for _, path in pairs]
        write_page(
            options.html, report, Making(tracks, in_review=options.in_review), scans if options.show_faces else ()
        )
    return report


def _recogniser(settings: Settings) -> tuple[Recogniser | None, str | None]:
    if settings.coverage_only:
        return None, "--coverage-only was given"
    try:
        return open_recogniser(settings.recogniser, offline=settings.offline, models_dir=settings.models_dir), None
    except NoRecogniserError as error:
        return None, str(error)


def _scan(scanner: Scanner, intentions: Intentions, pair: Pair, progress: bool) -> Scan:
    original, anonymised = pair
    if original is None or anonymised is None:
        return Scan(*pair, f"{original}: has no anonymised copy" if original else f"{anonymised}: has no original")
    try:
        return scanner.scan(original, anonymised, *intentions.of(original, anonymised), progress)
    except StreamdeidError as error:
        return Scan(*pair, str(error))
