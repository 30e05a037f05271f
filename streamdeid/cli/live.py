"""`streamdeid run` on a camera."""

import argparse
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import streamdeid
from streamdeid.cli.summary import other_kinds, replaced_and_masked
from streamdeid.cli.terminal import printable, settings_from


def command(options: argparse.Namespace) -> int:
    """Leaves the report's `stopped_in_time` in `options`, since the process must end differently without it."""
    given = vars(options)
    with _one_interruption(), suppress(KeyboardInterrupt):  # stopping is how a relay ends, even while it loads
        settings = settings_from(options)
        options.stopped_in_time = False  # an error leaves no report
        report = streamdeid.anonymise(options.inputs, given.get("output"), settings, report=given.get("report"))
        options.stopped_in_time = report["stopped_in_time"]
        for camera in () if "quiet" in options else report["cameras"]:
            dropped, faces = sum(camera["frames_dropped"].values()), replaced_and_masked(camera)
            print(printable(f"{camera['name']}: {camera['frames']:,} frames, {dropped:,} dropped. Faces: {faces}."))
            if others := other_kinds(camera, ()):
                print(printable(f"{camera['name']}: {others}"))
    return 0


@contextmanager
def _one_interruption() -> Iterator[None]:
    """The first SIGINT or SIGTERM stops the relay, and a second must not cut its closing short."""

    def interrupt(*_: object) -> None:
        for number in before:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        for number in before:
            signal.signal(number, interrupt)
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
