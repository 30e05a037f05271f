"""Flags for whole archives, and for corrections."""

from streamdeid.cli.flags.models import MATCH_COSINE_HELP, RECOGNISER_HELP
from streamdeid.cli.flags.parser import Once, Parser


def add_to_run(run: Parser) -> None:
    add = run.add_argument_group("archives", "For a folder. After a stop, the same command resumes.").add_argument
    add("--jobs", metavar="N", help="work on N files at once, each in a process of its own")
    add("--ray", nargs="?", const="local", metavar="ADDRESS", help="work on a Ray cluster (default: a new, local one)")
    add("--neutral-names", action="store_true", help="number the outputs; the key goes into the private folder")
    add("--private", metavar="FOLDER", help="for the journal, the key and held files (default: OUTPUT.private)")

    add = run.add_argument_group("audit and people", "These use a recogniser, which is downloaded once.").add_argument
    add("--audit", action="store_true", help="check each output, and hold back those that fail")
    add("--coverage-only", action="store_true", help="let --audit go without a recogniser, and not check identity")
    add(
        "--keep",
        nargs="+",
        action="extend",
        metavar="PHOTO",
        help="leave the person in each photo as they are; give it after the inputs",
    )
    add("--pseudonyms", metavar="FILE", help="give each person one stranger across files; FILE is biometric data")
    add("--recogniser", metavar="NAME", help=RECOGNISER_HELP)
    add("--match-cosine", metavar="0..1", help=MATCH_COSINE_HELP)

    add = run.add_argument_group("corrections", "PATH is a JSON file for one input, else a folder.").add_argument
    add("--save-tracks", metavar="PATH", help="write every track, for `streamdeid review` or an editor")
    add(
        "--tracks",
        action=Once,
        const="put all of a video's corrections in one file",
        metavar="PATH",
        help="render from edited tracks; give the first run's other flags too",
    )
