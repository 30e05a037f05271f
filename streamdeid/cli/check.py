"""`streamdeid check`."""

import argparse
import logging

from streamdeid.cli.terminal import printable, settings_from
from streamdeid.core.paths import check_targets, make_folder
from streamdeid.core.wording import listing
from streamdeid.errors import StreamdeidError
from streamdeid.live.check import checked_setup
from streamdeid.live.fleet import Setup
from streamdeid.live.plan import CameraPlan
from streamdeid.live.snapshot import Snapshots

log = logging.getLogger(__name__)


def command(options: argparse.Namespace) -> int:
    setup = checked_setup(options.input, vars(options).get("output"), settings_from(options))
    for plan in setup.plans:
        _say(options, _summary(plan))
    if "snapshots" in options:
        _save_snapshots(options, setup)
    else:
        _say(options, "The config can be used. No camera was tried; --snapshots FOLDER does that.")
    return 0


def _summary(plan: CameraPlan) -> str:
    settings, outputs = plan.settings, listing(plan.shown_outputs.values())
    hidden = ", ".join(["faces", *settings.hide])
    return f"{plan.name}: {plan.input} to {outputs}; mode {settings.mode}; hides {hidden}; zones: {len(settings.zones)}"


def _save_snapshots(options: argparse.Namespace, setup: Setup) -> None:
    paths = [options.snapshots / f"{plan.name}.png" for plan in setup.plans]
    check_targets(paths, [], overwrite=setup.settings.overwrite)
    make_folder(options.snapshots)
    snapshots, failures = Snapshots(setup), 0
    options.stopped_in_time = False
    for plan, path in zip(setup.plans, paths, strict=True):
        try:
            width, height = snapshots.save(plan, path)
        except StreamdeidError as error:
            log.error("%s: %s", plan.name, error)
            failures += 1
        else:
            _say(options, f"{plan.name}: saved {path}, {width}x{height}")
    options.stopped_in_time = snapshots.stopped_in_time
    if failures:
        raise StreamdeidError(f"{failures} of {len(paths)} cameras gave no snapshot")


def _say(options: argparse.Namespace, line: str) -> None:
    if "quiet" not in options:
        print(printable(line), flush=True)
