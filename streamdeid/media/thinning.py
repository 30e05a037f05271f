"""Choose the frames that a lower frame rate keeps."""

import math
from fractions import Fraction

_TIME_DECIMALS = 6  # as in a track file, so that its times give the same choice
_ROUNDING_SLOTS = 1e-3
_JITTER_SLOTS = 0.1  # or a video at just under the rate would lose frames to a clock that counts milliseconds


class Thinning:
    """For each tick of the new rate, the nearest frame. No frame is used twice. Without `fps`, all are kept."""

    def __init__(self, fps: float | None) -> None:
        self._fps = fps
        self._last_slot: int | None = None
        self._last_seconds: float | None = None

    def rate(self, source_rate: Fraction) -> Fraction:
        return min(source_rate, Fraction(self._fps).limit_denominator(1001)) if self._fps else source_rate

    def place(self, time_seconds: float) -> float | None:
        """The next frame's time at the new rate, or None if it is left out."""
        if not self._fps:
            return time_seconds
        seconds = round(time_seconds, _TIME_DECIMALS)
        step_seconds = 0.0 if self._last_seconds is None else seconds - self._last_seconds
        self._last_seconds = seconds
        step = min(step_seconds * self._fps, 1)
        place = seconds * self._fps + step / 2 + _ROUNDING_SLOTS
        slot = math.floor(place)
        if self._last_slot is not None and slot <= self._last_slot:
            if min(step, place - self._last_slot) < 1 - _JITTER_SLOTS:
                return None
            slot = self._last_slot + 1
        self._last_slot = slot
        return slot / self._fps


def kept_indices(times_seconds: list[float], fps: float | None) -> list[int]:
    thinning = Thinning(fps)
    return [index for index, seconds in enumerate(times_seconds) if thinning.place(seconds) is not None]
