"""The flags of `streamdeid audit`."""

from pathlib import Path

from streamdeid.cli.flags.models import DETECTOR_HELP, MATCH_COSINE_HELP, MODELS_DIR_HELP, RECOGNISER_HELP
from streamdeid.cli.flags.parser import Commands, add_command, share


def add(commands: Commands) -> None:
    audit = add_command(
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
    add("--recogniser", metavar="NAME", help=RECOGNISER_HELP)
    add("--match-cosine", type=share, metavar="0..1", help=MATCH_COSINE_HELP)
    add("--coverage-only", action="store_true", help="check untouched faces and metadata, and not identity")
    add("--detector", metavar="NAME", help=DETECTOR_HELP)
    add("--models-dir", metavar="FOLDER", help=MODELS_DIR_HELP)
    add("--start", metavar="TIME", help="where in the original a trimmed output starts")
    add("--end", metavar="TIME", help="where in the original it ends")
    add("--offline", action="store_true", help="never use the network")
