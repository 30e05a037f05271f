"""What the commands share: settings from flags, and text that is safe to print."""

import argparse
import sys

import streamdeid


def settings_from(options: argparse.Namespace) -> "streamdeid.Settings":
    given = vars(options)
    flags = {name: value for name, value in given.items() if name in streamdeid.Settings.model_fields}
    return streamdeid.Settings.load(given["config"], **flags) if "config" in given else streamdeid.Settings(**flags)


def shows_progress(options: argparse.Namespace) -> bool:
    """A bar redraws its line, which in a log would be thousands of lines."""
    return "quiet" not in options and sys.stderr.isatty()


def printable(text: str) -> str:
    """A file's name may hold line breaks, or codes that a terminal would obey."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
