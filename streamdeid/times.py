"""Times within a video, and how they are written."""

from collections.abc import Sequence

_LONGEST_CLOCK_SECONDS = 1e6


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"


def clock_and_seconds(seconds: float) -> str:
    """For a time that the user gave, in either form."""
    return f"{clock(seconds)} ({seconds:g} s)" if 60 <= seconds < _LONGEST_CLOCK_SECONDS else f"{seconds:g} s"


def span(start_seconds: float, end_seconds: float) -> str:
    return clock(start_seconds) + (f" to {clock(end_seconds)}" if end_seconds > start_seconds else "")


def span_in_both(start_seconds: float, end_seconds: float, trimmed_seconds: float | None) -> str:
    """From the output's times. Its first frame lies `trimmed_seconds` into the original."""
    own = span(start_seconds, end_seconds)
    if not trimmed_seconds:
        return own
    return (
        f"{own} in the output ({span(start_seconds + trimmed_seconds, end_seconds + trimmed_seconds)} in the original)"
    )


def end_of(frame: int, times_seconds: Sequence[float]) -> float:
    """The last frame is taken to last as long as the one before it."""
    if frame + 1 < len(times_seconds):
        return times_seconds[frame + 1]
    return 2 * times_seconds[frame] - times_seconds[max(0, frame - 1)]
