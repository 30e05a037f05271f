"""Detect and track in a child process, where Python's lock is not shared with the stages that draw strangers."""

import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from streamdeid.core.child import GONE, Child
from streamdeid.core.records import SafeFrame, TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.media.frame import ArrayFrame
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.process import is_ours_alone
from streamdeid.vision.finder import Search

LEAST_FRAMES = 100  # in fewer, the second that the child takes to start is not won back
NEXT_FRAME = "next frame"
_FRAME_BYTES = 3 * 1920 * 1080
log = logging.getLogger(__name__)


class SentFrame(ArrayFrame):
    """The child holds a frame until it has looked ahead, and needs its pixels only once."""

    def rgb(self) -> np.ndarray:
        rgb = self.samples
        del self.samples
        return rgb


class Answer(NamedTuple):
    frame_index: int
    regions: list[TrackedRegion]
    live_tracks: frozenset[int]
    warnings: list[str]


def finding_apart(chain: Chain[SafeFrame], search: Search, expected_frames: int) -> Chain[SafeFrame]:
    """Where that is quicker. Plain masks leave the lock to the detector anyway, and a GPU keeps its frames."""
    may_start = is_ours_alone() and os.name == "posix"
    is_on_cores = search.tools.loading.cuda_index is None and cv2.getNumberOfCPUs() > 1
    if may_start and is_on_cores and chain.prepare and expected_frames >= LEAST_FRAMES:
        return replace(chain, find=FindApart(search, chain.find))
    return chain


class FindApart(Stage[Frame, TrackedFrame]):
    """The child is sent the very pixels that will be encoded, and gives what `here` would have given."""

    has_own_process = True

    def __init__(self, search: Search, here: Stage[Frame, TrackedFrame]) -> None:
        self.name, self._search, self._here = here.name, search, here
        self._child: Child | None = None

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        if not (child := self._started()):
            yield from self._here(records)
            return
        child.make_room(_FRAME_BYTES)
        with ThreadPoolExecutor(1, "send") as sender, closing(child):
            yield from self._found_by(child, sender, iter(records))

    def interrupt(self) -> None:
        if self._child:
            self._child.process.kill()

    def _started(self) -> Child | None:
        """None unless it has loaded the very models that the report will name."""
        try:
            self._child = Child("streamdeid.pipeline.find_process")
            self._child.send(self._search.settings)
            if self._child.receive() == self._search.tools.hashes():
                return self._child
        except GONE:
            log.debug("the detector's process did not start", exc_info=True)
        if self._child:
            self._child.close()
        return None

    def _found_by(self, child: Child, sender: Executor, frames: Iterator[Frame]) -> Iterator[TrackedFrame]:
        """Another thread sends, or both processes could be writing to a full socket at once."""
        waiting: deque[Frame] = deque()
        upcoming = next(frames, None)
        while waiting or upcoming:
            try:
                answer = child.receive()
            except GONE as error:
                raise StreamdeidError("the process that finds faces was killed, perhaps for want of memory") from error
            if answer != NEXT_FRAME:
                yield self._tracked(waiting, answer)
            elif upcoming:
                sender.submit(_send, child, SentFrame(upcoming.rgb(), upcoming.index, upcoming.time_seconds))
                waiting.append(upcoming)
                upcoming = next(frames, None)
            else:
                sender.submit(_send, child, None)

    def _tracked(self, waiting: deque[Frame], answer: Answer | StreamdeidError) -> TrackedFrame:
        if isinstance(answer, StreamdeidError):
            raise answer
        if answer.frame_index != (frame := waiting.popleft()).index:
            raise StreamdeidError(f"frame {frame.index} was given the regions of frame {answer.frame_index}")
        for warning in answer.warnings:
            self._search.warn(warning)
        return TrackedFrame(frame, answer.regions, answer.live_tracks)


def _send(child: Child, frame: SentFrame | None) -> None:
    try:
        child.send(frame)
    except Exception:
        child.process.kill()  # or it would wait for the frame for ever
