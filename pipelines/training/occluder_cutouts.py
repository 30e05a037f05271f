"""Things to hold in front of a face: photographed hands and drawn objects.

A cut-out is H x W x 4 float32, colour times alpha and then alpha. Its wrist or handle leaves by the lower edge.
"""

from pathlib import Path

import cv2
import numpy as np

from pipelines.training import data

WINDOW_PX = 72  # the side of a face's window, at the cut-outs' scale
_PALM_RADIUS_PX = 0.24 * WINDOW_PX
_CANVAS_PX = 96
_HELD_OUT_SHARE = 0.1


def hands(*, held_out: bool) -> list[np.ndarray]:
    """Each has a mean colour of 1, to be multiplied by a skin's."""
    paths = []
    for folder in sorted((data.WORK / "extra" / "hands").glob("*/*/")):
        files = sorted(folder.iterdir())
        split = round(len(files) * _HELD_OUT_SHARE)
        paths += files[:split] if held_out else files[split:]
    if not paths:
        raise SystemExit(f"no hands in {data.WORK / 'extra' / 'hands'}: see docs/development.md")
    return [hand for path in paths if (hand := _keyed(path)) is not None]


def _keyed(path: Path) -> np.ndarray | None:
    rgb: np.ndarray = data.decode(path.read_bytes()).astype(np.float32) + 1
    if path.parents[1].name == "green":
        rgb = cv2.rotate(cv2.resize(rgb, (180, 120), interpolation=cv2.INTER_AREA), cv2.ROTATE_90_CLOCKWISE)
        is_skin = (rgb[..., 0] > 0.97 * rgb[..., 1]) & (rgb[..., 0] > 40)
        rgb[..., 1] = np.minimum(rgb[..., 1], 0.53 * (rgb[..., 0] + rgb[..., 2]))  # the screen's green spills
    else:
        rgb = cv2.resize(rgb, (160, 160), interpolation=cv2.INTER_CUBIC).clip(min=1)
        warmth = (rgb[..., 0] - rgb[..., 2]).clip(0, 255).astype(np.uint8)
        is_skin = warmth > cv2.threshold(warmth, 0, 1, cv2.THRESH_OTSU)[0]
    outlines = cv2.findContours(is_skin.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    matte = cv2.drawContours(np.zeros(is_skin.shape, np.uint8), [outline], 0, (1,), cv2.FILLED)
    matte = matte * cv2.morphologyEx(is_skin.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((13, 13), np.uint8))
    matte = cv2.erode(matte, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    left, top, width, height = cv2.boundingRect(matte)
    palm_px = cv2.distanceTransform(matte, cv2.DIST_L2, 3).max()
    if not 13 < palm_px < 45 or height < 2.5 * palm_px or matte[:, [0, -1]].mean() > 0.1:
        return None
    cutout = np.dstack([rgb / rgb[matte > 0].mean(axis=0), np.ones_like(matte)]) * matte[..., None]
    cutout = cutout[top : top + height - 5, left : left + width].astype(np.float32)
    scale = _PALM_RADIUS_PX / float(palm_px)
    return framed(cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def framed(cutout: np.ndarray) -> np.ndarray:
    """Empty on three sides, so that repeating the border lengthens only the arm."""
    return np.pad(cutout, ((1, 0), (1, 1), (0, 0)))


def _rounded(matte: np.ndarray, radius_px: float) -> np.ndarray:
    """Shading that falls off towards the edge."""
    depth = (cv2.distanceTransform(matte, cv2.DIST_L2, 3) / radius_px).clip(max=1)
    return np.sqrt(depth * (2 - depth))[..., None]


def _add(cutout: np.ndarray, matte: np.ndarray, colour: np.ndarray) -> None:
    inside = matte > 0
    cutout[inside, :3], cutout[inside, 3] = np.broadcast_to(colour, (*matte.shape, 3))[inside], 1


def _blank() -> np.ndarray:
    return np.zeros((_CANVAS_PX, _CANVAS_PX), np.uint8)


def _paint(random: np.random.Generator) -> np.ndarray:
    kind = random.random()
    if kind < 0.65:
        return (random.uniform(12, 70) if kind < 0.4 else random.uniform(120, 245)) * random.uniform(0.93, 1.07, 3)
    return random.uniform(10, 240, 3)


def thing(scenes: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """A microphone, a cup, a phone, a sheet of paper or a piece of a scene. Colours run to 255."""
    cutout = np.zeros((_CANVAS_PX, _CANVAS_PX, 4), np.float32)
    scene = scenes[random.integers(len(scenes))]
    side = int(min(scene.shape[:2]) * random.uniform(0.2, 0.9))
    top, left = (random.integers(extent - side) for extent in scene.shape[:2])
    print_ = cv2.resize(scene[top : top + side, left : left + side], cutout.shape[:2], interpolation=cv2.INTER_AREA)
    kind = random.choice(["microphone", "cup", "slab", "piece"], p=[0.5, 0.15, 0.22, 0.13])
    if kind == "microphone":
        radius = int(random.integers(5, 18))
        length = int(radius * random.uniform(1, 1.6))
        handle = cv2.line(_blank(), (48, 2 + length), (48, 110), (1,), max(2, int(radius * random.uniform(0.3, 1.4))))
        _add(cutout, handle, _paint(random) * random.uniform(0.3, 1) * (0.5 + 0.6 * _rounded(handle, radius)))
        head = cv2.ellipse(_blank(), (48, 2 + length), (radius, length), 0, 0, 360, (1,), cv2.FILLED)
        glint = cv2.circle(_blank(), (48 + int(random.normal(0, radius / 3)), length), radius // 3, (255,), cv2.FILLED)
        shine = cv2.GaussianBlur(glint, (0, 0), radius / 3)[..., None] * random.uniform(0, 0.7)
        grille = 1 + random.normal(0, random.uniform(0, 0.25), (*head.shape, 1))
        _add(cutout, head, (_paint(random) * (0.4 + 0.6 * _rounded(head, radius)) + shine) * grille)
        if random.random() < 0.5:
            band = cv2.line(_blank(), (0, 2 + length), (95, 2 + length), (1,), int(random.integers(1, 6)))
            _add(cutout, band * head, print_ if random.random() < 0.5 else _paint(random))
    elif kind == "piece":
        corners = cv2.convexHull(random.integers((15, 2), (81, 80), (8, 2)).astype(np.int32))
        _add(cutout, cv2.fillConvexPoly(_blank(), corners, (1,)), print_)
    else:
        half = int(random.integers(12, 22 if kind == "cup" else 46))
        foot, bottom = half * random.uniform(0.7, 1), random.integers(50, 130)
        corners = np.array([(48 - half, 9), (48 + half, 9), (48 + foot, bottom), (48 - foot, bottom)], np.int32)
        body = cv2.fillConvexPoly(_blank(), corners, (1,))
        printed = random.uniform(0, 1) ** 3
        shading = 0.6 + 0.4 * _rounded(body, half if kind == "cup" else 2)
        _add(cutout, body, (_paint(random) * (1 - printed) + print_ * printed) * shading)
        if kind == "cup":
            rim = cv2.ellipse(_blank(), (48, 9), (half, int(random.integers(2, 8))), 0, 0, 360, (1,), cv2.FILLED)
            _add(cutout, rim, _paint(random))
    return framed(cutout)
