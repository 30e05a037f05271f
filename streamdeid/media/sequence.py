"""Read numbered pictures as the frames of one video, and write each frame as a picture of the same name."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from streamdeid.errors import StreamdeidError
from streamdeid.media.frame import ArrayFrame, Frame
from streamdeid.media.picture_source import PictureSource
from streamdeid.media.sink import Sink
from streamdeid.media.source import Source

_FRAME_RATE = 25  # Pictures have no times. This is what FFmpeg takes for them too.


class _NumberedFrame(ArrayFrame):
    def __init__(self, name: str, picture: PictureSource, index: int) -> None:
        super().__init__(picture.frame.samples, index, index / _FRAME_RATE)
        self.name, self.picture = name, picture


class SequenceSource(Source):
    is_picture = False

    def __init__(self, paths: list[Path], read: Callable[[Path], PictureSource]) -> None:
        super().__init__()
        self._paths, self._read = paths, read
        self.expected_frames = len(paths)
        self._first = read(paths[0])
        self.frame_pixels = self._first.size[0] * self._first.size[1]

    def frames(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            picture = self._read(path) if index else self._first
            if picture.size != self._first.size:
                raise StreamdeidError(f"{path}: is not the size of {self._paths[0].name}, or is turned another way")
            self.note_dropped(*picture.dropped)
            for warning in picture.warnings:
                self.warn(warning)
            yield _NumberedFrame(path.name, picture, index)


class SequenceSink:
    audio_tracks = 0

    def __init__(
        self, folder: Path, source: SequenceSource, open_picture: Callable[[Path, Source], AbstractContextManager[Sink]]
    ) -> None:
        self.codec = ""
        self._folder, self._source, self._open_picture = folder, source, open_picture

    def write(self, frame: Frame) -> None:
        if not isinstance(frame, _NumberedFrame):
            raise ValueError("a sequence takes only the frames of its source")
        with self._open_picture(self._folder / frame.name, frame.picture) as sink:
            sink.write(frame)
        self.codec = sink.codec
        self._source.note_dropped(*frame.picture.dropped)
