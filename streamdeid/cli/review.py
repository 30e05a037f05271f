"""`streamdeid review`."""

import argparse
import logging
import webbrowser
from contextlib import suppress

from streamdeid.cli.terminal import printable
from streamdeid.review.server import serving
from streamdeid.review.session import Session

log = logging.getLogger(__name__)


def command(options: argparse.Namespace) -> int:
    given = vars(options)
    session = Session(options.file, given.get("input"), given.get("output"), overwrite="overwrite" in given)
    with session, serving(session, given.get("port", 0)) as address, suppress(KeyboardInterrupt):
        print(printable(f"Reviewing {session.input}. Ctrl-C ends it."), address, sep="\n", flush=True)
        if session.output.exists() and "overwrite" not in given:
            log.warning("%s: already exists, so the page cannot render; use --overwrite or -o", session.output)
        if "no_browser" not in given:
            webbrowser.open(address)
        while True:
            session.render_when_asked()
    if not session.is_saved:
        log.warning("%s: the last changes on the page were not saved", options.file)
    return 0
