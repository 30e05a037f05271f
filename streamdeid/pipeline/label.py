"""A caption, burnt into the bottom left corner of every frame."""

import textwrap
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.replacers.masks import SOLID_RGB

_HEIGHT_SHARE, _SMALLEST_PX = 1 / 24, 10  # of the letters, over the frame's shorter side
_MOST_COVERED_SHARE = 0.5  # of the frame's height
_FONT = "DejaVuSans.ttf"  # most Linux systems have it. Pillow's own has little but ASCII
_NO_LETTER = "\uffff"


def burn_label(frame: Frame, text: str, output_width: int | None = None) -> None:
    """It stays legible when the frame is shrunk to `output_width`."""
    smallest_px = round(_SMALLEST_PX * max(1, frame.width / (output_width or frame.width)))
    rgb = _drawn(text, frame.width, frame.height, smallest_px)
    frame.paste(0, frame.height - len(rgb), rgb, np.ones(rgb.shape[:2], np.float32))


@lru_cache(maxsize=8)
def _drawn(text: str, width: int, height: int, smallest_px: int) -> np.ndarray:
    size_px = max(smallest_px, round(min(width, height) * _HEIGHT_SHARE))
    font, margin_px = _font(text, size_px), size_px // 3
    measure = ImageDraw.Draw(Image.new("L", (1, 1)))
    for letters in range(len(text), 0, -1):
        lines = textwrap.fill(text, letters)
        _, _, right, bottom = measure.multiline_textbbox((margin_px, margin_px // 2), lines, font)
        if right + margin_px <= width:
            break
    if right + margin_px > width or bottom + margin_px > _MOST_COVERED_SHARE * height:
        shrunk = " at this --width" if smallest_px > _SMALLEST_PX else ""
        raise StreamdeidError(f"the label is too long for a {width}x{height} picture{shrunk}")
    band = Image.new("RGB", (int(right) + margin_px, int(bottom) + margin_px), SOLID_RGB)
    ImageDraw.Draw(band).multiline_text((margin_px, margin_px // 2), lines, "white", font)
    return np.array(band)


def _font(text: str, size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own where it will do, so that a label looks the same on every machine."""
    font = ImageFont.load_default(size_px)
    if lacking := _lacking(text, font):
        try:
            lacking = _lacking(text, font := ImageFont.truetype(_FONT, size_px))
        except OSError:
            raise StreamdeidError(f"to draw {lacking[0]!r} in the label, install the font DejaVu Sans") from None
    if lacking:
        raise StreamdeidError(f"the label's font has no {lacking[0]!r}")
    return font


def _lacking(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont) -> list[str]:
    """A font draws the same empty box for every letter that it lacks."""
    box = bytes(font.getmask(_NO_LETTER))
    return [letter for letter in text.replace(" ", "") if bytes(font.getmask(letter)) == box]
