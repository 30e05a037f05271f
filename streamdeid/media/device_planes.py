"""A frame's YUV planes as tensors, so that a GPU reads and pastes without a copy each way for every face."""

from functools import lru_cache

import numpy as np
import torch

from streamdeid.media.colour import PQ_TO_SDR, SDR_TO_PQ
from streamdeid.media.layout import Layout, pixels_by_sample
from streamdeid.media.used_range import UsedRange


class _Tables:
    """What all frames of one layout need on the device."""

    def __init__(self, layout: Layout, device: torch.device) -> None:
        colour, samples = layout.colour, layout.samples_under(0, 0, *layout.shown_size)
        self.samples = [(_on_device(rows, device), _on_device(columns, device)) for rows, columns in samples]
        self.to_rgb, self.to_yuv = (
            _on_device(affine[:3, :, None, None].astype(np.float32), device)
            for affine in (colour.yuv_to_rgb, colour.rgb_to_yuv)
        )
        self.pq_to_sdr, self.sdr_to_pq = _on_device(PQ_TO_SDR, device), _on_device(SDR_TO_PQ, device)


@lru_cache(maxsize=8)
def _tables(layout: Layout, _used: UsedRange, device: torch.device) -> _Tables:
    """Layouts that differ only in their used range are equal, and yet their colours are not."""
    return _Tables(layout, device)


class DevicePlanes:
    """Does what `planes.read_plainly` and `planes.paste_plainly` do. RGB is 3 x h x w float32 in 0..1."""

    def __init__(self, planes: list[np.ndarray], layout: Layout, device: torch.device) -> None:
        self.device, self.is_changed = device, False
        self._layout, self._tables = layout, _tables(layout, layout.colour.used, device)
        # Few of torch's operations take uint16.
        kind = np.uint8 if layout.colour.bits == 8 else np.int32
        with torch.inference_mode(False):  # or a stage outside that mode could not paste into them
            self._samples = _on_device(np.concatenate(planes, axis=None, dtype=kind), device)
            parts = self._samples.split([plane.size for plane in planes])
            self._planes = [part.view(plane.shape) for part, plane in zip(parts, planes, strict=True)]

    def read(self, left: int, top: int, right: int, bottom: int) -> torch.Tensor:
        yuv = [
            plane[rows[top:bottom, None], columns[left:right]]
            for plane, (rows, columns) in zip(self._planes, self._tables.samples, strict=True)
        ]
        levels = _transformed(torch.stack(yuv).float(), self._tables.to_rgb).clamp(0, 255)
        return (self._tables.pq_to_sdr[levels.round().long()] if self._layout.colour.is_pq else levels) / 255

    def paste(self, left: int, top: int, rgb: torch.Tensor, alpha: torch.Tensor) -> None:
        layout, levels = self._layout, rgb * 255
        if layout.colour.is_pq:
            levels = self._tables.sdr_to_pq[levels.round().long()]
        yuv = _transformed(levels, self._tables.to_yuv).clamp(0, (1 << layout.colour.bits) - 1)
        right, bottom = left + alpha.shape[1], top + alpha.shape[0]
        samples = layout.samples_under(left, top, right, bottom)
        self.is_changed = True
        for channel, (rows, columns) in enumerate(samples[:1] if layout.is_grey else samples):
            all_rows, all_columns = self._tables.samples[channel]
            patch, cover = _pool(yuv[channel], alpha, rows, all_rows[top:bottom], axis=0)
            patch, cover = _pool(patch, cover, columns, all_columns[left:right], axis=1)
            region = self._planes[channel][rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            region.copy_((region * (1 - cover) + patch * cover).round())

    def download_into(self, planes: list[np.ndarray]) -> None:
        if self.is_changed:
            parts = np.split(self._samples.cpu().numpy(), np.cumsum([plane.size for plane in planes[:-1]]))
            for plane, part in zip(planes, parts, strict=True):
                plane[...] = part.reshape(plane.shape)


def _on_device(values: np.ndarray, device: torch.device) -> torch.Tensor:
    # From pageable memory, the copy is staged before the call returns, and the host waits for no kernel.
    return torch.from_numpy(values).to(device, non_blocking=True)


def _transformed(values: torch.Tensor, affine: torch.Tensor) -> torch.Tensor:
    # Not a matrix product, which autocast and TF32 would round too coarsely for deep samples.
    return (affine[:, :3] * values).sum(dim=1) + affine[:, 3]


def _pool(
    patch: torch.Tensor, alpha: torch.Tensor, sample_of: np.ndarray, on_device: torch.Tensor, axis: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """`on_device` holds `sample_of` too. The table of `pixels_by_sample` is made from it there, to spare a copy."""
    if (members := pixels_by_sample(sample_of)) is None:
        return patch, alpha
    most, count = members.shape
    bounds = torch.searchsorted(on_device, on_device[:1] + torch.arange(count + 1, device=alpha.device))
    steps = torch.arange(most, device=alpha.device)[:, None]
    index = (slice(None),) * axis + (torch.minimum(bounds[:-1] + steps, bounds[1:] - 1),)
    alphas = alpha[index]
    return (patch[index] * alphas).sum(axis) / alphas.sum(axis).clamp(min=1e-12), alphas.amax(axis)
