"""The flags of `streamdeid evaluate`."""

import argparse
import math
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from streamdeid.cli.flags.from_settings import add_settings
from streamdeid.cli.flags.parser import ONE_CONFIG, Commands, Once, add_command, share
from streamdeid.settings.fields import Seconds
from streamdeid.settings.flags import Group


def add(commands: Commands) -> None:
    evaluate = add_command(
        commands,
        "evaluate FOLDER [-o OUTPUT]",
        "repeat the paper's experiments on people's photos or videos",
        "Measure how well people in photos and videos are protected: ROC curves, the radar and three attacks, beside "
        "baselines. Videos are measured as tracks. The same command resumes.",
    )
    add = evaluate.add_argument
    add("folder", type=Path, metavar="FOLDER", help="photos and videos, as PERSON/ANY.mp4 or SET/PERSON.jpg")
    add("-o", "--output", type=Path, help="the folder for plots, tables and pictures (default: ./NAME_evaluation)")
    add("--layout", choices=["auto", "people", "sets"], help="what each sub-folder holds (default: auto)")
    add("--levels", type=_levels, metavar="A,B,...", help="the similarities to try (default: 0,0.1,...,1)")
    add("--compare", type=_named_folder, action="append", metavar="NAME=FOLDER", help="add another tool's output")
    add("--seconds", type=_length, metavar="TIME|all", help="how much of each video is used (default: 20)")
    add("--as-tracks", action="store_true", help="anonymise each photo as a short clip, as a face in video would be")
    add_settings(add, "evaluate", [None])
    add("--quiet", action="store_true", help="print only warnings and errors")

    add = evaluate.add_argument_group("models").add_argument
    add("--config", action=Once, const=ONE_CONFIG, metavar="PRESET|FILE", help="the settings to evaluate, as for run")
    add_settings(add, "evaluate", list(Group))


def _levels(text: str) -> list[float]:
    return [share(part) for part in text.split(",")]


def _length(text: str) -> float:
    if text.strip().lower() == "all":
        return math.inf
    with suppress(ValueError):
        if (seconds := TypeAdapter(Seconds).validate_python(text)) > 0:
            return float(seconds)
    raise argparse.ArgumentTypeError(f"should be a time above zero, such as 90 or 1:30, or all, not {text!r}")


def _named_folder(text: str) -> tuple[str, Path]:
    name, _, folder = text.partition("=")
    if not (name.strip() and name.isprintable() and folder):
        raise argparse.ArgumentTypeError(f"should be NAME=FOLDER, not {text!r}")
    return name.strip(), Path(folder).expanduser()  # not every shell expands a tilde after the sign
