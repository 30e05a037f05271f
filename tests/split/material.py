"""Tiny videos that count as long."""

import numpy as np

from tests.media.awkward import write_video
from tests.release.material import quick

FRAMES = 60


def counting(count=FRAMES, size=(64, 48)):
    """Each frame shows its own number, in stripes."""
    bits = (np.arange(count)[:, None] >> np.arange(8)) & 1
    stripes = (100 + 50 * bits).astype(np.uint8).repeat(size[0] // 8, axis=1)
    return list(np.broadcast_to(stripes[:, None, :, None], (count, size[1], size[0], 3)))


def numbers_in(pictures):
    return [int((rgb.mean(axis=(0, 2)).reshape(8, -1).mean(axis=1) > 125) @ 2 ** np.arange(8)) for rgb in pictures]


def long_video(path, frames=None, options=None, **settings):
    options = {"g": "7", "sc_threshold": "0"} | (options or {})
    return write_video(path, counting() if frames is None else frames, options=options, audio_rate=8000, **settings)


def whole_and_split(source, suffix=".mp4", **settings):
    """Each one's entry in its report. `{}` in a setting stands for the run's name."""
    files = []
    for name, jobs in {"whole": None, "split": 3}.items():
        own = {key: value.format(name) if isinstance(value, str) else value for key, value in settings.items()}
        files += quick(source, source.with_name(name + suffix), jobs=jobs, **own)["files"]
    return files
