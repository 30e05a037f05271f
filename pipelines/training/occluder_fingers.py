"""Drawn hands, as cut-outs: pointing, bunched and bent in ways that the photographed ones are not, and with nails."""

import cv2
import numpy as np

from pipelines.training.occluder_cutouts import framed

_FINE = 2  # drawn at this multiple of the cut-outs' scale
_SIZE = 128, 176
_KNUCKLES = np.array([64.0, 80.0])
_FLUSH = np.array([0, -0.16, -0.14], np.float32)  # log RGB: blood shows at tips and in creases


def drawn_hand(random: np.random.Generator) -> np.ndarray:
    """It has a mean colour of about 1, to be multiplied by a skin's."""
    canvas = np.zeros((*_SIZE[::-1], 4), np.float32)
    light = np.r_[random.normal((0, -0.3), 0.6), 1.0]
    light, gloss, ambient = light / np.linalg.norm(light), random.uniform(0, 0.7) ** 2, random.uniform(0.25, 0.75)
    width, fan, bend = random.uniform(10, 15), random.normal(0, 0.11), random.normal(0, 0.3)
    raised = [[0], [0, 1], [0, 1, 2, 3], [3], [1, 2, 3]][random.choice(5, p=[0.42, 0.13, 0.37, 0.03, 0.05])]
    polish = random.uniform(0.1, 1.6) * np.exp(random.normal((0.2, -0.3, -0.2), 0.3))
    nail = [None, random.uniform(1.05, 1.4) * np.array([1, 0.98, 1.08]), polish][random.choice(3, p=[0.35, 0.45, 0.2])]
    spacing, length = width * random.uniform(0.5, 1), random.uniform(0.7, 1.15)

    def add(joints: np.ndarray, thickness: float, *, is_finger: bool) -> None:
        matte = np.zeros(_SIZE[::-1], np.uint8)
        for index in range(len(joints) - 1):
            start, end = joints[index : index + 2].astype(int).tolist()
            cv2.line(matte, start, end, (1,), round(thickness * (1.1 - 0.09 * index)))
        colour = _lit(matte, thickness / 2, light, gloss, ambient) * np.exp(random.normal(0, 0.05))
        if is_finger:
            colour *= _markings(joints, thickness, nail, random)
        canvas[..., :3] *= 1 - cv2.blur(matte.astype(np.float32), (7, 7))[..., None] * random.uniform(0, 0.8)
        canvas[matte > 0] = np.dstack([colour, matte])[matte > 0]

    add(_KNUCKLES + np.array([(0, 24), (random.normal(0, 8), 110)]), width * random.uniform(3, 4), is_finger=False)
    for finger in range(4)[:: random.choice([-1, 1])]:
        place = finger - 1.5
        angles = place * fan + bend * np.array([-0.4, 0.4, 1.1]) + random.normal(0, 0.05, 3)
        bones = np.c_[np.sin(angles), -np.cos(angles)] * [[30], [18], [13]] * length * (1, 1.07, 1, 0.8)[finger]
        if finger not in raised:
            bones = np.array([(0, -16), (random.normal(-10, 10), 20)]) * random.uniform(0.7, 1.2)
        joints = np.cumsum([_KNUCKLES + np.array([place * spacing, 6 + abs(place) * 2]), *bones], axis=0)
        add(joints, width, is_finger=finger in raised)
    thumb = np.cumsum([_KNUCKLES + np.array([-width, 52]), random.normal((-10, -24), 5), random.normal((6, -18), 7)], 0)
    add(thumb, width * 1.2, is_finger=True)
    grain = cv2.resize(random.standard_normal((30, 22, 1), np.float32), _SIZE, interpolation=cv2.INTER_CUBIC)
    canvas[..., :3] *= np.exp(grain[..., None] * random.uniform(0.01, 0.08))
    canvas[..., :3] /= canvas[..., :3].sum() / canvas[..., 3].sum() / 3
    small = cv2.resize(canvas, None, fx=1 / _FINE, fy=1 / _FINE, interpolation=cv2.INTER_AREA)
    return framed(small[small[..., 3].any(axis=1).argmax() :])


def _lit(matte: np.ndarray, radius_px: float, light: np.ndarray, gloss: float, ambient: float) -> np.ndarray:
    """As a round limb."""
    depth = (cv2.distanceTransform(matte, cv2.DIST_L2, 3) / radius_px).clip(max=1)
    height = cv2.blur(np.sqrt(depth * (2 - depth)) * np.float32(radius_px / 8), (3, 3))
    across, down = cv2.Sobel(height, -1, 1, 0), cv2.Sobel(height, -1, 0, 1)
    x, y, z = light.tolist()
    facing = ((z - across * x - down * y) / np.sqrt(1 + across**2 + down**2)).clip(min=0)[..., None]
    return (ambient + (1 - ambient) * facing) * (1 + _FLUSH * (1 - facing)) + gloss * facing**16


def _markings(joints: np.ndarray, width: float, nail: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """A flushed tip, creases at the joints and perhaps a nail, as gains."""
    gains: np.ndarray = np.ones((*_SIZE[::-1], 3), np.float32)
    along = (joints[-1] - joints[-2]) / np.linalg.norm(joints[-1] - joints[-2])
    cv2.circle(gains, joints[-1].astype(int).tolist(), int(width), np.exp(_FLUSH * random.random()).tolist(), -1)
    gains = cv2.blur(gains, (9, 9))
    for joint in joints[1:-1]:
        start, end = (joint + np.outer((-1, 1), along[::-1] * (1, -1)) * width / 2).astype(int).tolist()
        cv2.line(gains, start, end, (random.uniform(0.7, 1),) * 3, 2)
    if nail is not None:
        start, end = (joints[-1] + np.outer((-0.3, 0.15), along) * width).astype(int).tolist()
        cv2.line(gains, start, end, nail.tolist(), round(width * 0.55))
    return gains
