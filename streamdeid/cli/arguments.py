"""The flags. Values stay text here: Settings checks them, the same way for flags and configs."""

import argparse
import difflib
from collections.abc import Sequence
from typing import NoReturn

from streamdeid import __version__

USAGE_EXIT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_EXIT, f"streamdeid: error: {message}\n")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="streamdeid", description="Replace every face with a stranger's.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"streamdeid {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    flags = _add_run(commands)
    options, unknown = parser.parse_known_args(arguments)
    if mistyped := [word for word in unknown if word.startswith("-")]:
        close = difflib.get_close_matches(mistyped[0].partition("=")[0], flags, n=1)
        parser.error(f"unknown flag {mistyped[0]}" + (f"; did you mean {close[0]}?" if close else ""))
    options.inputs += unknown  # argparse leaves over the inputs that follow a flag
    return options


def _add_run(commands: "argparse._SubParsersAction[_Parser]") -> list[str]:
    run = commands.add_parser(
        "run",
        help="anonymise videos, pictures or folders",
        description="Write a copy of each input with its faces replaced. Flags win over --config.",
        usage="streamdeid run INPUT... [-o OUTPUT] [options]",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    add = run.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a video, a picture or a folder")
    add("-o", "--output", help="a file, whose extension sets the format, or a folder (default: NAME_anonymised.EXT)")
    add("--overwrite", action="store_true", help="replace an existing output or report; never an input")
    add("--config", metavar="PRESET|FILE", help="surveillance, live, dataset, paper, or a TOML file")
    add("--report", metavar="FILE.json", help="write counts, settings and the time spent in each stage")
    add("--quiet", action="store_true", help="print only warnings and errors")

    add = run.add_argument_group("faces").add_argument
    add("--similarity", "--pp", metavar="0..1", help="how much identity remains (default: 0, the most private)")
    add("--mode", metavar="MODE", help="synthesise (default), or mask every face: blur, mosaic or solid")
    add("--detector", metavar="NAME", help="auto (default: yunet if it can be had), embedded, yunet or FILE.onnx")
    add("--pack", metavar="NAME", help="the models that make the faces: compact")
    add("--region", metavar="NAME", help="what is replaced: face")
    add("--seed", metavar="N", help="draw the same strangers as another run with this seed")
    add("--no-warm-start", dest="warm_start", action="store_false", help="optimise every frame from scratch (slow)")

    add = run.add_argument_group("video").add_argument
    add("--start", metavar="TIME", help="leave out what comes before, as in 90 or 1:30.5")
    add("--end", metavar="TIME", help="leave out what comes after")
    add("--codec", metavar="NAME", help="h264 (default where it fits), hevc, vp9, av1, mjpeg or an FFmpeg encoder")
    add("--quality", metavar="N", help="as x264's CRF: lower is better and larger")
    add("--no-audio", dest="audio", action="store_false", help="drop the sound; voices identify people too")

    add = run.add_argument_group("machine").add_argument
    add("--device", metavar="NAME", help="auto (default), cpu, cuda or cuda:N")
    add("--offline", action="store_true", help="never use the network")
    return [flag for action in run._actions for flag in action.option_strings]
