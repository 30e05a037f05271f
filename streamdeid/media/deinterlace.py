"""Remove the combing that hides a moving face from the detector."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import av
import av.filter

from streamdeid.media.colour import MATRIX_UNSPECIFIED
from streamdeid.media.timeline import Timed

_USUAL_MATRICES = (1, 4, 5, 6, 7, 9)  # H.273 codes. A filter refuses the reserved ones, which cameras do write.


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One progressive frame for each frame, at the same time. Progressive frames pass untouched."""
    for setup, run in groupby(frames, key=_filter_setup):
        if setup:
            yield from _filter_run(setup, run)
        else:
            yield from run


def _filter_setup(frame: Timed) -> str | None:
    """What the filter must be told of an interlaced frame.

    It takes only planar formats. Without the colour, a GPU's or a capture card's would become untagged BT.601.
    """
    if not (image := frame.image).interlaced_frame:
        return None
    matrix = image.colorspace if image.colorspace in _USUAL_MATRICES else MATRIX_UNSPECIFIED
    colour = f"colorspace={matrix}:range={image.color_range}"
    return f"video_size={image.width}x{image.height}:pix_fmt={image.format.name}:{colour}:time_base=1"


def _filter_run(setup: str, run: Iterator[Timed]) -> Iterator[Timed]:
    waiting = next(run)
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add("buffer", setup)
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    graph.vpush(waiting.image)
    # The filter gives each frame once it has seen the next one, or the end.
    for following in chain(run, [None]):
        graph.vpush(following.image if following else None)
        yield waiting._replace(image=graph.vpull())
        waiting = following or waiting
