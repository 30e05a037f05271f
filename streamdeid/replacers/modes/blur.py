"""Blur every region beyond recovery."""

from streamdeid.replacers.masks import blur
from streamdeid.replacers.replacer import Replacer
from streamdeid.settings import Settings


def open_replacer(settings: Settings) -> Replacer:
    return Replacer(blur)
