"""The whole of `streamdeid audit`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid.detection.choose import open_detector
from streamdeid.errors import StreamdeidError
from streamdeid.evaluation.audit.page import render_page
from streamdeid.evaluation.audit.pairing import Pair, pair_files
from streamdeid.evaluation.audit.report import build_report
from streamdeid.evaluation.audit.scan import Scan, Scanner
from streamdeid.evaluation.recogniser import MATCH_COSINE, NoRecogniserError, Recogniser, open_recogniser
from streamdeid.evaluation.sightings import FaceFinder
from streamdeid.media import whole_file
from streamdeid.runtime.device import cores_shared_between_stages
from streamdeid.settings import Settings


@dataclass(frozen=True)
class AuditOptions:
    recogniser: str = "sface"
    match_cosine: float = MATCH_COSINE
    coverage_only: bool = False
    report: Path | None = None
    html: Path | None = None
    show_faces: bool = False


def audit(
    original: Path, anonymised: Path, options: AuditOptions, settings: Settings, *, progress: bool = False
) -> dict[str, Any]:
    """Gives the report. Of the settings it reads `detector`, `offline`, `overwrite`, `start` and `end`."""
    pairs, skipped = pair_files(original, anonymised)
    _prepare_targets([path for path in (options.report, options.html) if path], pairs, settings.overwrite)
    recogniser, identity_not_checked = _recogniser(options, settings.offline)
    finder = FaceFinder(open_detector(settings.detector, offline=settings.offline))
    scanner = Scanner(finder, recogniser, options.match_cosine, snapshots=options.html is not None)
    with cores_shared_between_stages():
        bar = tqdm(pairs, unit="file", leave=False, disable=not progress or len(pairs) == 1)
        scans = [_scan(scanner, pair, settings, progress) for pair in bar]
    setup = {
        "detector": finder.detector.name,
        "recogniser": recogniser and recogniser.name,
        "match_cosine": options.match_cosine,
        "coverage_only": options.coverage_only,
        "identity_not_checked": identity_not_checked,
    }
    report = build_report(scans, setup, skipped)
    if options.report:
        _write(options.report, json.dumps(report, indent=2) + "\n")
    if options.html:
        _write(options.html, render_page(report, scans, show_faces=options.show_faces))
    return report


def _recogniser(options: AuditOptions, offline: bool) -> tuple[Recogniser | None, str | None]:
    if options.coverage_only:
        return None, "--coverage-only was given"
    try:
        return open_recogniser(options.recogniser, offline=offline), None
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


def _prepare_targets(targets: list[Path], pairs: list[Pair], overwrite: bool) -> None:
    """Before the work, which can take hours."""
    if len({target.resolve() for target in targets}) < len(targets):
        raise StreamdeidError(f"{targets[0]}: the report and the page would be written to this one file")
    inputs = [path for pair in pairs for path in pair if path and path.exists()]
    for target in targets:
        if target.exists() and any(map(target.samefile, inputs)):
            raise StreamdeidError(f"{target}: this is an input, and an input is never overwritten")
        if target.exists() and not target.is_file():
            raise StreamdeidError(f"{target}: exists and is not a plain file")
        if target.exists() and not overwrite:
            raise StreamdeidError(f"{target}: already exists; use --overwrite to replace it")
        target.parent.mkdir(parents=True, exist_ok=True)


def _write(path: Path, text: str) -> None:
    with whole_file(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="replace")  # a file's name need not be valid UTF-8
