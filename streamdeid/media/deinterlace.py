"""Remove the combing that hides a moving face from the detector."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, groupby

import av
import av.filter

from streamdeid.media.timeline import Timed


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One progressive frame for each frame, at the same time. Progressive frames pass untouched."""
    for (interlaced, *_), run in groupby(frames, key=_filter_setup):
        if interlaced:
            yield from _filter_run(run)
        else:
            yield from run


def _filter_setup(frame: Timed) -> tuple[bool, int, int, str]:
    return frame.image.interlaced_frame, frame.image.width, frame.image.height, frame.image.format.name


def _filter_run(run: Iterator[Timed]) -> Iterator[Timed]:
    waiting = next(run)
    graph = av.filter.Graph()
    graph.threads = 1
    image = waiting.image
    source = graph.add_buffer(width=image.width, height=image.height, format=image.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    graph.vpush(image)
    # The filter gives each frame once it has seen the next one, or the end.
    for following in chain(run, [None]):
        graph.vpush(following.image if following else None)
        yield waiting._replace(image=graph.vpull())
        waiting = following or waiting
