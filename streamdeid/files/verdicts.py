"""Audit each file of a run, and say what that means for the run's report and for the track file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamdeid.audit.on_purpose import OnPurpose, corrections_in, for_the_record
from streamdeid.audit.report import file_report
from streamdeid.audit.scan import Scanner
from streamdeid.audit.wording import describe, what_is_wrong
from streamdeid.corrections.track_file import Finding, TrackFile
from streamdeid.files.orders import Order
from streamdeid.files.two_passes import KeptRegions
from streamdeid.settings import Settings
from streamdeid.vision.recogniser import Recogniser
from streamdeid.vision.toolbox import Toolbox


class Auditor:
    def __init__(self, settings: Settings, tools: Toolbox, recogniser: Recogniser | None, progress: bool) -> None:
        self._settings, self._progress = settings, progress
        self._scanner = Scanner(settings, tools, None if settings.coverage_only else recogniser)

    def describe(self) -> dict[str, Any]:
        return self._scanner.describe()

    def terms(self) -> list[dict[str, object]]:
        return self._scanner.terms()

    def judge(
        self, order: Order, staged: Path, tracks: TrackFile | None, kept: KeptRegions, found: list[dict[str, Any]]
    ) -> dict[str, Any]:
        """Gives the changes to the file's entry in the report, and writes the findings into `tracks`."""
        task, settings = order.task, self._settings
        if tracks:  # what they hold was hidden, whatever this run asked for
            settings = settings.model_copy(update={"hide": tuple(tracks.settings.get("hide", ()))})
        made_with = for_the_record(settings.model_dump(mode="json", exclude_defaults=True))
        on_purpose = OnPurpose(kept, found, corrections_in(tracks) if tracks else (), made_with)
        scan = self._scanner.scan(task.input, staged, settings, on_purpose, self._progress)
        scan.anonymised, scan.error = task.output, scan.error and scan.error.replace(str(staged), str(task.output))
        audit = file_report(scan, self.describe()["match_cosine"])
        del audit["tracks"]
        if tracks:
            tracks.findings = list(_for_review(audit, tracks.rendered_frames()))
        if audit["verdict"] == "clean":
            return {"audit": audit}
        error = f"{task.input}: held back by the audit: {_cause(audit)}"
        return {"audit": audit, "status": "held", "output": None, "error": error}


def _cause(audit: dict[str, Any]) -> str:
    if audit["error"] and not audit["findings"]:
        return f"it could not be checked: {audit['error']}"
    first, *rest = audit["findings"] or audit["doubts"]
    more = f", and {len(rest):,} more" if rest else ""
    advice = "; --hide heads covers such people" if first["kind"] == "nothing_hidden" else ""
    return f"{'' if audit['findings'] else 'in doubt: '}{describe(first, audit)}{more}{advice}"


def _for_review(audit: dict[str, Any], rendered_frames: list[int]) -> Iterator[Finding]:
    for key, label in (("findings", "exposed"), ("doubts", "in doubt")):
        for found in audit[key]:
            if "box_px" in found:
                first, last, worst = (rendered_frames[found[f"{at}_frame"]] for at in ("first", "last", "worst"))
                what = f"Audit: {label}, frames {first} to {last}: {what_is_wrong(found)}"
                yield Finding(frame=worst, box_px=found["box_px"], what=what)
