"""Read and paste RGB on a frame's YUV planes: plainly for any layout, and quickly for the usual one."""

import cv2
import numpy as np

from streamdeid.media.frame import blend_into
from streamdeid.media.layout import Layout, pixels_by_sample


def read(planes: list[np.ndarray], layout: Layout, left: int, top: int, right: int, bottom: int) -> np.ndarray:
    if not layout.is_usual:
        return read_plainly(planes, layout, left, top, right, bottom)
    chroma = np.s_[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2]
    inside = np.s_[top % 2 : top % 2 + bottom - top, left % 2 : left % 2 + right - left]
    u, v = (_doubled(plane[chroma]) for plane in planes[1:])
    yuv = cv2.merge([planes[0][top:bottom, left:right], u[inside], v[inside]])
    return cv2.transform(yuv, layout.colour.yuv_to_rgb[:3])


def paste(planes: list[np.ndarray], layout: Layout, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray) -> None:
    if not layout.is_usual:
        paste_plainly(planes, layout, left, top, rgb, alpha)
        return
    bottom, right = top + alpha.shape[0], left + alpha.shape[1]
    yuv, margins = cv2.transform(rgb, layout.colour.rgb_to_yuv[:3]), (top % 2, bottom % 2, left % 2, right % 2)
    if any(margins):  # out to whole chroma samples, with no alpha
        yuv, alpha = (cv2.copyMakeBorder(values, *margins, cv2.BORDER_CONSTANT, value=0) for values in (yuv, alpha))
    y, *chroma = cv2.split(yuv)
    # With an odd side, the last margin lies outside the frame.
    luma = planes[0][top - top % 2 : bottom + bottom % 2, left - left % 2 : right + right % 2]
    inside = np.s_[: luma.shape[0], : luma.shape[1]]
    luma[...] = cv2.blendLinear(y[inside], luma, alpha[inside], 1 - alpha[inside])
    by_row = np.maximum(alpha[::2], alpha[1::2])
    cover, weight = np.maximum(by_row[:, ::2], by_row[:, 1::2]), _halved(alpha) + 1e-12
    uncovered = 1 - cover
    for plane, patch in zip(planes[1:], chroma, strict=True):
        samples = plane[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2]
        mean = cv2.divide(_halved(patch * alpha), weight, dtype=cv2.CV_8U)
        samples[...] = cv2.blendLinear(mean, samples, cover, uncovered)


def _doubled(samples: np.ndarray) -> np.ndarray:
    """Times 257, a byte fills both halves of a word. That is five times as fast as resizing."""
    return (samples * np.uint16(257)).view(np.uint8).repeat(2, axis=0)


def _halved(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def read_plainly(planes: list[np.ndarray], layout: Layout, left: int, top: int, right: int, bottom: int) -> np.ndarray:
    yuv = [
        plane[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1][rows - rows[0]].take(columns - columns[0], 1)
        for plane, (rows, columns) in zip(planes, layout.samples_under(left, top, right, bottom), strict=True)
    ]
    return layout.colour.to_rgb(np.stack(yuv, axis=-1))


def paste_plainly(
    planes: list[np.ndarray], layout: Layout, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray
) -> None:
    yuv = layout.colour.to_yuv(rgb)
    samples = layout.samples_under(left, top, left + rgb.shape[1], top + rgb.shape[0])
    for channel, (rows, columns) in enumerate(samples[:1] if layout.is_grey else samples):
        patch, cover = _pool(yuv[..., channel], alpha, rows, axis=0)
        patch, cover = _pool(patch, cover, columns, axis=1)
        blend_into(planes[channel][rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], patch, cover)


def _pool(patch: np.ndarray, alpha: np.ndarray, sample_of: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge the pixels that share a sample, along one axis.

    The sample takes their largest alpha. With the mean, the face's own colour would stay under an opaque edge.
    """
    if (members := pixels_by_sample(sample_of)) is None:
        return patch, alpha
    alphas = alpha.take(members, axis)
    return (patch.take(members, axis) * alphas).sum(axis) / np.maximum(alphas.sum(axis), 1e-12), alphas.max(axis)
