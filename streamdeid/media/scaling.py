"""Make a finished picture narrower, in its own proportions. Nothing is ever enlarged."""

from dataclasses import replace
from fractions import Fraction

import av

from streamdeid.media.layout import Layout


def scaled_size(size: tuple[int, int], width: int | None, multiple: int = 1) -> tuple[int, int]:
    if width is None or width >= size[0]:
        return size
    width -= width % multiple
    steps = min(round(size[1] * width / size[0] / multiple), size[1] // multiple)
    return width, max(1, steps) * multiple


def scaled_layout(layout: Layout, width: int | None) -> Layout:
    """`width` is as a viewer sees it. What shrinks gets square pixels, and the even sides that players need."""
    if (size := scaled_size(layout.shown_size, width, multiple=2)) == layout.shown_size:
        return layout
    return replace(layout, stored_width=size[0], stored_height=size[1], pixel_aspect=Fraction(1))


def scaled_image(image: av.VideoFrame, layout: Layout) -> av.VideoFrame:
    if (image.width, image.height) == (layout.stored_width, layout.stored_height):
        return image
    return image.reformat(layout.stored_width, layout.stored_height, interpolation="AREA", threads=1)
