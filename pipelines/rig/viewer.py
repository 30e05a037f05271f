"""Watch an RTSP stream through every break, and note when each packet came. Decoding waits until it is asked for."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self, cast

import av
import numpy as np

_AT_ONCE = {"rtsp_transport": "tcp", "fpsprobesize": "0", "analyzeduration": "1"}


@dataclass
class Sitting:
    codec: str
    extradata: bytes | None
    kinds: list[str]
    packets: list[tuple[float, bytes]] = field(default_factory=list)  # from the first key frame


class Viewer:
    def __init__(self, url: str) -> None:
        self.sittings: list[Sitting] = []
        self.key_frames_at: list[float] = []
        self._url, self._stopping = url, threading.Event()
        self._thread = threading.Thread(target=self._watch, name="viewer")
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def frames_since(self, moment: float = 0.0) -> int:
        return sum(at > moment for sitting in self.sittings for at, _ in sitting.packets)

    def pictures(self) -> Iterator[tuple[float, np.ndarray]]:
        """Each with its time of arrival, on the monotonic clock."""
        for sitting in list(self.sittings):
            decoder = cast(av.VideoCodecContext, av.CodecContext.create(sitting.codec, "r"))
            decoder.extradata, decoder.thread_count = sitting.extradata, 1
            for at, data in list(sitting.packets):
                for frame in decoder.decode(av.Packet(data)):
                    yield at, frame.to_ndarray(format="rgb24", threads=1)

    def _watch(self) -> None:
        while not self._stopping.is_set():
            with suppress(av.FFmpegError), av.open(self._url, container_options=_AT_ONCE, timeout=(3, 2)) as stream:
                context = stream.streams.video[0].codec_context
                sitting = Sitting(context.name, context.extradata, [each.type for each in stream.streams])
                self.sittings.append(sitting)
                for packet in stream.demux(video=0):
                    if self._stopping.is_set() or not packet.size:
                        break
                    if packet.is_keyframe:
                        self.key_frames_at.append(time.monotonic())
                    if packet.is_keyframe or sitting.packets:
                        sitting.packets.append((time.monotonic(), bytes(packet)))
            self._stopping.wait(0.2)
