"""Draw glasses on a bare face, with exact mattes.

Their parts are laid out in the head's own axes: across, down and forward, in distances between the eyes.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pipelines.training.occluder_samples import Face, noise, three_channels
from streamdeid.replacers.packs.compact.glasses import BAND, WINDOW_PX
from streamdeid.vision.mesh.topology import CHIN, FOREHEAD, PARTS, TEMPLES

_SIZE = WINDOW_PX, BAND.stop - BAND.start
_FINE, _SUBPIXEL_BITS = 4, 3  # mattes are drawn this many times larger, and shrunk
_TURN = np.linspace(0, 2 * np.pi, 28, endpoint=False)
_RING = np.c_[np.cos(_TURN), np.sin(_TURN)]
_DOWN = np.linspace(-1, 1, _SIZE[1], dtype=np.float32)[:, None]
OPAQUE_BELOW = 0.2  # the share of light that a lens may pass, and still hide the eye


class Worn(NamedTuple):
    """Mattes over the band."""

    frame: np.ndarray
    dark_lenses: np.ndarray  # with their frame


class _Head:
    def __init__(self, face: Face, random: np.random.Generator) -> None:
        points = np.c_[face.points, face.depths] * WINDOW_PX - (0, BAND.start, 0)
        left, right = (points[PARTS[eye]].mean(axis=0) for eye in ("left_eye", "right_eye"))
        self.unit_px = float(np.linalg.norm(right - left))
        across, down = (right - left) / self.unit_px, points[CHIN] - points[FOREHEAD]
        across[1] += random.normal(0, 0.015)
        down -= across * (down @ across)
        down /= np.linalg.norm(down)
        self.axes = np.array([across, down, np.cross(down, across)]) * self.unit_px
        self.origin, self.outline = (left + right) / 2, points[PARTS["outline"], :2]
        self.half_width = np.linalg.norm(np.subtract(*points[TEMPLES])) / self.unit_px / 2
        self._gap, self._wrap, self._tilt = random.uniform((0.2, 0.02, 0), (0.42, 0.2, 0.25))

    def seen(self, places: np.ndarray) -> np.ndarray:
        return (self.origin + places @ self.axes)[:, :2]

    def in_front(self, flat: np.ndarray) -> np.ndarray:
        """From the curved plane of the lenses to the head's axes."""
        return np.c_[flat, self._gap - self._wrap * flat[:, 0] ** 2 - self._tilt * flat[:, 1]]


