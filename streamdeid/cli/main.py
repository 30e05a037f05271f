"""The `streamdeid` command."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence

import streamdeid
from streamdeid.cli.arguments import parse
from streamdeid.cli.summary import summary
from streamdeid.errors import StreamdeidError

FAILED_EXIT, INTERRUPTED_EXIT = 1, 130
log = logging.getLogger("streamdeid")


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm  # it writes round a progress bar

        prefix = f"streamdeid: {record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        tqdm.write(prefix + _printable(record.getMessage()), file=sys.stderr)


def _printable(text: str) -> str:
    """A file's name may hold line breaks, or codes that a terminal would obey."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _run(options: argparse.Namespace) -> int:
    given = vars(options)
    flags = {name: value for name, value in given.items() if name in streamdeid.Settings.model_fields}
    settings = streamdeid.Settings.load(given["config"], **flags) if "config" in given else streamdeid.Settings(**flags)
    quiet = "quiet" in given
    report = streamdeid.anonymise(
        options.inputs, given.get("output"), settings, report=given.get("report"), progress=not quiet
    )
    for line in () if quiet else summary(report):
        print(_printable(line))
    if failed := sum(bool(file["error"]) for file in report["files"]):
        raise StreamdeidError(f"{failed} of {len(report['files'])} files could not be anonymised, and have no output")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    log.addHandler(handler := _OneLine())
    log.setLevel(logging.WARNING if "quiet" in options else logging.INFO)
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    try:
        return _run(options)
    except StreamdeidError as error:
        log.error("%s", error)
        return FAILED_EXIT
    except KeyboardInterrupt:
        log.error("interrupted; the unfinished output was removed")
        return INTERRUPTED_EXIT
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        log.removeHandler(handler)
