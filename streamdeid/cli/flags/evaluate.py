"""The flags of `streamdeid evaluate`."""

import argparse
from pathlib import Path

from streamdeid.cli.flags.from_settings import add_settings
from streamdeid.cli.flags.parser import ONE_CONFIG, Commands, Once, add_command, share
from streamdeid.settings.flags import Group


def add(commands: Commands) -> None:
    evaluate = add_command(
        commands,
        "evaluate FOLDER [-o OUTPUT]",
        "repeat the paper's experiments on a folder of portraits",
        "Measure how well still portraits are protected: ROC curves, the radar and three attacks, beside baselines. "
        "The same command resumes.",
    )
    add = evaluate.add_argument
    add("folder", type=Path, metavar="FOLDER", help="portraits, as PERSON/ANY.jpg or SET/PERSON.jpg")
    add("-o", "--output", type=Path, help="the folder for plots, tables and pictures (default: ./NAME_evaluation)")
    add("--layout", choices=["auto", "people", "sets"], help="what each sub-folder holds (default: auto)")
    add("--levels", type=_levels, metavar="A,B,...", help="the similarities to try (default: 0,0.1,...,1)")
    add("--compare", type=_named_folder, action="append", metavar="NAME=FOLDER", help="add another tool's output")
    add_settings(add, "evaluate", [None])
    add("--quiet", action="store_true", help="print only warnings and errors")

    add = evaluate.add_argument_group("models").add_argument
    add("--config", action=Once, const=ONE_CONFIG, metavar="PRESET|FILE", help="the settings to evaluate, as for run")
    add_settings(add, "evaluate", list(Group))


def _levels(text: str) -> list[float]:
    return [share(part) for part in text.split(",")]


def _named_folder(text: str) -> tuple[str, Path]:
    name, _, folder = text.partition("=")
    if not (name.strip() and name.isprintable() and folder):
        raise argparse.ArgumentTypeError(f"should be NAME=FOLDER, not {text!r}")
    return name.strip(), Path(folder).expanduser()  # not every shell expands a tilde after the sign
