"""Any frame of a file as a JPEG. A browser plays few of the formats, and cannot be trusted to show frame N."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2

from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame, open_source

_LONGEST_SIDE_PX = 1920
_REMEMBERED = 120
_LEAD_FRAMES = 8  # kept from before a jump's end, for stepping back
_FURTHEST_READ_SECONDS = 4  # any further, and opening the file again is quicker


class FrameReader:
    """Pictures stay in memory: they show real faces."""

    def __init__(self, path: Path, times_seconds: Sequence[float], start_seconds: float = 0.0) -> None:
        self._path, self._times_seconds, self._start_seconds = path, times_seconds, start_seconds
        self._lock, self._open = threading.Lock(), ExitStack()
        self._frames: Iterator[Frame] | None = None
        self._next = 0
        self._jpegs: OrderedDict[int, bytes] = OrderedDict()

    def jpeg(self, index: int) -> bytes:
        if not 0 <= index < len(self._times_seconds):
            raise StreamdeidError(f"{self._path}: there is no frame {index}")
        with self._lock:
            if index not in self._jpegs:
                self._read_up_to(index)
            return self._jpegs[index]

    def close(self) -> None:
        with self._lock:
            self._frames = None
            self._open.close()

    def _read_up_to(self, index: int) -> None:
        frames, self._frames = self._frames, None  # after an error, the place in the file is unknown
        if frames is None or index < self._next or self._is_far(index):
            frames = self._open_at(max(0, index - _LEAD_FRAMES))
        for number in range(self._next, index + 1):
            if (frame := next(frames, None)) is None:
                raise StreamdeidError(f"{self._path}: ends before frame {index}")
            if number >= index - _LEAD_FRAMES:
                self._jpegs[number] = _jpeg(frame)
                self._jpegs.move_to_end(number)
        self._frames, self._next = frames, index + 1
        while len(self._jpegs) > _REMEMBERED:
            self._jpegs.popitem(last=False)

    def _is_far(self, index: int) -> bool:
        gap_seconds = self._times_seconds[index] - self._times_seconds[self._next]
        return not self._start_seconds and gap_seconds > _FURTHEST_READ_SECONDS

    def _open_at(self, index: int) -> Iterator[Frame]:
        # A trimmed file's times count from its first frame, whose own time is not known. So it is read from there.
        self._next = 0 if self._start_seconds else index
        start_seconds = sum(self._times_seconds[index - 1 : index + 1]) / 2 if self._next else self._start_seconds
        self._open.close()
        return self._open.enter_context(open_source(self._path, start_seconds=start_seconds)).frames()


def _jpeg(frame: Frame) -> bytes:
    bgr = cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2BGR)
    if (scale := _LONGEST_SIDE_PX / max(bgr.shape)) < 1:
        bgr = cv2.resize(bgr, [max(1, round(side * scale)) for side in bgr.shape[1::-1]], interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
