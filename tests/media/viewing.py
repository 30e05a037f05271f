"""Test content, and a viewer that shares no code with the package."""

from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np

from streamdeid.media import open_sink, open_source

WIDTH, HEIGHT = 96, 64
PATCH_BOX = (21, 11, 52, 40)  # Odd edges, which split chroma samples.
PATCH_COLOUR = (200, 60, 40)


def scene(count=6, width=WIDTH, height=HEIGHT):
    """Smooth, colourful frames that differ from each other, and from any turn or mirror image of themselves."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return [
        np.dstack([30 + 190 * x, 30 + 190 * y, 125 + 90 * np.sin(4 * x + 2 * y + index)]).astype(np.uint8)
        for index in range(count)
    ]


def grey(rgb):
    return np.rint(rgb @ [0.299, 0.587, 0.114]).astype(np.uint8)[..., None].repeat(3, axis=2)


def difference(first, second):
    """Mean absolute difference, in levels."""
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - second).mean()


def paste_patch(frame):
    left, top, right, bottom = PATCH_BOX
    shape = (bottom - top, right - left)
    frame.paste(left, top, np.full((*shape, 3), PATCH_COLOUR, np.uint8), np.ones(shape, np.float32))


def with_patch(rgb):
    left, top, right, bottom = PATCH_BOX
    patched = rgb.copy()
    patched[top:bottom, left:right] = PATCH_COLOUR
    return patched


def inside_patch(picture):
    left, top, right, bottom = PATCH_BOX
    return picture[top + 4 : bottom - 4, left + 4 : right - 4]


def convert(path, output, *, change=None, start_seconds=0.0, end_seconds=None, **sink_settings):
    """Pass a file through the media layer. `seen` is each frame as the stages get it."""
    seen, times = [], []
    with (
        open_source(path, start_seconds=start_seconds, end_seconds=end_seconds) as source,
        open_sink(output, source, **sink_settings) as sink,
    ):
        for index, frame in enumerate(source.frames()):
            assert frame.index == index
            seen.append(frame.rgb())
            times.append(frame.time_seconds)
            if change:
                change(frame)
            sink.write(frame)
    return SimpleNamespace(source=source, sink=sink, seen=seen, times=times, output=output)


def watch(path: Path):
    """A video as a player shows it."""
    with av.open(f"file:{path}") as container:
        stream = container.streams.video[0]
        images = list(container.decode(stream))
        aspect = float(stream.sample_aspect_ratio or 1)
        width, height = round(images[0].width * max(1, aspect)), round(images[0].height / min(1, aspect))
        exact = av.video.reformatter.Interpolation
        flags = exact.BILINEAR | exact.ACCURATE_RND | exact.FULL_CHR_H_INT
        pictures = [
            np.rot90(
                image.reformat(width, height, "rgb24", interpolation=flags, threads=1).to_ndarray(),
                image.rotation // 90,
            )
            for image in images
        ]
        return SimpleNamespace(
            pictures=pictures,
            times=[_shown_at(image, container) for image in images],
            first=images[0],
            images=images,
            codec=stream.codec_context.codec.canonical_name,
            stored_size=(images[0].width, images[0].height),
            duration_seconds=(container.duration or 0) / av.time_base,
            stream_kinds=[stream.type for stream in container.streams],
        )


def _shown_at(image, container):
    """AVI has only decoding times. FFmpeg's guess at H.264's presentation times there is a frame late."""
    return (
        float(image.dts * image.time_base) if container.format.name == "avi" and image.dts is not None else image.time
    )


def listen(path: Path):
    """Each audio track's codec and channels, when its beeps start, and when it ends, from the first video frame."""
    with av.open(f"file:{path}") as container:
        zero_seconds = _shown_at(next(container.decode(video=0)), container)
        count = len(container.streams.audio)
    return [_listen_to_track(path, number, zero_seconds) for number in range(count)]


def _listen_to_track(path, number, zero_seconds):
    with av.open(f"file:{path}") as container:
        stream = container.streams.audio[number]
        loud_seconds = []
        resampler = av.AudioResampler("fltp", threads=1)
        for sound in container.decode(stream):
            start_seconds = sound.time - zero_seconds
            wave = np.hstack([part.to_ndarray()[0] for part in resampler.resample(sound)])
            loud_seconds += list(start_seconds + np.flatnonzero(np.abs(wave) > 0.2) / sound.sample_rate)
        return SimpleNamespace(
            codec=stream.codec_context.codec.canonical_name,
            channels=stream.codec_context.channels,
            language=stream.language,
            beeps=list(np.array(loud_seconds)[np.diff(loud_seconds, prepend=-1) > 0.04]),
            end_seconds=start_seconds + sound.samples / sound.sample_rate,
        )
