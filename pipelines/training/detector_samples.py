"""Training pictures for the detector: mosaics of turned, scaled and degraded pieces of scenes."""

import itertools

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.degrade import degrade, occlude, similarity_matrix
from pipelines.training.face_scenes import DOUBTFUL, HEIGHT, ROLL, Scene, corners, teacher_rows
from pipelines.training.hard_conditions import random_condition
from pipelines.training.proposals import WeightedChoice, has_face, size_weights
from streamdeid.vision.pyramid import PYRAMID_STEP

SIDE_PX = 256
LARGEST_PX = 128  # larger faces are found on a smaller copy of the frame
_MISTAKES_SHARE = 0.4


def random_roll(random: np.random.Generator) -> float:
    spread = random.choice([8, 35, 90], p=[0.66, 0.22, 0.12])
    return float(np.radians(random.normal(0, spread)))


def _random_size_px(random: np.random.Generator) -> float:
    return float(np.exp(random.triangular(np.log(11), np.log(30), np.log(150))))


def random_squeeze(random: np.random.Generator) -> np.ndarray:
    """Factors across and down. Some recorders store half the width or half the height."""
    if random.random() < 0.94:
        return np.exp(random.normal(0, 0.04, 2))
    return np.array([1, random.uniform(0.5, 0.8)])[:: -1 if random.random() < 0.7 else 1]


def view(scene: Scene, matrix: np.ndarray, shape: tuple[int, int]) -> Scene:
    linear = matrix[:, :2]
    scale = np.sqrt(abs(np.linalg.det(linear)))
    picture, sampling = scene.picture, matrix.copy()
    remaining = scale
    if remaining < 0.55:  # halving all of a large scene would take longer than learning from the piece
        middle = np.linalg.solve(linear, np.array(shape[::-1]) / 2 - matrix[:, 2])
        reach_px = 0.75 * np.hypot(*shape) / scale
        low = np.clip(middle - reach_px, 0, np.maximum(np.array(picture.shape[1::-1]) - 64, 0)).astype(int)
        high = np.maximum(middle + reach_px, low + 64).astype(int)
        picture = picture[low[1] : high[1], low[0] : high[0]]
        sampling[:, 2] += linear @ low
    while remaining < 0.55:  # warping alone would alias
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        sampling[:, :2] *= 2
        remaining *= 2
    sampling[:, 2] += sampling[:, :2] @ (0.5, 0.5) - 0.5  # labels count from the corner, OpenCV from pixel centres
    faces = scene.faces.copy()
    faces[:, :2] = faces[:, :2] @ linear.T + matrix[:, 2]
    faces[:, 2:4] = np.sqrt(faces[:, 2:4] ** 2 @ (linear**2).T)  # the box round the turned ellipse
    down = np.c_[-np.sin(faces[:, ROLL]), np.cos(faces[:, ROLL])] @ linear.T
    faces[:, ROLL] = np.arctan2(-down[:, 0], down[:, 1])
    return Scene(cv2.warpAffine(picture, sampling, shape[::-1], borderValue=(110, 110, 110)), faces)


