"""Flags that choose models."""

from streamdeid.cli.flags.parser import Commands, Parser

DETECTOR_HELP = "auto (default: yunet if it can be had), embedded, yunet or FILE.onnx"
RECOGNISER_HELP = "sface (default, from Hugging Face), or FILE.onnx for 112 px RGB in [-1, 1] on the ArcFace template"


PACK_HELP = "the models that make the faces: compact"


def add_to_run(run: Parser) -> None:
    add = run.add_argument_group("models").add_argument
    add("--detector", metavar="NAME", help=DETECTOR_HELP)
    add("--pack", metavar="NAME", help=PACK_HELP)


def add(commands: Commands) -> None:
    pass