class _Sketch:
    def __init__(self) -> None:
        self._fine = np.zeros((_SIZE[1] * _FINE, _SIZE[0] * _FINE), np.uint8)

    def fill(self, loop_px: np.ndarray, level: int = 255) -> None:
        cv2.fillPoly(self._fine, [self._fixed(loop_px)], (level,), cv2.LINE_8, _SUBPIXEL_BITS)

    def stroke(self, path_px: np.ndarray, width_px: float, level: int = 255) -> None:
        thickness = max(1, round(width_px * _FINE))
        cv2.polylines(self._fine, [self._fixed(path_px)], False, (level,), thickness, cv2.LINE_8, _SUBPIXEL_BITS)

    def matte(self) -> np.ndarray:
        return cv2.resize(self._fine, _SIZE, interpolation=cv2.INTER_AREA) * np.float32(1 / 255)

    @staticmethod
    def _fixed(points_px: np.ndarray) -> np.ndarray:
        return ((points_px * _FINE - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def wear(face: Face, random: np.random.Generator, *, tinted: bool) -> Worn:
    """Changes the band of `face.rgb`, which must be WINDOW_PX wide."""
    rgb, is_wire = face.rgb[BAND], random.random() < (0.35 if tinted else 0.5)
    frame, lenses = _parts(_Head(face, random), random, is_wire=is_wire, is_large=tinted or random.random() < 0.2)
    skin = np.array(cv2.mean(rgb[28:, 36:76])[:3], np.float32)
    if random.random() < 0.6:
        shift = np.c_[np.eye(2), random.normal((0, 2), (1.5, 2))]
        shadow = cv2.warpAffine(np.maximum(frame, lenses * 0.6 * tinted), shift, _SIZE)
        rgb *= three_channels(1 - cv2.GaussianBlur(shadow, (0, 0), random.uniform(0.7, 2.5)) * random.uniform(0.1, 0.6))
    passed = random.uniform(0.75, 1.05)
    if tinted:
        passed = OPAQUE_BELOW * random.random() ** 1.5 if random.random() < 0.87 else random.uniform(0.5, 0.7)
    rgb += three_channels(lenses) * (_through_lenses(rgb, passed, random) - rgb)
    opacity = random.uniform(0.45, 1) if random.random() < (0.5 if is_wire else 0.12) else 1.0
    soft = cv2.GaussianBlur(frame, (0, 0), random.uniform(0.3, 0.8))
    if is_wire and random.random() < 0.5:  # wire fades out where it mirrors the skin
        soft *= (0.85 + 0.3 * noise(random, 10, _SIZE)).clip(0.25, 1)
    rgb += three_channels(soft * opacity) * (_material(soft, skin, random, is_wire=is_wire) - rgb)
    return Worn(frame, (lenses + frame).clip(max=1) * (passed <= OPAQUE_BELOW))


def _lens(random: np.random.Generator, *, is_large: bool) -> np.ndarray:
    """The outline of the one on the right: round, square, drooping or swept up."""
    half = random.uniform((0.39, 0.27), (0.5, 0.43)) if is_large else random.uniform((0.33, 0.17), (0.44, 0.33))
    squareness = np.where(_RING[:, 1:] < 0, *random.uniform((0.35, 0.45), (0.9, 1)))
    x, y = (np.sign(_RING) * np.abs(_RING) ** squareness).T
    taper, droop, sweep = random.normal((0.08, 0.08, 0.02), (0.06, 0.12, 0.07))
    x, y = x * (1 - taper * y), y * (1 + droop * x * (y > 0)) - sweep * x
    centre = half[0] + random.uniform(0.08, 0.17), half[1] * 0.35 + random.normal(-0.02, 0.07)
    return np.c_[x, y] * half + centre


def _parts(head: _Head, random: np.random.Generator, *, is_wire: bool, is_large: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mattes of the frame and of the lenses."""
    lens, frame, lenses = _lens(random, is_large=is_large), _Sketch(), _Sketch()
    rim = random.uniform(0.012, 0.035) if is_wire else random.uniform(0.04, 0.11)
    top, bottom = rim * random.uniform(1, 1.5), rim * random.uniform(0.6, 1)
    if random.random() < 0.25:  # half rims, and none
        top, bottom = (0.004 if is_wire and random.random() < 0.5 else top), 0.004
    widths = np.interp(_RING[:, 1], (-0.5, 0.1), (top, bottom))
    widths += np.exp(-(((_TURN - 5.7) / 0.35) ** 2)) * top * random.uniform(0, 1.2)  # the corner by the hinge
    outward = (np.roll(lens, -1, axis=0) - np.roll(lens, 1, axis=0))[:, ::-1] * (1, -1)
    outer = lens + outward * (widths / np.linalg.norm(outward, axis=1))[:, None]
    hinge, inner = lens[random.integers(25, 28)], lens[random.integers(15, 18)]
    arm_px, bridge_px = (rim + random.uniform(0, (0.05 if is_wire else 0.09, 0.04))) * head.unit_px
    arm_px *= random.uniform(1, 2) if is_large else 1
    ear_height, arm_length = random.normal(0.03, 0.08), random.uniform(0.5, 1.6)
    far, near = sorted((-1, 1), key=lambda side: -side * head.axes[0, 2])
    for side in (far, near):
        start = head.in_front(np.array([hinge, (max(hinge[0] + 0.08, head.half_width * 0.93), hinge[1])]))
        ear = np.array([head.half_width * 1.03, hinge[1] * 0.5 + ear_height, -arm_length])
        frame.stroke(head.seen(np.r_[start[1:], [ear]] * (side, 1, 1)), arm_px)
        if side == far:
            frame.fill(head.outline, 0)
        frame.stroke(head.seen(start * (side, 1, 1)), arm_px)
    span = np.linspace(-1, 1, 7)
    arch = np.c_[span * inner[0], inner[1] - (1 - span**2) * random.uniform(0, 0.06)]
    frame.stroke(head.seen(head.in_front(arch)), bridge_px)
    if is_wire and random.random() < 0.25:
        frame.stroke(head.seen(head.in_front(lens[[19, 19]] * [(-1, 1), (1, 1)])), rim * head.unit_px)
    has_pads = is_wire and random.random() < 0.6
    for side in (far, near):
        rim_px, lens_px = (head.seen(head.in_front(loop * (side, 1))) for loop in (outer, lens))
        frame.fill(rim_px)
        frame.fill(lens_px, 0)
        frame.stroke(np.r_[lens_px, lens_px[:1]], 0)
        lenses.fill(lens_px)
        if has_pads:
            pad = head.in_front((lens[[14, 13]] - (0.02, 0)) * (side, 1)) - (0, 0, 0.08)
            frame.stroke(head.seen(pad), 1.2, 150)
    return frame.matte(), lenses.matte()


def _through_lenses(rgb: np.ndarray, passed: float, random: np.random.Generator) -> np.ndarray:
    zoom, middle = random.normal(0.97, 0.04), np.array(_SIZE) / 2
    matrix = np.c_[np.eye(2) * zoom, middle * (1 - zoom)]
    behind = cv2.warpAffine(rgb, matrix, _SIZE, borderMode=cv2.BORDER_REPLICATE)
    is_dark = passed < 0.7
    tint = np.exp(random.normal((0.1, -0.1, -0.1), 0.2) if is_dark else random.normal(0, 0.025, 3)) * passed
    behind = cv2.transform(behind, np.diag(tint))
    if passed <= OPAQUE_BELOW:  # many are lighter below the eye
        behind *= np.exp(_DOWN * random.uniform(0, 3)).clip(max=0.6 / (passed + 0.01))[..., None]
    if is_dark or random.random() < 0.5:
        scene = noise(random, int(random.integers(4, 30)), _SIZE)
        glare = (scene * random.uniform(0.3, 2) - random.uniform(0, 2.5)).clip(0, 1) * random.uniform(0, 1) ** 2
        is_mirror = passed <= OPAQUE_BELOW and random.random() < 0.2
        veil = random.uniform(0.2, 0.7) * (1 + 0.25 * scene) if is_mirror else 0.14 * random.random() ** 2
        colour = 200 * np.exp(random.normal((-0.05, 0, 0.05), 0.35 if is_mirror else 0.12))
        behind = behind + cv2.transform(three_channels(glare + veil), np.diag(colour))
    return behind


def _material(frame: np.ndarray, skin: np.ndarray, random: np.random.Generator, *, is_wire: bool) -> np.ndarray:
    """Black, horn, metal or coloured plastic, with highlights along one edge."""
    kind = random.random()
    if kind < (0.3 if is_wire else 0.5):
        colour = random.uniform(5, 55) * random.uniform(0.9, 1.1, 3)
    elif kind < 0.7:
        colour = skin * random.uniform(0.2, 0.7) * random.uniform(0.85, 1.15, 3)
    elif kind < 0.85:
        colour = random.uniform(90, 240) * random.uniform(0.8, 1.03) ** np.arange(3)
    else:
        colour = 15 + 200 * random.random(3) ** (0.6, 2, 1.6)
    grain = noise(random, int(random.integers(8, 50)), _SIZE)
    edge = (frame - np.roll(frame, 1, axis=0)).clip(min=0) + 0.3 * is_wire
    shine = edge * (noise(random, 16, _SIZE) - random.uniform(-0.5, 1.5)).clip(0, 1) * random.uniform(0, 260)
    shading = np.exp(grain * random.uniform(0, 0.45))
    return cv2.transform(three_channels(shading), np.diag(colour)) + three_channels(shine)
