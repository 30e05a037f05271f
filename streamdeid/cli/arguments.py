"""The flags. Those that are settings stay text here: Settings checks them, the same way for flags and configs."""

import argparse
import difflib
from collections.abc import Sequence

from streamdeid import __version__
from streamdeid.cli.flags import audit, evaluate, models, release, run
from streamdeid.cli.flags.parser import Parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="streamdeid",
        description="Replace every face with a stranger's.",
        epilog="Start with `streamdeid run clip.mp4`. Each command has a --help of its own.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"streamdeid {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in (run, release, audit, evaluate, models):
        command.add(commands)
    options, unknown = parser.parse_known_args(arguments)
    if mistyped := [word for word in unknown if word.startswith("-")]:
        flags = [flag for action in commands.choices[options.command]._actions for flag in action.option_strings]
        close = difflib.get_close_matches(mistyped[0].partition("=")[0], flags, n=1)
        parser.error(f"unknown flag {mistyped[0]}" + (f"; did you mean {close[0]}?" if close else ""))
    if many := {"run": "inputs", "models": "names"}.get(options.command):
        setattr(options, many, getattr(options, many, []) + unknown)  # argparse leaves over those that follow a flag
    elif unknown:
        parser.error(f"one argument too many: {unknown[0]!r}")
    if "show_faces" in options and "html" not in options:
        parser.error("--show-faces needs --html")
    return options
