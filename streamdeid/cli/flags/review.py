"""The flags of `streamdeid review`."""

from pathlib import Path

from streamdeid.cli.flags.parser import Commands, add_command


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
    add("--overwrite", action="store_true", help="let the page replace an existing output and audit record")
    add("--port", type=int, metavar="N", help="on 127.0.0.1 (default: any free one)")
    add("--no-browser", action="store_true", help="only print the page's address")
