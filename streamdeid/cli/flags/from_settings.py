"""The flags that are settings, made from their declarations in streamdeid/settings/."""

from collections.abc import Callable, Collection
from typing import Any

from streamdeid.cli.flags.parser import Once
from streamdeid.settings import Settings
from streamdeid.settings.flags import Flag, Group


def add_settings(
    add_argument: Callable[..., object], command: str, groups: Collection[Group | None], **types: Callable[[str], Any]
) -> None:
    """Add the command's flags that are in `groups`. Values stay text for Settings to check, unless named in `types`."""
    for name, field in Settings.model_fields.items():
        for flag in field.metadata:
            if isinstance(flag, Flag) and flag.group in groups and command in ("run", *flag.also_in):
                names = flag.names or (f"--{name.replace('_', '-')}",)
                text = flag.help_in.get(command, flag.help).format(default=field.default).replace("%", "%%")
                options = _options(flag, names[0]) | ({"type": types[name]} if name in types else {})
                add_argument(*names, dest=name, help=text, **options)


def _options(flag: Flag, name: str) -> dict[str, Any]:
    if flag.metavar is None:
        return {"action": "store_false" if name.startswith("--no-") else "store_true"}
    once = {"action": Once, "const": flag.once} if flag.once else {}
    return {"metavar": flag.metavar, **once, **flag.argparse}
