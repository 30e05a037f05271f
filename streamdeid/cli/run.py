"""`streamdeid run`."""

import argparse

import streamdeid
from streamdeid.cli.summary import summary
from streamdeid.cli.terminal import printable, settings_from
from streamdeid.errors import StreamdeidError


def command(options: argparse.Namespace) -> int:
    given, settings, quiet = vars(options), settings_from(options), "quiet" in options
    report = streamdeid.anonymise(
        options.inputs, given.get("output"), settings, report=given.get("report"), progress=not quiet
    )
    for line in () if quiet else summary(report):
        print(printable(line))
    if failed := sum(bool(file["error"]) for file in report["files"]):
        raise StreamdeidError(f"{failed} of {len(report['files'])} files could not be anonymised, and have no output")
    return 0
