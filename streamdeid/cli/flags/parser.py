"""What every command's flags share."""

import argparse
import contextlib
from typing import Any, NoReturn, TypeAlias

from streamdeid.live.address import without_passwords

USAGE_EXIT = 2
ONE_CONFIG = "to add to a preset, copy its file from configs/ and edit the copy"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("the following arguments are required"):
            message += f" (usage: {self.usage})" if self.usage else ""
        self.exit(USAGE_EXIT, f"streamdeid: error: {without_passwords(message)}\n")


class Once(argparse.Action):
    """For a flag whose repeats a user would expect to add up. By default the last wins, and a zone would be lost.

    `const` is the advice.
    """

    def __call__(
        self, parser: argparse.ArgumentParser, given: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if self.dest in given:
            parser.error(f"{flag} was given twice; {self.const}")
        setattr(given, self.dest, value)


Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


def add_command(commands: Commands, usage: str, summary: str, description: str) -> Parser:
    return commands.add_parser(
        usage.split()[0],
        help=summary,
        description=description,
        usage=f"streamdeid {usage} [options]",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )


def share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (value := float(text)) <= 1:
            return round(abs(value), 4)
    raise argparse.ArgumentTypeError(f"should be from 0 to 1, not {text!r}")
