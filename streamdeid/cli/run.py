"""`streamdeid run`."""

import argparse
from collections import Counter

import streamdeid
from streamdeid.cli.summary import summary
from streamdeid.cli.terminal import printable, settings_from, shows_progress
from streamdeid.errors import StreamdeidError


def command(options: argparse.Namespace) -> int:
    given, settings, quiet = vars(options), settings_from(options), "quiet" in options
    report = streamdeid.anonymise(
        options.inputs, given.get("output"), settings, report=given.get("report"), progress=shows_progress(options)
    )
    for line in () if quiet else summary(report):
        print(printable(line))
    statuses = Counter(file["status"] for file in report["files"])
    fates = {"failed": "could not be anonymised", "held": "did not pass the audit"}
    if bad := [
        f"{statuses[key]:,} of {statuses.total():,} files {fate}" for key, fate in fates.items() if statuses[key]
    ]:
        raise StreamdeidError(", and ".join(bad))
    return 0
