"""Spoil a picture as a badly placed or badly lit camera does. Each condition also moves the boxes of its faces."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from pipelines.training.degrade import as_video
from streamdeid.vision.faces.exposure import corrected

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


def backlit(rgb: np.ndarray, boxes: np.ndarray, gain: float = 0.1, spread: float = 1.5) -> Spoilt:
    """Each head and what is below it lie in deep shade, before a bright background."""
    shade: np.ndarray = np.zeros(rgb.shape[:2], np.float32)
    for left, top, right, bottom in boxes.tolist():
        x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        cv2.ellipse(shade, ((x, y - 0.1 * height), (spread * width, spread * height), 0), (1,), -1)
        cv2.ellipse(shade, ((x, y + 2 * height), (3 * width, 3 * height), 0), (1,), -1)
    shade = cv2.blur(shade, (3, 3))[..., None]
    return lit((rgb * gain + 8) * shade + (rgb * 0.3 + 190) * (1 - shade), boxes, (1,), noise=0.7)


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


def random_condition(rgb: np.ndarray, boxes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For training: one of the conditions that move no box, at a random strength."""
    kinds = {"night": 0.25, "colour": 0.13, "dark": 0.06, "glare": 0.15, "backlit": 0.1, "grain": 0.1, "bars": 0.21}
    kind, noise = random.choice(list(kinds), p=list(kinds.values())), 1.0
    if kind == "night":  # as the detector gets it: compressed while dark, and only then brightened
        dark = as_video(rgb * np.float32(random.uniform(0.05, 0.16)), random)
        return dark if (brightened := corrected(dark)) is None else brightened
    if kind == "colour":
        rgb = rgb * random.permutation([random.uniform(0.5, 1.2), random.uniform(0, 0.15), random.uniform(0, 0.5)])
    elif kind == "dark":
        rgb = rgb * random.uniform(0.07, 0.2)
    elif kind == "glare":
        rgb = rgb * random.uniform(1.3, 2) + random.uniform(0, 50)
    elif kind == "backlit":
        rgb = backlit(rgb, boxes, gain=random.uniform(0.1, 0.35), spread=random.uniform(1.3, 3))[0]
    elif kind == "grain":
        rgb = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, axis=2) if random.random() < 0.6 else rgb
        rgb, noise = rgb * random.uniform(0.35, 0.9) + random.uniform(0, 40), random.uniform(7, 16)
    else:
        degrees = np.array([[0], [90], [45, 135], [0, 90]][random.integers(4)]) + random.normal(0, 6)
        face_px = (boxes[:, 3] - boxes[:, 1]).max(initial=24) * random.uniform(0.5, 2)
        share, level = random.uniform(0.12, 0.35) / len(degrees), int(random.integers(256))
        rgb, _ = barred(rgb, np.array([[0, 0, 0, face_px]]), tuple(degrees), share, level)
        rgb = cv2.GaussianBlur(rgb, (3, 3), 0.5)
    return (rgb + random.standard_normal((*rgb.shape[:2], 1), np.float32) * noise).clip(0, 255).astype(np.uint8)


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
