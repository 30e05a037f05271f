"""`streamdeid audit`."""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from streamdeid.audit import wording
from streamdeid.audit.auditing import AuditOptions, audit
from streamdeid.cli.terminal import printable, settings_from, shows_progress
from streamdeid.core.terms import terms_in_words

_EXITS = {"clean": 0, "exposed": 1, "unchecked": 2}
_LISTED = 50
log = logging.getLogger(__name__)


def command(options: argparse.Namespace) -> int:
    given = {field.name: getattr(options, field.name) for field in fields(AuditOptions) if field.name in options}
    quiet = "quiet" in options
    settings = settings_from(options)
    report = audit(
        options.original, options.anonymised, AuditOptions(**given), settings, progress=shows_progress(options)
    )
    for file in report["files"]:
        if file["error"]:
            log.error("%s", file["error"])
    if report["frames"] and not (quiet and report["verdict"] == "clean"):
        for line in _summary(report):
            print(printable(line))
    return _EXITS[report["verdict"]]


def _summary(report: dict[str, Any]) -> Iterator[str]:
    yield wording.headline(report)
    lines = [
        f"  {file['anonymised']}: {label}{wording.describe(found, file)}"
        for key, label in (("findings", ""), ("doubts", "in doubt: "))
        for file in report["files"]
        for found in file[key]
    ]
    yield from lines[:_LISTED]
    if len(lines) > _LISTED:
        yield f"  ... and {len(lines) - _LISTED:,} more; --report lists them all."
    if any(found["kind"] == "nothing_hidden" for file in report["files"] for found in file["doubts"]):
        yield "`streamdeid run --hide heads` covers people whose faces cannot be found."
    yield from wording.caveats(report)
    yield from terms_in_words(report["terms"])
