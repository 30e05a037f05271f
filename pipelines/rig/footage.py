"""Looping footage of real faces in which every frame shows its own number, so that any output can be checked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from pipelines.rig import faces
from pipelines.rig.exposure import is_untouched
from streamdeid import Settings
from streamdeid.live.encoder import live_encoder

_BITS = 8


def _cells(picture: np.ndarray) -> list[np.ndarray]:
    return np.array_split(picture[-picture.shape[0] // 12 :], _BITS, axis=1)


def number_of(picture: np.ndarray) -> int:
    return sum(int(np.median(cell) > 128) << bit for bit, cell in enumerate(_cells(picture)))


def has_clear_number(picture: np.ndarray) -> bool:
    """A frame whose number is misread would be compared with the wrong original."""
    return all(min(abs(np.median(cell) - level) for level in (20, 235)) < 30 for cell in _cells(picture))


def numbered(picture: np.ndarray, number: int) -> np.ndarray:
    for bit, cell in enumerate(_cells(picture)):
        cell[:] = 235 if number >> bit & 1 else 20
    return picture


def write_clip(path: Path, pictures: Iterable[np.ndarray], rate: int, codec: str = "libx264", **tuning: str) -> Path:
    """As a camera encodes: no B-frames, and a key frame each second."""
    options = {"preset": "superfast", "tune": "zerolatency", "crf": "23", "g": str(rate)}
    options |= {"x265-params": "log-level=none:open-gop=0"} if codec == "libx265" else {}
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, options | tuning)
        assert isinstance(stream, av.VideoStream)
        for index, picture in enumerate(pictures):
            if not index:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    return path


def pictures_in(path: Path) -> Iterator[np.ndarray]:
    with av.open(path) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24", threads=1)


def leaked(clip: Path, copy: Path, rate: int) -> Iterator[np.ndarray]:
    """What a relay that changed nothing would send. A check for exposure must fail on every one of these."""
    codec, options = live_encoder(Settings())
    return pictures_in(write_clip(copy, pictures_in(clip), rate, codec.name, **options))


@dataclass
class Footage:
    pictures: list[np.ndarray]
    boxes: list[np.ndarray]

    @classmethod
    def of_one_face(cls, count: int, size: tuple[int, int] = (160, 128)) -> "Footage":
        footage = cls([], [])
        for number, turn in enumerate(np.linspace(0, 2 * np.pi, count, endpoint=False)):
            centre = size[0] * (0.5 + 0.12 * np.sin(turn)), size[1] * 0.45
            picture, box = faces.scene(centre, size[1] / 2, 6 * np.cos(turn), size)
            footage.pictures.append(numbered(picture, number))
            footage.boxes.append(box)
        return footage

    def is_exposed(self, picture: np.ndarray) -> bool:
        """Whether the real face's detail is in this output frame. It owes nothing to the product's detector."""
        number = number_of(picture)
        return is_untouched(self.pictures[number], picture, self.boxes[number])
