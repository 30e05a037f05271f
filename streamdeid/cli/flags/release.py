"""Flags for whole archives, and for corrections."""

from pathlib import Path

from streamdeid.cli.flags.models import RECOGNISER_HELP
from streamdeid.cli.flags.parser import Commands, Parser, add_command


def add_to_run(run: Parser) -> None:
    add = run.add_argument_group("archives", "For a folder. After a stop, the same command resumes.").add_argument
    add("--jobs", metavar="N", help="work on N files at once, each in a process of its own")
    add("--ray", nargs="?", const="local", metavar="ADDRESS", help="work on a Ray cluster (default: a new, local one)")
    add("--audit", action="store_true", help="check each output, and hold back those that fail")
    add("--coverage-only", action="store_true", help="let --audit go without a recogniser, and not check identity")
    add("--neutral-names", action="store_true", help="number the outputs; the key goes into the private folder")
    add("--private", metavar="FOLDER", help="for the journal, the key and held files (default: OUTPUT.private)")

    add = run.add_argument_group("people").add_argument
    add(
        "--keep",
        nargs="+",
        action="extend",
        metavar="PHOTO",
        help="leave the person in each photo as they are; give it after the inputs",
    )
    add("--pseudonyms", metavar="FILE", help="give each person one stranger across files; FILE is biometric data")
    add("--recogniser", metavar="NAME", help=RECOGNISER_HELP)
    add("--match-cosine", metavar="0..1", help="the recogniser's threshold for one pair (default: 0.363)")

    add = run.add_argument_group("corrections", "PATH is a JSON file for one input, else a folder.").add_argument
    add("--save-tracks", metavar="PATH", help="write every track, for `streamdeid review` or an editor")
    add("--tracks", metavar="PATH", help="render from edited tracks; give the first run's other flags too")


def add(commands: Commands) -> None:
    review = add_command(
        commands,
        "review TRACKS.json",
        "correct a file's tracks in the browser",
        "Open a local page on a file that `run --save-tracks` wrote. Ctrl-C ends it.",
    )
    add = review.add_argument
    add("file", type=Path, metavar="TRACKS.json", help="the page saves into this file")
    add("--input", type=Path, metavar="FILE", help="the original, if it has moved")
    add("-o", "--output", type=Path, help="what Render writes (default: NAME_reviewed.EXT, beside the tracks)")
    add("--overwrite", action="store_true", help="let Render replace an existing output")
    add("--port", type=int, metavar="N", help="on 127.0.0.1 (default: any free one)")
    add("--no-browser", action="store_true", help="only print the page's address")
