"""The `streamdeid` command."""

import argparse
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from streamdeid.cli.arguments import parse
from streamdeid.cli.terminal import printable
from streamdeid.errors import StreamdeidError
from streamdeid.live.address import is_live, without_passwords
from streamdeid.pipeline.process import tune_process

INTERRUPTED_EXIT = 130
_FAILED_EXITS = {"audit": 2}  # audit's 1 means that something is exposed
_AFTER_INTERRUPTION = {
    "run": "the unfinished output was removed; for a folder or a split video, the same command resumes",
    "audit": "there is no verdict",
    "evaluate": "the same command resumes",
}
log = logging.getLogger("streamdeid")


class _OneLineHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm  # it writes round a progress bar

        prefix = f"streamdeid: {record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        # A log on a full disk or a closed terminal must not end the thread that writes it.
        with suppress(OSError):
            tqdm.write(prefix + printable(without_passwords(record.getMessage())), file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    return _run_command(parse(arguments))


def _run_command(options: argparse.Namespace) -> int:
    log.addHandler(handler := _OneLineHandler())
    log.setLevel(logging.WARNING if "quiet" in options else logging.INFO)
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    try:
        live = options.command == "run" and is_live(options.inputs, vars(options).get("output"))
        return import_module(f"streamdeid.cli.{'live' if live else options.command}").command(options)
    except StreamdeidError as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
    except KeyboardInterrupt:
        log.error("interrupted; %s", _AFTER_INTERRUPTION.get(options.command, "nothing was left half written"))
        return INTERRUPTED_EXIT
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)  # a bug; left to Python, it would exit with 1
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        log.removeHandler(handler)
    return _FAILED_EXITS.get(options.command, 1)


def program() -> int:
    """`main`, for a process that ends with it."""
    tune_process()
    status = _run_command(options := parse(None))
    if not vars(options).get("stopped_in_time", True):
        # The outputs are closed, but a thread that is still inside FFmpeg or a model crashes if Python ends under it.
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # spares the exit a last search through everything that torch made
    return status
