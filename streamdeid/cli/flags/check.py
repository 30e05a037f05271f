"""The flags of `streamdeid check`."""

from pathlib import Path

from streamdeid.cli.flags.from_settings import add_settings
from streamdeid.cli.flags.parser import ONE_CONFIG, Commands, Once, add_command
from streamdeid.settings.flags import Group

_GROUPS = Group.FACES, Group.BEYOND_FACES, Group.VIDEO, Group.MODELS, Group.CAMERAS, Group.MACHINE


def add(commands: Commands) -> None:
    check = add_command(
        commands,
        "check CAMERAS.toml [--snapshots FOLDER]",
        "check a relay's config without starting it",
        "Read the cameras and load their models as `run` would, with the same flags. Nothing is recorded or "
        "published, so it is safe beside a running relay.",
    )
    add = check.add_argument
    add("input", metavar="CAMERAS.toml", help="a file of cameras, or one camera")
    add(
        "--snapshots",
        type=Path,
        metavar="FOLDER",
        help="also try each camera, and save one anonymised frame with its zones outlined, as NAME.png",
    )
    add("-o", "--output", action=Once, const="list several in a file of cameras", help="as for `run`")
    add("--config", action=Once, const=ONE_CONFIG, metavar="PRESET|FILE", help="as for `run`")
    add("--overwrite", action="store_true", help="replace existing snapshots")
    add("--quiet", action="store_true", help="print only warnings and errors")
    for group in _GROUPS:
        add_settings(check.add_argument_group(*group.value).add_argument, "run", [group])
