"""The flags of `streamdeid models`."""

from streamdeid.cli.flags.from_settings import add_settings
from streamdeid.cli.flags.parser import Commands, add_command
from streamdeid.settings.flags import Group


def add(commands: Commands) -> None:
    models = add_command(
        commands,
        "models list|download|verify [NAME...]",
        "list, download or verify the models that do not ship in the package",
        "list gives each file's source, size, terms and hash. download and verify exit 1 unless every file is ready.",
    )
    add = models.add_argument
    add("action", type=str.lower, choices=("list", "download", "verify"), metavar="list|download|verify")
    add(
        "names",
        nargs="*",
        default=[],
        metavar="NAME",
        help="a listed name, a pack, insightface or all (default: the packs' files)",
    )
    add_settings(add, "models", list(Group))
