"""Choose and open the source or the sink for a file."""

import math
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel

from streamdeid.errors import StreamdeidError
from streamdeid.media.containers import VIDEO_SUFFIXES
from streamdeid.media.demuxing import MJPEG_SUFFIXES, open_container
from streamdeid.media.encoders import DEFAULT_QUALITY, WORST_QUALITY, find_encoder
from streamdeid.media.muting import Muting
from streamdeid.media.numbering import frames_named_by
from streamdeid.media.picture_formats import HEAD_BYTES, PICTURE_SUFFIXES, is_camera_raw, picture_format, raw_refusal
from streamdeid.media.picture_sink import PictureSink
from streamdeid.media.picture_source import PictureSource
from streamdeid.media.sequence import SequenceSink, SequenceSource
from streamdeid.media.sink import Sink
from streamdeid.media.source import Source
from streamdeid.media.tags import NO_TAGS, Tags
from streamdeid.media.video_sink import VideoSink
from streamdeid.media.video_source import VideoSource
from streamdeid.media.writing import scratch_file, staged_file


@contextmanager
def open_source(
    path: Path, *, start_seconds: float = 0.0, end_seconds: float | None = None, cuda_index: int | None = None
) -> Iterator[Source]:
    """Open a video or a picture, told apart by content, or the pictures that a name like img[01-25].jpg stands for.

    A video gives the frames from `start_seconds` up to, but not at, `end_seconds`, counted from its first frame.
    Pictures ignore both. With `cuda_index`, that card decodes what it can.
    """
    end_seconds = math.inf if end_seconds is None else end_seconds
    if not 0 <= start_seconds < end_seconds:
        raise StreamdeidError(f"{path}: the start must be zero or more, and before the end")
    if frames := frames_named_by(path):
        yield SequenceSource(frames, _read_picture)
        return
    head = read_head(path)
    if is_camera_raw(path, head):
        raise raw_refusal(path)
    # Raw Motion JPEG starts like any JPEG. Only its name tells that more frames follow.
    if (format_name := picture_format(head)) and path.suffix.lower() not in MJPEG_SUFFIXES:
        yield PictureSource(path, format_name)
        return
    with ExitStack() as files:
        source = None
        if cuda_index is not None:
            # Opening decodes a frame, so it fails here if NVDEC does. Software then reads the file, or names its fault.
            with suppress(StreamdeidError, RuntimeError, ValueError):
                nvdec = HWAccel("cuda", str(cuda_index), allow_software_fallback=True)
                source = files.enter_context(_open_video(path, start_seconds, end_seconds, nvdec))
        yield source or files.enter_context(_open_video(path, start_seconds, end_seconds, None))


def _read_picture(path: Path) -> PictureSource:
    with open_source(path) as source:
        if not isinstance(source, PictureSource):
            raise StreamdeidError(f"{path}: is a video, and cannot be a frame of a sequence")
        return source


@contextmanager
def _open_video(path: Path, start_seconds: float, end_seconds: float, hwaccel: HWAccel | None) -> Iterator[Source]:
    with open_container(path, hwaccel) as container:
        try:
            source = VideoSource(path, container, start_seconds, end_seconds)
        except av.FFmpegError as error:
            raise StreamdeidError(f"{path}: cannot read: {error.strerror}") from error
        with closing(source):
            yield source


def read_head(path: Path) -> bytes:
    try:
        # A pipe would block, and cannot be read a second time for its audio.
        if not stat.S_ISREG(path.stat().st_mode):
            raise StreamdeidError(f"{path}: is {'a folder' if path.is_dir() else 'not a plain file'}")
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise StreamdeidError(f"{path}: cannot read: {error.strerror}") from error
    if not head:
        raise StreamdeidError(f"{path}: the file is empty")
    return head


@contextmanager
def open_sink(
    path: Path,
    source: Source,
    *,
    codec: str | None = None,
    quality: int | None = None,
    audio: bool = True,
    mute: Sequence[tuple[float, float]] = (),
    tags: Tags = NO_TAGS,
    fps: float | None = None,
    width: int | None = None,
    cuda_index: int | None = None,
    only_encodes: bool = False,
) -> Iterator[Sink]:
    """Open the output for a source. It appears at `path` only when the block ends without an exception.

    `quality` is on x264's CRF scale. A picture ignores `codec`, so that one setting serves a mixed folder.
    Frames come at their full size, and are shrunk to `width` here. For `fps`, the caller leaves frames out.
    With `cuda_index`, that card encodes what it can, unless `codec` is the name of one of FFmpeg's encoders.
    A sequence's frames are written beside `path`, one by one, under their own names.
    A video's sink that `only_encodes` is for `encoded`, and leaves nothing at `path`.
    """
    if isinstance(source, SequenceSource):
        yield SequenceSink(path.parent, source, partial(open_sink, quality=quality, tags=tags, width=width))
        return
    kind, suffixes = ("picture", PICTURE_SUFFIXES) if source.is_picture else ("video", VIDEO_SUFFIXES)
    if path.suffix.lower() not in suffixes:
        asked = f"as {path.suffix}" if path.suffix else "without an extension"
        advice = f"{'' if path.suffix else 'end a new folder with /, or '}use one of {' '.join(sorted(suffixes))}"
        raise StreamdeidError(f"{path}: cannot write a {kind} {asked}; {advice}")
    quality = DEFAULT_QUALITY if quality is None else quality
    if not 0 <= quality <= WORST_QUALITY:
        raise StreamdeidError(f"{path}: quality must be from 0 (best) to {WORST_QUALITY}, not {quality}")
    if codec is not None:
        find_encoder(path, codec)

    with (scratch_file if only_encodes else staged_file)(path) as unfinished:
        sink: PictureSink | VideoSink
        if isinstance(source, PictureSource):
            sink = PictureSink(path, unfinished, source, quality, tags, width)
        elif isinstance(source, VideoSource):
            muting = Muting(mute, source)
            sink = VideoSink(path, unfinished, source, codec, quality, audio, muting, tags, fps, width, cuda_index)
        else:
            raise TypeError(f"no sink for a {type(source).__name__}")
        with closing(sink):
            yield sink
            if not only_encodes:
                sink.finish()
