"""The flags of `streamdeid run`."""

from streamdeid.cli.flags.from_settings import add_settings
from streamdeid.cli.flags.parser import ONE_CONFIG, Commands, Once, add_command
from streamdeid.settings import PRESETS
from streamdeid.settings.flags import Group


def add(commands: Commands) -> None:
    run = add_command(
        commands,
        "run INPUT... [-o OUTPUT]",
        "anonymise videos, pictures, folders or cameras",
        "Write a copy of each input with its faces replaced, or relay a camera. Clothes, text and voices stay, and a "
        "face that is never detected gets through: check with `streamdeid audit`.",
    )
    add = run.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a video, a picture, a folder or a camera")
    add(
        "-o",
        "--output",
        action=Once,
        const="to relay a camera and record it too, use -o ADDRESS --record FOLDER",
        help="a file, whose extension sets the format, or a FOLDER/ (default: NAME_anonymised.EXT)",
    )
    add_settings(add, "run", [None])
    add(
        "--config",
        action=Once,
        const=ONE_CONFIG,
        metavar="PRESET|FILE",
        help=f"a preset ({', '.join(PRESETS)}), or a TOML file of settings and zones; flags win over it",
    )
    add("--report", metavar="FILE.json", help="write counts, settings and the time spent in each stage")
    add("--quiet", action="store_true", help="print only warnings and errors")

    for group in Group:
        add_settings(run.add_argument_group(*group.value).add_argument, "run", [group])
