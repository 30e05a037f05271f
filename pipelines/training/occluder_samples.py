"""Faces with things pasted in front, and with marks that only look like such things."""

from typing import NamedTuple

import cv2
import numpy as np

from pipelines.training import data, occluder_cutouts
from pipelines.training.degrade import similarity_matrix
from pipelines.training.fitted_meshes import fitted_points_px
from pipelines.training.occluder_fingers import drawn_hand
from pipelines.training.outlined_hands import hand_mattes, lifted
from pipelines.training.train_mesh import MIRROR, in_own_window, mirrored_order
from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import Window, transform
from streamdeid.vision.mesh.topology import CHIN, NOSE_TIP, PARTS

_GRAIN = np.random.default_rng(0).standard_normal((256, 256), np.float32)


class Face(NamedTuple):
    rgb: np.ndarray  # float32, to 255; the pasting changes it and `cover` in place
    points: np.ndarray  # N x 2, in the window
    depths: np.ndarray  # of those points
    cover: np.ndarray  # how much of each pixel is an occluder's


class Sampler:
    def __init__(self, side_px: int, *, held_out: bool) -> None:
        self.side_px = side_px
        self.pictures = data.faces()
        self.points = fitted_points_px()
        rows = np.flatnonzero(np.isfinite(self.points[:, 0, 0]))
        self.rows = rows[(rows < data.HELD_OUT_FACES) == held_out]
        self.mirrored = mirrored_order(np.mean([in_own_window(self.points[row]) for row in self.rows[:2000]], axis=0))
        random = np.random.default_rng(held_out)
        scenes = [picture for picture, faces in data.scenes("train") if not faces]
        self.hands = occluder_cutouts.hands(held_out=held_out)
        self.fingers = [drawn_hand(random) for _ in range(100 if held_out else 900)]
        mattes = hand_mattes(held_out=held_out)
        self.outlined = {row: matte for row, matte in mattes.items() if np.isfinite(self.points[row]).all()}
        self.lifted = [lifted(self.pictures[row], matte, self.points[row]) for row, matte in self.outlined.items()]
        self.things = [occluder_cutouts.thing(scenes, random) for _ in range(400 if held_out else 2000)]
        self._x, self._y = raster.pixel_centres(side_px) - np.float32(0.5)

    def face(self, row: int, random: np.random.Generator, *, spread: float = 1.0) -> Face:
        true = Window.around(self.points[row])
        x, y, zoom, turn = random.normal(0, spread, 4) * (0.03, 0.03, 0.07, 0.08)
        centre = true.centre_px + true.side_px * np.array([x, y])
        to_picture = Window(centre, true.side_px * np.exp(zoom), true.roll + turn).to_picture
        points = self.points[row]
        if spread and random.random() < 0.5:
            to_picture, points = to_picture @ MIRROR, points[self.mirrored]
        to_window = cv2.invertAffineTransform(to_picture)
        rgb = cut(self.pictures[row], to_picture, self.side_px).astype(np.float32)
        points = transform(points, to_window)
        cover = (
            cut(self.outlined[row], to_picture, self.side_px) if row in self.outlined else np.zeros_like(rgb[..., 0])
        )
        return Face(rgb, points[:, :2], points[:, 2], cover)

    def paste_hand(self, face: Face, random: np.random.Generator) -> None:
        self._lay_skin(face, self._placed(self._hand(random), face, random), random)

    def paste_fingers(self, face: Face, random: np.random.Generator) -> None:
        """With their tips on the lips or the chin, as in signs, and now and then elsewhere."""
        hand = self._hand(random)
        tip = np.array([hand[:4, :, 3].sum(axis=0).argmax(), 0])
        spread = (0.05, 0.08) if random.random() < 0.7 else (0.2, 0.2)
        target = face.points[PARTS["lips"]].mean(axis=0) + random.normal((0, -0.08), spread)
        angle = random.normal(0, 0.45) - 1.5 * (target[0] - 0.5)
        self._lay_skin(face, self._moved(hand, tip, angle, target, random), random)

    def paste_lifted_hand(self, face: Face, random: np.random.Generator) -> None:
        """Near where it lay on its owner's face."""
        hand, lips_px = self.lifted[random.integers(len(self.lifted))]
        target = face.points[PARTS["lips"]].mean(axis=0) + random.normal((0, -0.02), 0.08)
        self._lay_skin(face, self._moved(hand, lips_px, random.normal(0, 0.3), target, random), random)

    def _hand(self, random: np.random.Generator) -> np.ndarray:
        return _one_of(self.hands if random.random() < 0.55 else self.fingers, random)

    def _lay_skin(self, face: Face, hand: np.ndarray, random: np.random.Generator) -> None:
        alpha = hand[..., 3:]
        x, y = (face.points[PARTS["skin"]] * self.side_px).clip(0, self.side_px - 1).astype(int).T
        # A hand is often lighter and pinker than the face, and nearer the light.
        gain = random.normal(0.08, 0.22) + random.normal(0, 0.035, 3) + random.normal(0.02, 0.05) * np.array([1, -1, 0])
        skin = (face.rgb[y, x].mean(axis=0) + 4) * np.exp(gain)
        skin *= min(1, 215 / skin.max())
        relief = (hand[..., :3] - alpha) * random.uniform(0.5, 1.4) + alpha
        self._lay(face, relief * skin.astype(np.float32), hand[..., 3], random)

    def paste_thing(self, face: Face, random: np.random.Generator) -> None:
        thing = self._placed(_one_of(self.things, random), face, random)
        self._lay(face, thing[..., :3] * random.uniform(0.6, 1.1), thing[..., 3], random)

    def mark(self, face: Face, random: np.random.Generator) -> None:
        """Add something through which the face still shows, or which is itself a part of someone."""
        marks = [self._shadow, self._shadow, self._paint, self._beard, self._neighbour]
        marks[random.integers(len(marks))](face, random)

    def _placed(self, cutout: np.ndarray, face: Face, random: np.random.Generator) -> np.ndarray:
        tip = np.array([cutout.shape[1] / 2, cutout.shape[0] * random.uniform(0, 0.4)])
        target = face.points[NOSE_TIP] + random.normal((0, 0.18), 0.2)
        angle = random.normal(0, 0.7) - 1.2 * (target[0] - 0.5) if random.random() < 0.8 else random.uniform(-2.2, 2.2)
        return self._moved(cutout, tip, angle, target, random)

    def _moved(
        self, cutout: np.ndarray, tip: np.ndarray, angle: float, target: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        scale = self.side_px / occluder_cutouts.WINDOW_PX * np.exp(random.normal(0.12, 0.2))
        matrix = similarity_matrix(tip, angle, scale, target * self.side_px, flip=random.random() < 0.5)
        placed = cv2.warpAffine(cutout, matrix, self._x.shape, borderMode=cv2.BORDER_REPLICATE)
        if random.random() < 0.2:  # hands move fast
            streak = int(random.uniform(0.03, 0.1) * self.side_px) | 1
            placed = cv2.blur(placed, (streak, 1) if random.random() < 0.4 else (1, streak))
        return cv2.GaussianBlur(placed, (0, 0), random.uniform(0.004, 0.012) * self.side_px)

    def _lay(self, face: Face, colour: np.ndarray, alpha: np.ndarray, random: np.random.Generator) -> None:
        if random.random() < 0.7:
            shift = np.c_[np.eye(2), random.normal((0, 0.02), 0.035) * self.side_px]
            shadow = cv2.warpAffine(alpha, shift, alpha.shape, borderMode=cv2.BORDER_REPLICATE)
            shadow = cv2.blur(shadow, (int(random.uniform(0.04, 0.2) * self.side_px) | 1,) * 2)
            face.rgb[:] *= three_channels(1 - shadow * random.uniform(0.1, 0.55))
        across, down = random.normal(0, 0.45, 2).tolist()
        light = np.exp(self._x * across + self._y * down)
        face.rgb[:] = face.rgb * three_channels(1 - alpha) + colour * three_channels(light)
        face.cover[:] += alpha * (1 - face.cover)

    def _noise(self, random: np.random.Generator, cells: int) -> np.ndarray:
        return noise(random, cells, self._x.shape)

    def _shadow(self, face: Face, random: np.random.Generator) -> None:
        """Or a patch of light, in an occluder's own shape."""
        shape = self._placed(
            self._hand(random) if random.random() < 0.6 else _one_of(self.things, random), face, random
        )
        shape = shape[..., 3]
        gain = random.uniform(0.3, 0.8) if random.random() < 0.65 else random.uniform(1.2, 1.9)
        face.rgb[:] *= 1 + three_channels(shape) * (gain * np.exp(random.normal(0, 0.1, 3)) - 1).astype(np.float32)

    def _paint(self, face: Face, random: np.random.Generator) -> None:
        """Make-up, birthmarks and tattoos."""
        pattern = self._noise(random, int(random.integers(3, 20)))
        shape = (4 * (pattern - 0.5) if random.random() < 0.6 else 1.5 - 6 * np.abs(pattern)).clip(0, 1)
        shape *= raster.polygons([face.points[PARTS["outline"]]], self.side_px) * (self._noise(random, 3) > -0.3)
        tint = random.uniform(0.3, 1.3) * np.exp(random.normal(0, 0.3, 3))
        face.rgb[:] *= 1 + three_channels(shape) * (tint - 1).astype(np.float32)

    def _beard(self, face: Face, random: np.random.Generator) -> None:
        outline = face.points[PARTS["outline"]]
        reach = int(random.integers(3, 10))
        jaw = outline[PARTS["outline"].index(CHIN) - reach :][: 2 * reach + 1].copy()
        jaw[:, 1] += np.hanning(len(jaw)) * random.uniform(0, 0.25)
        lips = face.points[PARTS["lips"]]
        moustache = lips[[0, 9, 6]] + np.array([(-0.04, -0.03), (0, -0.05), (0.04, -0.03)])
        shape = raster.polygons([np.r_[jaw, moustache]], self.side_px) * (1 - raster.polygons([lips], self.side_px))
        strands = self._noise(random, int(random.integers(20, 56)))
        shape = cv2.GaussianBlur(shape, (0, 0), random.uniform(0.01, 0.03) * self.side_px)
        shape = (shape * (1 + 0.25 * strands) * random.uniform(0.8, 1.3)).clip(0, 1)
        level = random.uniform(10, 60) if random.random() < 0.6 else random.uniform(60, 210)
        colour = (level * random.uniform(0.75, 1) ** np.arange(3)).astype(np.float32)
        hair = three_channels(1 + strands * random.uniform(0.05, 0.25)) * colour
        face.rgb[:] += three_channels(shape) * (hair - face.rgb)

    def _neighbour(self, face: Face, random: np.random.Generator) -> None:
        """Someone else's face in front is no safer to show."""
        other = self.face(self.rows[random.integers(len(self.rows))], random)
        shape = raster.polygons([(other.points[PARTS["outline"]] - 0.5) * 1.1 + 0.5], self.side_px)
        side = random.uniform(-0.3, np.pi + 0.3)
        target = (0.5 + random.uniform(0.5, 0.8) * np.array([np.cos(side), np.sin(side)])) * self.side_px
        middle = np.full(2, self.side_px / 2)
        matrix = similarity_matrix(middle, random.normal(0, 0.3), random.uniform(0.8, 1.3), target, flip=False)
        rgb, shape = (cv2.warpAffine(layer, matrix, shape.shape) for layer in (other.rgb, cv2.blur(shape, (3, 3))))
        face.rgb[:] += three_channels(shape) * (rgb - face.rgb)


def _one_of(cutouts: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    return cutouts[random.integers(len(cutouts))]


def noise(random: np.random.Generator, cells: int, size: tuple[int, ...]) -> np.ndarray:
    """Smooth, with `cells` blotches across."""
    top, left = random.integers(0, 256 - cells, 2)
    rows = max(2, cells * size[1] // size[0])
    return cv2.resize(_GRAIN[top : top + rows, left : left + cells], size, None, 0, 0, cv2.INTER_CUBIC)


def three_channels(plane: np.ndarray) -> np.ndarray:
    """NumPy is several times slower when it broadcasts along a last axis of three."""
    return cv2.merge([plane] * 3)


def as_bytes(face: Face) -> np.ndarray:
    return face.rgb.clip(0, 255).astype(np.uint8)
