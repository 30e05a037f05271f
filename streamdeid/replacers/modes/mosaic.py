"""Cover every region with a few large squares."""

from streamdeid.replacers.masks import mosaic
from streamdeid.replacers.replacer import Replacer
from streamdeid.settings import Settings


def open_replacer(settings: Settings) -> Replacer:
    return Replacer(mosaic)
