"""Flags for whole archives, and for corrections."""

from streamdeid.cli.flags.parser import Commands, Parser


def add_to_run(run: Parser) -> None:
    pass


def add(commands: Commands) -> None:
    pass
