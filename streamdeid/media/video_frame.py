"""A video frame that stays in planar YUV, at its own depth, from the decoder to the encoder."""

from typing import TYPE_CHECKING, Any

import av
import numpy as np

from streamdeid.media import planes
from streamdeid.media.frame import Frame, as_bytes, as_tensor
from streamdeid.media.layout import Layout

if TYPE_CHECKING:
    import torch

    from streamdeid.media.device_planes import DevicePlanes


def plane_arrays(image: av.VideoFrame) -> list[np.ndarray]:
    """Views of a planar image's samples, without the rows' padding."""
    dtype = np.uint8 if image.format.components[0].bits == 8 else np.dtype("<u2")
    buffers: tuple[Any, ...] = image.planes  # They are buffers, though their stubs do not say so.
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in buffers]


class VideoFrame(Frame):
    """`image` is this frame's own: upright, in `layout`, and shared with no decoder.

    The first tensor on a GPU copies the samples there. Once they are changed there, all reading and pasting follows
    them, until `image` is asked for.
    """

    def __init__(
        self, image: av.VideoFrame, layout: Layout, index: int, time_seconds: float, duration_seconds: float
    ) -> None:
        super().__init__(index, time_seconds, *layout.shown_size)
        self._image, self._planes = image, plane_arrays(image)
        self._uploaded: DevicePlanes | None = None
        self.layout = layout
        self.duration_seconds = duration_seconds

    @property
    def image(self) -> av.VideoFrame:
        if self._uploaded:
            self._uploaded.download_into(self._planes)
            self._uploaded = None
        return self._image

    def upload(self, device: "torch.device") -> "DevicePlanes":
        """Hold the samples as tensors, unless they already are."""
        from streamdeid.media.device_planes import DevicePlanes  # it imports torch

        self._uploaded = self._uploaded or DevicePlanes(self._planes, self.layout, device)
        return self._uploaded

    def rgb(self) -> np.ndarray:
        if self.layout.colour.used.gain > 1:  # swscale knows nothing of it
            return super().rgb()
        # Left to itself swscale starts a thread per core for each caller, and the other stages need those cores.
        image = self.image if self._changed_on_device else self._image
        rgb = image.reformat(self.width, self.height, "rgb24", threads=1).to_ndarray()
        return self.layout.colour.tone_map(np.ascontiguousarray(rgb))

    def rgb_on(self, device: "torch.device") -> "torch.Tensor":
        return (self.upload(device).read(0, 0, self.width, self.height) * 255).round().byte().permute(1, 2, 0)

    def read_tensor(self, left: int, top: int, right: int, bottom: int, device: "torch.device") -> "torch.Tensor":
        if device.type == "cpu" and not self._uploaded:
            return super().read_tensor(left, top, right, bottom, device)
        self._check_inside(left, top, right, bottom)
        return self.upload(device).read(left, top, right, bottom).to(device)

    @property
    def _changed_on_device(self) -> "DevicePlanes | None":
        return self._uploaded if self._uploaded and self._uploaded.is_changed else None

    def _paste_tensor(self, left: int, top: int, rgb: "torch.Tensor", alpha: "torch.Tensor") -> None:
        if rgb.device.type == "cpu" and not self._uploaded:
            super()._paste_tensor(left, top, rgb, alpha)
        else:
            uploaded = self.upload(rgb.device)
            if rgb.device != uploaded.device:
                rgb, alpha = rgb.to(uploaded.device), alpha.to(uploaded.device)
            uploaded.paste(left, top, rgb, alpha)

    def _read(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        if changed := self._changed_on_device:
            return as_bytes(changed.read(left, top, right, bottom))
        return planes.read(self._planes, self.layout, left, top, right, bottom)

    def _paste(self, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray) -> None:
        if changed := self._changed_on_device:
            patch = as_tensor(rgb, changed.device)
            changed.paste(left, top, patch, patch.new_tensor(alpha))
        else:
            self._uploaded = None  # the device's copy would still show what this covers
            planes.paste(self._planes, self.layout, left, top, rgb, alpha)
