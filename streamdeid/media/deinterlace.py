"""Remove the combing that hides a moving face from the detector."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from streamdeid.media.filters import filter_graph, filter_input
from streamdeid.media.timeline import Timed


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One progressive frame for each frame, at the same time. Progressive frames pass untouched."""
    for setup, run in groupby(frames, key=lambda frame: frame.image.interlaced_frame and filter_input(frame.image)):
        if setup:
            yield from _filter_run(setup, run)
        else:
            yield from run


def _filter_run(setup: str, run: Iterator[Timed]) -> Iterator[Timed]:
    waiting = next(run)
    graph = filter_graph(setup, "bwdif", "mode=send_frame")
    graph.vpush(waiting.image)
    # The filter gives each frame once it has seen the next one, or the end.
    for following in chain(run, [None]):
        graph.vpush(following.image if following else None)
        yield waiting._replace(image=graph.vpull())
        waiting = following or waiting
