"""What every input offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from streamdeid.errors import StreamdeidError
from streamdeid.media.frame import Frame

MAX_PIXELS = 2**27  # 134 megapixels: four 8K frames, or a 108-megapixel photo with room to spare.


class Source(ABC):
    """An open input. `dropped`, `warnings` and `damaged` are final once `frames()` has ended."""

    is_picture: bool

    def __init__(self) -> None:
        self.expected_frames: int | None = None  # An estimate, for a progress bar.
        self.first_frame_seconds = 0.0  # Where in the file the first wanted frame is.
        self.frame_pixels = MAX_PIXELS  # No frame has more.
        self.dropped: list[str] = []  # Kinds of things that are not carried over; never their values.
        self.warnings: list[str] = []
        self.damaged = False
        self.recorded_at: datetime | None = None
        self.cropped_px = (0.0, 0.0, 0.0, 0.0)  # What a crop took off the upright picture: left, top, right, bottom.

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Every frame, once, in the order shown."""

    def note_dropped(self, *kinds: str) -> None:
        self.dropped += [kind for kind in dict.fromkeys(kinds) if kind not in self.dropped]

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise StreamdeidError(f"{path}: {width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
