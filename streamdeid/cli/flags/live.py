"""Flags for cameras and streams."""

from streamdeid.cli.flags.parser import Parser


def add_to_run(run: Parser) -> None:
    pass
