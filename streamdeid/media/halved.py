"""A video frame at half its size, where its colour already is. A very large face is read and pasted through this."""

import cv2
import numpy as np

from streamdeid.media.frame import Frame
from streamdeid.media.video_frame import VideoFrame, plane_arrays


class HalvedFrame(Frame):
    """A view: what is pasted here is enlarged into the frame."""

    def __init__(self, frame: Frame) -> None:
        assert isinstance(frame, VideoFrame)
        super().__init__(frame.index, frame.time_seconds, frame.width // 2, frame.height // 2)
        self._planes, self._colour = plane_arrays(frame.image), frame.layout.colour

    @staticmethod
    def suits(frame: Frame) -> bool:
        """An odd last row or column would be left uncovered."""
        return isinstance(frame, VideoFrame) and frame.layout.is_usual and not (frame.width % 2 or frame.height % 2)

    def _read(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        y, u, v = self._regions(left, top, right, bottom)
        yuv = cv2.merge([cv2.resize(y, u.shape[::-1], interpolation=cv2.INTER_AREA), u, v])
        return cv2.transform(yuv, self._colour.yuv_to_rgb[:3])

    def _paste(self, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray) -> None:
        regions = self._regions(left, top, left + rgb.shape[1], top + rgb.shape[0])
        for samples, patch in zip(regions, cv2.split(cv2.transform(rgb, self._colour.rgb_to_yuv[:3])), strict=True):
            new, share = (cv2.resize(layer, samples.shape[::-1]) for layer in (patch, alpha))
            samples[...] = cv2.blendLinear(new, samples, share, 1 - share)

    def _regions(self, left: int, top: int, right: int, bottom: int) -> list[np.ndarray]:
        y, *chroma = self._planes
        return [y[2 * top : 2 * bottom, 2 * left : 2 * right], *(plane[top:bottom, left:right] for plane in chroma)]
