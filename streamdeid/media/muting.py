"""Silence stretches of a track's samples, before they are encoded."""

import math
from collections.abc import Sequence

import numpy as np

from streamdeid.media.source import Source
from streamdeid.times import clock_and_seconds

# On each side. A track may run 30 ms off its timestamps, and a lossy codec smears a sound over its whole block.
_MARGIN_SECONDS = 0.05


class Muting:
    """Each stretch is a start and an end, in seconds from the input's first frame, however the output is trimmed."""

    def __init__(self, stretches: Sequence[tuple[float, float]], source: Source) -> None:
        self._stretches, self._source = stretches, source

    def __bool__(self) -> bool:
        return bool(self._stretches)

    def applied(self, samples: np.ndarray, first_sample: int, rate: int) -> np.ndarray:
        """Samples x channels. `first_sample` counts from the output's start."""
        zero_seconds = self._source.first_frame_seconds
        for start, end in self._stretches:
            first = math.floor((start - _MARGIN_SECONDS - zero_seconds) * rate) - first_sample
            last = math.ceil((end + _MARGIN_SECONDS - zero_seconds) * rate) - first_sample
            if first < len(samples) and last > 0:
                samples = samples.copy()
                samples[max(0, first) : last] = 0
        return samples

    def warn_of_unused(self, length_seconds: float) -> None:
        """Such a stretch was probably mistyped, and what it was meant for can still be heard."""
        zero_seconds = self._source.first_frame_seconds
        for start, end in self._stretches:
            if end <= zero_seconds or start >= zero_seconds + length_seconds:
                stretch = f"from {clock_and_seconds(start)} to {clock_and_seconds(end)}"
                self._source.warn(f"there is no sound to mute {stretch} of the input")
