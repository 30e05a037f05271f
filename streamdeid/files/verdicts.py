"""What one file's audit means for the run's report, and for its track file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamdeid.audit.wording import describe
from streamdeid.corrections.track_file import Finding


def judged(audit: dict[str, Any], original: Path) -> dict[str, Any]:
    """The changes to the file's entry in the report."""
    changes: dict[str, Any] = {"audit": {key: audit[key] for key in ("verdict", "findings", "doubts")}}
    if audit["verdict"] != "clean":
        findings = audit["findings"]
        cause = (
            describe(findings[0], audit["frames"] == 1) if findings else f"it could not be checked: {audit['error']}"
        )
        more = f", and {len(findings) - 1:,} more" if len(findings) > 1 else ""
        changes |= {"status": "held", "output": None, "error": f"{original}: held back by the audit: {cause}{more}"}
    return changes


def findings_for_review(audit: dict[str, Any]) -> Iterator[Finding]:
    for key, label in (("findings", "exposed"), ("doubts", "perhaps a face")):
        for found in audit[key]:
            if "box_px" in found:
                frames = f"frames {found['first_frame']} to {found['last_frame']}"
                yield Finding(frame=found["worst_frame"], box_px=found["box_px"], what=f"Audit: {label}, {frames}")
