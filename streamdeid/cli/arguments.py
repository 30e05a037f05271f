"""The flags. Those that are settings stay text here: Settings checks them, the same way for flags and configs."""

import argparse
import difflib
import sys
from collections.abc import Sequence

import streamdeid
from streamdeid.cli.flags import audit, check, evaluate, models, review, run
from streamdeid.cli.flags.parser import Parser

_OTHER_NAMES = {"preset": "config", "crf": "quality", "workers": "jobs", "force": "overwrite", "y": "overwrite"}


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="streamdeid",
        description="Replace every face with a stranger's.",
        epilog="Start with `streamdeid run clip.mp4`. Each command has a --help of its own.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"streamdeid {streamdeid.__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    for command in (run, check, audit, review, evaluate, models):
        command.add(commands)
    words = sys.argv[1:] if arguments is None else list(arguments)
    if not words or not (words[0] in commands.choices or words[0] in ("-h", "--help", "--version")):
        parser.error(
            f"start with a COMMAND ({', '.join(commands.choices)}), as in `streamdeid run clip.mp4`, or --help"
        )
    options, unknown = parser.parse_known_args(words)
    if mistyped := [word for word in unknown if word.startswith("-")]:
        parser.error(f"unknown flag {mistyped[0]}{_advice(mistyped[0], commands.choices[options.command])}")
    if many := {"run": "inputs", "models": "names"}.get(options.command):
        setattr(options, many, getattr(options, many) + unknown)  # argparse leaves over those that follow a flag
    elif unknown:
        parser.error(f"one argument too many: {unknown[0]!r}")
    if "show_faces" in options and "html" not in options:
        parser.error("--show-faces needs --html")
    return options


def _advice(flag: str, command: Parser) -> str:
    """Names are compared without their dashes, which make any two look alike."""
    flags = {known.lstrip("-"): known for action in command._actions for known in action.option_strings}
    name = flag.partition("=")[0].lstrip("-").lower().replace("_", "-")
    if name in ("i", "input"):
        return "; give the input without a flag"
    key = name.replace("-", "_") + ("s" if name.endswith("zone") else "")
    if "config" in flags and name not in flags and key in streamdeid.Settings.model_fields:
        return f"; set {key} in a TOML file, and give that with --config"
    close = difflib.get_close_matches(_OTHER_NAMES.get(name, name), flags, n=1, cutoff=0.7)
    return f"; did you mean {flags[close[0]]}?" if close else f"; see `{command.prog} --help`"
