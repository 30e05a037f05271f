"""Flags that choose models, and those of `streamdeid models`."""

from streamdeid.cli.flags.parser import Commands, Parser, add_command

DETECTOR_HELP = "auto (default: yunet, downloaded once, or else embedded), embedded, yunet, scrfd or FILE.onnx"
RECOGNISER_HELP = (
    "sface (default, from Hugging Face), arcface, or FILE.onnx for 112 px RGB in [-1, 1] on the ArcFace template"
)
MATCH_COSINE_HELP = "the recogniser's threshold for one pair of faces (default: 0.363, which is sface's)"
PACK_HELP = "the models that make the faces: compact (default), paper, or a folder of your own"
MODELS_DIR_HELP = "where model files are kept (default: $STREAMDEID_MODELS_DIR, or ~/.cache/streamdeid/models)"


def add_to_run(run: Parser) -> None:
    add = run.add_argument_group("models").add_argument
    add("--detector", metavar="NAME", help=DETECTOR_HELP)
    add("--pack", metavar="NAME", help=PACK_HELP)
    add("--models-dir", metavar="FOLDER", help=MODELS_DIR_HELP)
    add("--optimise-px", metavar="N", help="the paper pack's size while optimising: 1024 (default), or 256 for speed")


def add(commands: Commands) -> None:
    models = add_command(
        commands,
        "models list|download|verify [NAME...]",
        "list, download or verify the models that do not ship in the package",
        "list gives each file's source, size, terms and hash. download and verify exit 1 unless every file is ready.",
    )
    add = models.add_argument
    add("action", type=str.lower, choices=("list", "download", "verify"), metavar="list|download|verify")
    add("names", nargs="*", default=[], metavar="NAME", help="a listed name, paper (default), insightface or all")
    add("--models-dir", metavar="FOLDER", help=MODELS_DIR_HELP)
