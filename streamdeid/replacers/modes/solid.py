"""Paint every region dark grey."""

from streamdeid.replacers.masks import solid
from streamdeid.replacers.replacer import Replacer
from streamdeid.settings import Settings


def open_replacer(settings: Settings) -> Replacer:
    return Replacer(solid)