class Sampler:
    def __init__(self, scenes: list[Scene], proposals: np.ndarray | None = None) -> None:
        self.scenes = scenes
        face_counts = np.array([np.clip(scene.faces[:, HEIGHT] / 16 - 0.5, 0, 2).sum() for scene in scenes])
        self._any_scene, self._proposals = WeightedChoice(np.sqrt(1 + face_counts)), proposals
        if proposals is not None:
            scores, weights, is_face = proposals["score"], size_weights(proposals), has_face(proposals)
            # What scores next to nothing is often hopeless.
            self._poorly_found = WeightedChoice(weights * is_face * np.interp(scores, (0, 0.3, 0.7), (0.6, 1, 0)))
            self._false = WeightedChoice(weights * ~is_face * np.interp(scores, (0.25, 0.5), (0, 1)))
        self.close_ups = list(itertools.islice(data.synthetic_portraits(), 1000, 1700))
        self.portraits = data.faces()
        self.portrait_boxes = np.load(data.WORK / "boxes-faces.npy")
        usable = np.flatnonzero(np.isfinite(self.portrait_boxes[:, 0]))
        self.usable_portraits = usable[usable >= data.HELD_OUT_FACES]

    def mosaic(self, random: np.random.Generator) -> Scene:
        picture, faces = np.empty((SIDE_PX, SIDE_PX, 3), np.uint8), []
        split_x, split_y = random.integers(88, SIDE_PX - 88, 2)
        for top, bottom in ((0, split_y), (split_y, SIDE_PX)):
            for left, right in ((0, split_x), (split_x, SIDE_PX)):
                tile = self._tile((int(bottom - top), int(right - left)), random)
                picture[top:bottom, left:right] = tile.picture
                faces.append(tile.faces + np.array([left, top, 0, 0, 0, 0]))
        return Scene(picture, np.concatenate(faces))

    def _mistake(self, random: np.random.Generator) -> tuple[Scene, np.ndarray, float]:
        """A scene, the place in it where the shipped network went wrong, and about the scale that it saw there."""
        assert self._proposals is not None
        mistake = self._proposals[self._poorly_found(random) if random.random() < 0.55 else self._false(random)]
        scale = np.exp(random.normal(0, 0.2))
        while mistake["size_px"] * scale > LARGEST_PX:
            scale /= PYRAMID_STEP
        return self.scenes[mistake["scene"]], mistake["centre"], scale

    def _subject(self, random: np.random.Generator) -> tuple[Scene, np.ndarray, float]:
        """A scene, a point in it, and the scale to show it at."""
        scene = self.scenes[self._any_scene(random)]
        clear = scene.faces[scene.faces[:, HEIGHT] >= 9]
        if len(clear) and random.random() < 0.85:
            face = max(clear[random.integers(len(clear), size=2)], key=lambda face: face[HEIGHT])  # most are tiny
            size_px = random.uniform(190, 420) if random.random() < 0.03 else _random_size_px(random)
            return scene, face[:2], min(size_px / face[HEIGHT], 1.7 if face[HEIGHT] < 60 else 4.0)
        return scene, random.uniform(0.2, 0.8, 2) * scene.picture.shape[1::-1], random.uniform(0.45, 1.6)

    def _tile(self, shape: tuple[int, int], random: np.random.Generator) -> Scene:
        if random.random() < 0.07:
            return self._piece_of_a_close_up(shape, random)
        is_mistake = self._proposals is not None and random.random() < _MISTAKES_SHARE
        scene, centre, scale = self._mistake(random) if is_mistake else self._subject(random)
        extent = np.array(shape[::-1])
        flip, whole = random.random() < 0.5, np.array(scene.picture.shape[1::-1])
        before = np.where((flip, False), whole - centre, centre) * scale
        # Slide the scene to fill the tile, since empty border teaches nothing.
        target = np.minimum(np.maximum(random.uniform(0.05, 0.95, 2) * extent, extent - whole * scale + before), before)
        matrix = similarity_matrix(centre, random_roll(random), scale, target, flip=flip)
        squeeze = random_squeeze(random)
        matrix = matrix * squeeze[:, None] + np.c_[np.zeros((2, 2)), target * (1 - squeeze)]
        tile = view(scene, matrix, shape)
        if random.random() < (0.7 if len(scene.faces) == 0 else 0.3):
            self._paste_portrait(tile, random)
        return self._finished(tile, random, is_degraded=not is_mistake or random.random() < 0.3)  # it is hard enough

    def enlarged(self, random: np.random.Generator) -> Scene:
        """One soft piece of a scene or of a close-up. Most of a high-resolution frame looks like this."""
        if random.random() < 0.4:
            scene = Scene(self.close_ups[random.integers(len(self.close_ups))], np.zeros((0, 6)))
            scale = random.uniform(550, 1400) / len(scene.picture)
        else:
            scene, scale = self.scenes[random.integers(len(self.scenes))], random.uniform(1.5, 4)
        centre = random.uniform(0.15, 0.85, 2) * scene.picture.shape[1::-1]
        matrix = similarity_matrix(centre, random.normal(0, 0.15), scale, np.full(2, SIDE_PX / 2), flip=False)
        tile = view(scene, matrix, (SIDE_PX, SIDE_PX))
        if random.random() < 0.5:
            self._paste_portrait(tile, random)
        return self._finished(tile, random)

    def _finished(self, tile: Scene, random: np.random.Generator, is_degraded: bool = True) -> Scene:
        faces, extent = tile.faces, np.array(tile.picture.shape[1::-1])
        sizes = faces[:, 2:4].max(axis=1)
        overhang = np.maximum(-faces[:, :2], faces[:, :2] - extent).max(axis=1)
        faces[(sizes < 9) | (sizes > LARGEST_PX * 1.2) | (overhang > 0), DOUBTFUL] = 1
        # A piece of a huge face is background, or it would be reported beside the whole.
        faces = faces[(overhang < sizes * 0.3) & (sizes < LARGEST_PX * 1.45)]
        if not is_degraded:
            return Scene(tile.picture, faces)
        for face in faces[faces[:, HEIGHT] > 24]:
            if random.random() < 0.12:
                occlude(tile.picture, face[:2], face[HEIGHT], random)
        if random.random() < 0.17:
            faces[faces[:, HEIGHT] < 18, DOUBTFUL] = 1  # nothing is left of these
            return Scene(random_condition(tile.picture, corners(faces), random), faces)
        return Scene(degrade(tile.picture, random), faces)

    def _piece_of_a_close_up(self, shape: tuple[int, int], random: np.random.Generator) -> Scene:
        picture = self.close_ups[random.integers(len(self.close_ups))]
        centre, scale = random.uniform(0.25, 0.8, 2) * len(picture), random.uniform(330, 700) / len(picture)
        matrix = similarity_matrix(centre, random_roll(random), scale, np.array(shape[::-1]) / 2, flip=False)
        tile = view(Scene(picture, np.zeros((0, 6))), matrix, shape)
        return Scene(degrade(tile.picture, random), tile.faces)

    def _paste_portrait(self, tile: Scene, random: np.random.Generator) -> None:
        index = random.choice(self.usable_portraits)
        face = teacher_rows(self.portrait_boxes[index, None], sure=0.0)
        shape = tile.picture.shape[:2]
        target = random.uniform(0.1, 0.9, 2) * shape[::-1]
        size_px = _random_size_px(random) * 1.25
        reach = size_px * 0.8 + tile.faces[:, HEIGHT] / 2
        if (np.linalg.norm(tile.faces[:, :2] - target, axis=1) < reach).any():
            return
        scale = size_px / face[0, HEIGHT]
        matrix = similarity_matrix(face[0, :2], random_roll(random), scale, target, flip=random.random() < 0.5)
        pasted = view(Scene(self.portraits[index], face), matrix, shape)
        alpha = cv2.warpAffine(_PORTRAIT_ALPHA, matrix, shape[::-1])
        tile.picture = cv2.blendLinear(pasted.picture, tile.picture, alpha, 1 - alpha)
        tile.faces = np.concatenate([tile.faces, pasted.faces])


_PORTRAIT_ALPHA = np.clip((63 - np.linalg.norm(np.mgrid[:128, :128] - 63.5, 3, axis=0)) / 12, 0, 1).astype(np.float32)
