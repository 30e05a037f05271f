"""The flags. Those that are settings stay text here: Settings checks them, the same way for flags and configs."""

import argparse
import contextlib
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from streamdeid import __version__

USAGE_EXIT = 2
_DETECTOR_HELP = "auto (default: yunet if it can be had), embedded, yunet or FILE.onnx"
_RECOGNISER_HELP = "sface (default, from Hugging Face), or FILE.onnx for 112 px RGB in [-1, 1] on the ArcFace template"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_EXIT, f"streamdeid: error: {message}\n")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="streamdeid", description="Replace every face with a stranger's.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"streamdeid {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_run(commands)
    _add_audit(commands)
    _add_evaluate(commands)
    options, unknown = parser.parse_known_args(arguments)
    if mistyped := [word for word in unknown if word.startswith("-")]:
        flags = [flag for action in commands.choices[options.command]._actions for flag in action.option_strings]
        close = difflib.get_close_matches(mistyped[0].partition("=")[0], flags, n=1)
        parser.error(f"unknown flag {mistyped[0]}" + (f"; did you mean {close[0]}?" if close else ""))
    if options.command == "run":
        options.inputs += unknown  # argparse leaves over the inputs that follow a flag
    elif unknown:
        parser.error(f"one argument too many: {unknown[0]!r}")
    if "show_faces" in options and "html" not in options:
        parser.error("--show-faces needs --html")
    return options


def _add_command(
    commands: "argparse._SubParsersAction[_Parser]", usage: str, summary: str, description: str
) -> _Parser:
    return commands.add_parser(
        usage.split()[0],
        help=summary,
        description=description,
        usage=f"streamdeid {usage} [options]",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )


def _add_run(commands: "argparse._SubParsersAction[_Parser]") -> None:
    run = _add_command(
        commands,
        "run INPUT... [-o OUTPUT]",
        "anonymise videos, pictures or folders",
        "Write a copy of each input with its faces replaced. Flags win over --config.",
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
    add("--detector", metavar="NAME", help=_DETECTOR_HELP)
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


def _add_audit(commands: "argparse._SubParsersAction[_Parser]") -> None:
    audit = _add_command(
        commands,
        "audit ORIGINAL ANONYMISED",
        "look for what is still exposed in any tool's output",
        "Look for untouched faces, recognisable faces and surviving metadata. "
        "Exit 0: clean; 1: something is exposed; 2: could not check.",
    )
    add = audit.add_argument
    add("original", type=Path, metavar="ORIGINAL", help="a video, a picture or a folder")
    add("anonymised", type=Path, metavar="ANONYMISED", help="what was made of it")
    add("--report", "--json", type=Path, metavar="FILE.json", help="write the verdict, findings and tracks")
    add("--html", type=Path, metavar="FILE.html", help="write one page with the timelines and the worst frames")
    add("--show-faces", action="store_true", help="let the page show real faces")
    add("--overwrite", action="store_true", help="replace an existing report or page")
    add("--quiet", action="store_true", help="print nothing if the verdict is clean, and no progress")

    add = audit.add_argument_group("checks").add_argument
    add("--recogniser", metavar="NAME", help=_RECOGNISER_HELP)
    add("--match-cosine", type=_cosine, metavar="0..1", help="the recogniser's threshold for one pair (default: 0.363)")
    add("--coverage-only", action="store_true", help="check untouched faces and metadata, and not identity")
    add("--detector", metavar="NAME", help=_DETECTOR_HELP)
    add("--start", metavar="TIME", help="where in the original a trimmed output starts")
    add("--end", metavar="TIME", help="where in the original it ends")
    add("--offline", action="store_true", help="never use the network")


def _add_evaluate(commands: "argparse._SubParsersAction[_Parser]") -> None:
    evaluate = _add_command(
        commands,
        "evaluate FOLDER [-o OUTPUT]",
        "repeat the paper's experiments on a folder of portraits",
        "Measure ROC curves, the radar and three attacks, beside baselines. The same command resumes.",
    )
    add = evaluate.add_argument
    add("folder", type=Path, metavar="FOLDER", help="portraits, as PERSON/ANY.jpg or SET/PERSON.jpg")
    add("-o", "--output", type=Path, help="the folder for plots, tables and pictures (default: ./NAME_evaluation)")
    add("--layout", choices=["auto", "people", "sets"], help="what each sub-folder holds (default: auto)")
    add("--levels", type=_levels, metavar="A,B,...", help="the similarities to try (default: 0,0.1,...,1)")
    add("--compare", type=_named_folder, action="append", metavar="NAME=FOLDER", help="add another tool's output")
    add("--overwrite", action="store_true", help="start again instead of resuming")
    add("--quiet", action="store_true", help="print only warnings and errors")

    add = evaluate.add_argument_group("models").add_argument
    add("--recogniser", metavar="NAME", help=_RECOGNISER_HELP)
    add("--config", metavar="PRESET|FILE", help="the settings to evaluate, as for run")
    add("--pack", metavar="NAME", help="the models that make the faces: compact")
    add("--detector", metavar="NAME", help=_DETECTOR_HELP)
    add("--seed", metavar="N", help="which strangers are drawn (default: 0)")
    add("--device", metavar="NAME", help="auto (default), cpu, cuda or cuda:N")
    add("--offline", action="store_true", help="never use the network")


def _share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (value := float(text)) <= 1:
            return round(abs(value), 4)
    raise argparse.ArgumentTypeError(f"should be from 0 to 1, not {text!r}")


def _cosine(text: str) -> float:
    if not 0 < (value := _share(text)) < 1:
        raise argparse.ArgumentTypeError(f"should be above 0 and below 1, not {text!r}")
    return value


def _levels(text: str) -> list[float]:
    return [_share(part) for part in text.split(",")]


def _named_folder(text: str) -> tuple[str, Path]:
    name, _, folder = text.partition("=")
    if not (name.strip() and name.isprintable() and folder):
        raise argparse.ArgumentTypeError(f"should be NAME=FOLDER, not {text!r}")
    return name.strip(), Path(folder).expanduser()  # not every shell expands a tilde after the sign
