"""A frame's YUV planes as tensors, so that a GPU reads and pastes without a copy each way for every face."""

import numpy as np
import torch

from streamdeid.media.colour import PQ_TO_SDR, SDR_TO_PQ
from streamdeid.media.layout import Layout, pixels_by_sample


class DevicePlanes:
    """Does what `planes.read_plainly` and `planes.paste_plainly` do. RGB is 3 x h x w float32 in 0..1."""

    def __init__(self, planes: list[np.ndarray], layout: Layout, device: torch.device) -> None:
        self.device, self._layout, self._is_changed = device, layout, False
        # Few of torch's operations take uint16.
        kind = np.uint8 if layout.colour.bits == 8 else np.int32
        with torch.inference_mode(False):  # or a stage outside that mode could not paste into them
            self._planes = [self._on_device(plane.astype(kind)) for plane in planes]

    def read(self, left: int, top: int, right: int, bottom: int) -> torch.Tensor:
        colour, samples = self._layout.colour, self._layout.samples_under(left, top, right, bottom)
        yuv = [
            plane[self._on_device(rows)[:, None], self._on_device(columns)]
            for plane, (rows, columns) in zip(self._planes, samples, strict=True)
        ]
        levels = self._transformed(torch.stack(yuv).float(), colour.yuv_to_rgb).clamp(0, 255)
        return (self._on_device(PQ_TO_SDR)[levels.round().long()] if colour.is_pq else levels) / 255

    def paste(self, left: int, top: int, rgb: torch.Tensor, alpha: torch.Tensor) -> None:
        layout, levels = self._layout, rgb * 255
        if layout.colour.is_pq:
            levels = self._on_device(SDR_TO_PQ)[levels.round().long()]
        yuv = self._transformed(levels, layout.colour.rgb_to_yuv).clamp(0, (1 << layout.colour.bits) - 1)
        samples = layout.samples_under(left, top, left + alpha.shape[1], top + alpha.shape[0])
        self._is_changed = True
        for channel, (rows, columns) in enumerate(samples[:1] if layout.is_grey else samples):
            patch, cover = self._pool(yuv[channel], alpha, rows, axis=0)
            patch, cover = self._pool(patch, cover, columns, axis=1)
            region = self._planes[channel][rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            region.copy_((region * (1 - cover) + patch * cover).round())

    def download_into(self, planes: list[np.ndarray]) -> None:
        if self._is_changed:
            for target, plane in zip(planes, self._planes, strict=True):
                target[...] = plane.cpu().numpy()

    def _on_device(self, values: np.ndarray) -> torch.Tensor:
        # From pageable memory, the copy is staged before the call returns, and the host waits for no kernel.
        return torch.from_numpy(values).to(self.device, non_blocking=True)

    def _transformed(self, values: torch.Tensor, affine: np.ndarray) -> torch.Tensor:
        # Not a matrix product, which autocast and TF32 would round too coarsely for deep samples.
        matrix = self._on_device(affine[:3, :, None, None].astype(np.float32))
        return (matrix[:, :3] * values).sum(dim=1) + matrix[:, 3]

    def _pool(
        self, patch: torch.Tensor, alpha: torch.Tensor, sample_of: np.ndarray, axis: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if (members := pixels_by_sample(sample_of)) is None:
            return patch, alpha
        index = (slice(None),) * axis + (self._on_device(members),)
        alphas = alpha[index]
        return (patch[index] * alphas).sum(axis) / alphas.sum(axis).clamp(min=1e-12), alphas.amax(axis)
