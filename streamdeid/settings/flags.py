"""How a setting appears on the command line: by a `Flag` in its annotation. Without one, only configs can set it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any


class Group(Enum):
    """The headings of `streamdeid run --help`, in order, each with its introduction."""

    FACES = "faces", None
    BEYOND_FACES = "beyond faces", None
    VIDEO = "video", None
    MODELS = "models", None
    CAMERAS = (
        "cameras",
        "INPUT is an rtsp:// or http:// address, a device such as 0 or /dev/video0, or a TOML file of cameras. OUTPUT "
        "is an rtsp:// address or a folder. ${NAME} in an address is read from the environment.",
    )
    ARCHIVES = "archives", "For a folder. After a stop, the same command resumes."
    IDENTITY = "audit and people", "These use a recogniser, which is downloaded once."
    CORRECTIONS = "corrections", "PATH is a JSON file for one input, else a folder."
    MACHINE = "machine", None


@dataclass(frozen=True, eq=False)
class Flag:
    group: Group | None  # None stands at the top, beside the inputs and the output
    metavar: str | None  # None makes a switch: on, or off if its name starts with --no-
    help: str  # {default} stands for the declared default
    names: tuple[str, ...] = ()  # by default the setting's name, with dashes
    also_in: tuple[str, ...] = ()  # the commands that take it besides `run`
    help_in: Mapping[str, str] = field(default_factory=dict)  # for commands in which it means something else
    once: str | None = None  # refuse a repeat, with this advice; otherwise the last one wins
    argparse: Mapping[str, Any] = field(default_factory=dict)  # further arguments for add_argument
