"""Build the benchmark's clips from the shared ones: real motion, played forth and back, under fresh sensor noise."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from pipelines.training.data import SHARED
from streamdeid.media import whole_file

FRAME_RATE = 24
NOISE_LEVELS = 2.0  # standard deviation. Without it an enlarged clip would be easier than any camera's
ENCODER_OPTIONS = {"preset": "veryfast", "crf": "20"}
FULL_HD, TILE = (1920, 1080), (480, 360)
_SIGNERS = ("signing-again.mkv", "signing-book.mkv", "signing-eat.mkv")
_PAN_ROLL_ZOOM_SECONDS = 4.0, 3.0, 7.0  # from one swing to the next
_PAN_PX, _ROLL_DEGREES, _ZOOM_SHARE = 120, 2.0, 0.05


@cache
def _decoded(name: str) -> tuple[list[np.ndarray], float]:
    with av.open(SHARED / "data" / "clips" / name) as container:
        rate = float(container.streams.video[0].average_rate or FRAME_RATE)
        return [image.to_ndarray(format="rgb24") for image in container.decode(video=0)], rate


def _shown(name: str, seconds: float, size: tuple[int, int]) -> np.ndarray:
    frames, rate = _decoded(name)
    last = len(frames) - 1
    return cv2.resize(
        frames[abs((round(seconds * rate) + last) % (2 * last) - last)], size, interpolation=cv2.INTER_CUBIC
    )


def _eight_people(seconds: float) -> np.ndarray:
    """They sign with both arms, each out of step with the others."""
    picture, (width, height) = _shown("no-faces.mp4", seconds, FULL_HD), TILE
    for number, name in zip(range(8), itertools.cycle(_SIGNERS)):
        top, left = 120 + number // 4 * (height + 120), number % 4 * width
        picture[top : top + height, left : left + width] = _shown(name, seconds + 0.7 * number, TILE)
    return picture


def _from_a_moving_camera(seconds: float) -> np.ndarray:
    """The eight people, as the camera pans, rolls and zooms, so that no part of the picture stays as it was."""
    pan, roll, zoom = (np.sin(2 * np.pi * seconds / period) for period in _PAN_ROLL_ZOOM_SECONDS)
    move = cv2.getRotationMatrix2D((FULL_HD[0] / 2, FULL_HD[1] / 2), _ROLL_DEGREES * roll, 1 + _ZOOM_SHARE * zoom)
    move[0, 2] += _PAN_PX * pan
    return cv2.warpAffine(_eight_people(seconds), move, FULL_HD, borderMode=cv2.BORDER_REFLECT)


CLIPS: dict[str, Callable[[float], np.ndarray]] = {
    "360p-one-face": lambda seconds: _shown("close-up.mp4", seconds, (640, 360)),
    "1080p-one-large-face": lambda seconds: _shown("close-up.mp4", seconds, FULL_HD),
    "1080p-eight-small-faces": _eight_people,
    "1080p-no-faces": lambda seconds: _shown("no-faces.mp4", seconds, FULL_HD),
    "1080p-moving-camera": _from_a_moving_camera,
}


def _noisy_frames(case: str, count: int) -> Iterator[av.VideoFrame]:
    random = np.random.default_rng(0)
    noise = random.normal(0, NOISE_LEVELS, (FULL_HD[1] + 256, FULL_HD[0] + 256)).round().astype(np.int8)
    for index in range(count):
        rgb = CLIPS[case](index / FRAME_RATE)
        (height, width), (top, left) = rgb.shape[:2], random.integers(256, size=2)
        yuv = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        yuv[:height] = cv2.add(yuv[:height], noise[top : top + height, left : left + width], dtype=cv2.CV_8U)
        yield av.VideoFrame.from_ndarray(np.asarray(yuv, np.uint8), "yuv420p")


def clip(case: str, frames: int, folder: Path) -> Path:
    """Built once, and then kept in the folder."""
    if not (path := folder / f"{case}-{frames}.mp4").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as partial, av.open(partial, "w", "mp4") as output:
            stream = output.add_stream("libx264", FRAME_RATE, ENCODER_OPTIONS)
            stream.height, stream.width = CLIPS[case](0).shape[:2]
            stream.thread_type = "AUTO"  # PyAV's default would cut each frame into slices, which cameras do not
            for image in itertools.chain(_noisy_frames(case, frames), [None]):
                output.mux(stream.encode(image))
    return path
