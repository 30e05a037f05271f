"""The flags of `streamdeid audit`."""

from pathlib import Path

from streamdeid.cli.flags.from_settings import add_settings
from streamdeid.cli.flags.parser import ONE_CONFIG, Commands, Once, add_command, share
from streamdeid.settings.flags import Group


def add(commands: Commands) -> None:
    audit = add_command(
        commands,
        "audit ORIGINAL ANONYMISED",
        "look for what is still exposed in any tool's output",
        "Look for untouched or recognisable faces, people of whom nothing was hidden, and surviving metadata. "
        "Exit 0: clean; 1: something is exposed; 2: could not check.",
    )
    add = audit.add_argument
    add("original", type=Path, metavar="ORIGINAL", help="a video, a picture or a folder")
    add("anonymised", type=Path, metavar="ANONYMISED", help="what was made of it")
    add("--report", "--json", type=Path, metavar="FILE.json", help="write the verdict, findings and tracks")
    add("--html", type=Path, metavar="FILE.html", help="write the record: one page, in plain words")
    add("--show-faces", action="store_true", help="put the worst frames on the page, with their real faces")
    add_settings(add, "audit", [None])
    add("--config", action=Once, const=ONE_CONFIG, metavar="PRESET|FILE", help="the run's config; flags win over it")
    add("--quiet", action="store_true", help="print nothing if the verdict is clean, and no progress")

    add_settings(audit.add_argument_group("checks").add_argument, "audit", list(Group), match_cosine=share)
