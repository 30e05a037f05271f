"""`streamdeid run` on a camera."""

import argparse
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from tqdm import tqdm

from streamdeid.cli.summary import other_kinds, replaced_and_masked
from streamdeid.cli.terminal import printable, settings_from
from streamdeid.live.reloads import Reloads
from streamdeid.live.systemd import Systemd


def command(options: argparse.Namespace) -> int:
    """Leaves the report's `stopped_in_time` in `options`, since the process must end differently without it."""
    tqdm.set_lock(threading.RLock())  # the log uses it, and its own would start a process on some systems
    given, reloads = vars(options), Reloads(partial(settings_from, options))
    # Stopping is how a relay ends, even while it loads.
    with _reloading_on_hangup(reloads), _one_interruption(), suppress(KeyboardInterrupt):
        from streamdeid.live.relay import relay  # which is slow, so the signals are seen to first

        settings = settings_from(options)
        options.stopped_in_time = False  # an error leaves no report
        report = relay(
            options.inputs,
            given.get("output"),
            settings,
            report=given.get("report"),
            stop=None,
            reloads=reloads,
            systemd=Systemd(os.environ),
        )
        options.stopped_in_time = report["stopped_in_time"]
        for camera in () if "quiet" in options else report["cameras"]:
            dropped, faces = sum(camera["frames_dropped"].values()), replaced_and_masked(camera)
            print(printable(f"{camera['name']}: {camera['frames']:,} frames, {dropped:,} dropped. Faces: {faces}."))
            if others := other_kinds(camera, ()):
                print(printable(f"{camera['name']}: {others}"))
    return 0


@contextmanager
def _reloading_on_hangup(reloads: Reloads) -> Iterator[None]:
    with ExitStack() as restore:
        if hasattr(signal, "SIGHUP"):  # Windows has none
            restore.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, lambda *_: reloads.ask()))
        yield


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
