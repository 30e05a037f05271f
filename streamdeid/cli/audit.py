"""`streamdeid audit`."""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from streamdeid.audit import wording
from streamdeid.audit.auditing import AuditOptions, audit
from streamdeid.cli.terminal import printable, settings_from

_EXITS = {"clean": 0, "exposed": 1, "unchecked": 2}
_LISTED = 50
log = logging.getLogger(__name__)


def command(options: argparse.Namespace) -> int:
    given = {field.name: getattr(options, field.name) for field in fields(AuditOptions) if field.name in options}
    quiet = "quiet" in options
    settings = settings_from(options)
    report = audit(options.original, options.anonymised, AuditOptions(**given), settings, progress=not quiet)
    for file in report["files"]:
        if file["error"]:
            log.error("%s", file["error"])
    if report["frames"] and not (quiet and report["verdict"] == "clean"):
        for line in _summary(report):
            print(printable(line))
    return _EXITS[report["verdict"]]


def _summary(report: dict[str, Any]) -> Iterator[str]:
    yield wording.headline(report)
    findings = [(file, finding) for file in report["files"] for finding in file["findings"]]
    for file, finding in findings[:_LISTED]:
        yield f"  {file['anonymised']}: {wording.describe(finding, file['frames'] == 1)}"
    if len(findings) > _LISTED:
        yield f"  ... and {len(findings) - _LISTED:,} more; --report lists them all."
    yield from wording.caveats(report)
