"""Spoil a picture as a badly placed or badly lit camera does. Each condition also moves the boxes of its faces."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

Spoilt = tuple[np.ndarray, np.ndarray]  # a picture, and N x 4 boxes in it


def turned(rgb: np.ndarray, boxes: np.ndarray, quarters: int) -> Spoilt:
    for _ in range(quarters):
        left, top, right, bottom = boxes.T
        rgb, boxes = np.rot90(rgb), np.c_[top, rgb.shape[1] - right, bottom, rgb.shape[1] - left]
    return np.ascontiguousarray(rgb), boxes


def squeezed(rgb: np.ndarray, boxes: np.ndarray, across: float, down: float) -> Spoilt:
    return cv2.resize(rgb, None, fx=across, fy=down, interpolation=cv2.INTER_AREA), boxes * ([across, down] * 2)


def lit(rgb: np.ndarray, boxes: np.ndarray, gain: tuple[float, ...], noise: float = 0.0) -> Spoilt:
    grain = np.random.default_rng(0).normal(0, noise, (*rgb.shape[:2], 1))
    return (rgb * np.array(gain) + grain).round().clip(0, 255).astype(np.uint8), boxes


def grainy(rgb: np.ndarray, boxes: np.ndarray) -> Spoilt:
    return lit(rgb.mean(axis=2, keepdims=True).repeat(3, axis=2) + 80, boxes, (0.4,), noise=14)


def backlit(rgb: np.ndarray, boxes: np.ndarray) -> Spoilt:
    """Each head and what is below it lie in deep shade, before a bright background."""
    shade: np.ndarray = np.zeros(rgb.shape[:2], np.float32)
    for left, top, right, bottom in boxes.tolist():
        x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        cv2.ellipse(shade, ((x, y - 0.1 * height), (1.5 * width, 1.5 * height), 0), (1,), -1)
        cv2.ellipse(shade, ((x, y + 2 * height), (3 * width, 3 * height), 0), (1,), -1)
    shade = cv2.blur(shade, (3, 3))[..., None]
    return lit((rgb * 0.1 + 8) * shade + (rgb * 0.3 + 190) * (1 - shade), boxes, (1,), noise=0.7)


def barred(rgb: np.ndarray, boxes: np.ndarray, degrees: tuple[float, ...], share: float, level: int) -> Spoilt:
    """Two or three bars cross a face of the usual size, and hide `share` of it."""
    pitch_px = np.median(boxes[:, 3] - boxes[:, 1]) / 3
    y, x = np.indices(rgb.shape[:2])
    hidden = np.any([(x * np.cos(a) + y * np.sin(a)) / pitch_px % 1 < share for a in np.radians(degrees)], axis=0)
    return np.where(hidden[..., None], np.uint8(level), rgb), boxes


def half_out(rgb: np.ndarray, boxes: np.ndarray, side: str) -> Spoilt:
    """The picture ends in the middle of its first face, whose box alone is kept."""
    left, top, right, bottom = boxes[0]
    x, y = int(left + right) // 2, int(top + bottom) // 2
    if side == "left":
        return rgb[:, x:].copy(), np.array([[0, top, right - x, bottom]])
    if side == "right":
        return rgb[:, :x].copy(), np.array([[left, top, x, bottom]])
    if side == "top":
        return rgb[y:].copy(), np.array([[left, 0, right, bottom - y]])
    return rgb[:y].copy(), np.array([[left, top, right, y]])


CONDITIONS: dict[str, Callable[[np.ndarray, np.ndarray], Spoilt]] = {
    "as it is": lambda rgb, boxes: (rgb, boxes),
    "turned left": partial(turned, quarters=1),
    "turned right": partial(turned, quarters=3),
    "upside down": partial(turned, quarters=2),
    "half width": partial(squeezed, across=0.5, down=1),
    "half height": partial(squeezed, across=1, down=0.5),
    "red light": partial(lit, gain=(0.6, 0.08, 0.08), noise=0.7),
    "blue light": partial(lit, gain=(0.08, 0.08, 0.6), noise=0.7),
    "very dark": partial(lit, gain=(0.06,), noise=1),
    "backlit": backlit,
    "grain": grainy,
    "railings": partial(barred, degrees=(0,), share=0.25, level=30),
    "blinds": partial(barred, degrees=(87,), share=0.3, level=225),
    "fence": partial(barred, degrees=(45, 135), share=0.12, level=190),
    **{f"half out, {side}": partial(half_out, side=side) for side in ("left", "right", "top", "bottom")},
}
