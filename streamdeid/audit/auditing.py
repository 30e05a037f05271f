"""The whole of `streamdeid audit`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid.audit.page import render_page
from streamdeid.audit.pairing import Pair, pair_files
from streamdeid.audit.report import build_report
from streamdeid.audit.scan import Scan, Scanner
from streamdeid.core.paths import check_targets, make_folder
from streamdeid.errors import StreamdeidError
from streamdeid.media import whole_file
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.settings import Settings
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.recogniser import MATCH_COSINE, NoRecogniserError, Recogniser, open_recogniser
from streamdeid.vision.sightings import FaceSpotter


@dataclass(frozen=True)
class AuditOptions:
    report: Path | None = None
    html: Path | None = None
    show_faces: bool = False


def audit(
    original: Path, anonymised: Path, options: AuditOptions, settings: Settings, *, progress: bool = False
) -> dict[str, Any]:
    """Gives the report. Of the settings it reads only those that the command has flags for."""
    pairs, skipped = pair_files(original, anonymised)
    targets = [path for path in (options.report, options.html) if path]
    check_targets(targets, [path for pair in pairs for path in pair if path], overwrite=settings.overwrite)
    for target in targets:  # before the work, which can take hours
        make_folder(target.parent)
    recogniser, identity_not_checked = _recogniser(settings)
    match_cosine = settings.match_cosine or MATCH_COSINE
    finder = FaceSpotter(open_detector(settings.detector, offline=settings.offline, models_dir=settings.models_dir))
    scanner = Scanner(finder, recogniser, match_cosine, snapshots=options.html is not None)
    with cores_shared_between_stages():
        bar = tqdm(pairs, unit="file", leave=False, disable=not progress or len(pairs) == 1)
        scans = [_scan(scanner, pair, settings, progress) for pair in bar]
    setup = {
        "detector": finder.detector.name,
        "recogniser": recogniser and recogniser.name,
        "match_cosine": match_cosine,
        "coverage_only": settings.coverage_only,
        "identity_not_checked": identity_not_checked,
    }
    report = build_report(scans, setup, skipped)
    if options.report:
        _write(options.report, json.dumps(report, indent=2) + "\n")
    if options.html:
        _write(options.html, render_page(report, scans, show_faces=options.show_faces))
    return report


def _recogniser(settings: Settings) -> tuple[Recogniser | None, str | None]:
    if settings.coverage_only:
        return None, "--coverage-only was given"
    try:
        return open_recogniser(settings.recogniser, offline=settings.offline, models_dir=settings.models_dir), None
    except NoRecogniserError as error:
        return None, str(error)


def _scan(scanner: Scanner, pair: Pair, settings: Settings, progress: bool) -> Scan:
    original, anonymised = pair
    if original is None or anonymised is None:
        return Scan(*pair, f"{original}: has no anonymised copy" if original else f"{anonymised}: has no original")
    try:
        return scanner.scan(original, anonymised, settings, progress)
    except StreamdeidError as error:
        return Scan(*pair, str(error))


def _write(path: Path, text: str) -> None:
    with whole_file(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="replace")  # a file's name need not be valid UTF-8
