"""Try a camera, and save one frame as the relay would send it."""

import threading
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from PIL import Image

from streamdeid.errors import StreamdeidError
from streamdeid.live.camera import Camera
from streamdeid.live.chunks import Chunk
from streamdeid.live.fleet import Setup, stop_cameras
from streamdeid.live.logins import Logins
from streamdeid.live.output import Output
from streamdeid.live.plan import CameraPlan
from streamdeid.media import whole_file
from streamdeid.media.conform import Orientation, conform, layout_of
from streamdeid.media.demuxing import fraction
from streamdeid.media.video_frame import VideoFrame
from streamdeid.vision.zones import zone_outlines

FRAMES = 5  # the last is saved, since the tracker knows least in the first
OUTLINE_RGB = (255, 220, 0)
_OUTLINES_ACROSS = 400  # this many lines would fill the picture's width
# At the camera's own size, in which zones are measured, and without waiting for a low frame rate.
_FOR_A_SNAPSHOT = {"width": None, "fps": None, "audio": False, "max_wait": 10.0}


class _FrameGrabber(Output):
    """It gets only encoded, safe video, as every output does."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name}: the snapshot", max_delay_seconds=60.0)
        self.rgb: np.ndarray | None = None
        self.is_ready = threading.Event()

    def _open(self, first: Chunk) -> None:
        self._decoder = cast(av.VideoCodecContext, av.CodecContext.create(first.encoding.codec, "r"))
        self._decoder.thread_count = 1

    def _write(self, chunk: Chunk) -> bool:
        for image in self._decoder.decode(av.Packet(chunk.data)):
            if self.frames_written + 1 >= FRAMES and self.rgb is None:
                layout = layout_of(image, Orientation(), fraction(self._decoder.sample_aspect_ratio) or Fraction(1))
                self.rgb = VideoFrame(conform(image, Orientation(), layout), layout, 0, 0.0, 0.0).rgb()
                self.is_ready.set()
        return False


class Snapshots:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._logins = setup, Logins()
        self.stopped_in_time = True

    def save(self, plan: CameraPlan, path: Path) -> tuple[int, int]:
        """Gives the picture's size. It gives up at the first problem, so a wrong password costs one try."""
        rgb = self._take(plan)
        size = rgb.shape[1], rgb.shape[0]
        rings = [np.array(ring, np.int32) for ring in zone_outlines(plan.settings.zones, size)]
        cv2.polylines(rgb, rings, True, OUTLINE_RGB, max(1, size[0] // _OUTLINES_ACROSS))
        with whole_file(path) as partial:
            Image.fromarray(rgb).save(partial, "PNG")
        return size

    def _take(self, plan: CameraPlan) -> np.ndarray:
        models, grabber = self._setup.models_for(plan), _FrameGrabber(plan.name)
        plan = replace(plan, settings=plan.settings.model_copy(update=_FOR_A_SNAPSHOT))
        camera = Camera(plan, models, self._logins.of(plan.input), {"snapshot": grabber})
        camera.start()
        try:
            while not grabber.is_ready.wait(0.02):
                for part, problem in camera.problems.items():
                    raise StreamdeidError(f"{problem} ({part})")
        finally:
            stop_cameras([camera])
            self.stopped_in_time &= not any(thread.is_alive() for thread in camera.threads)
        return cast(np.ndarray, grabber.rgb)
