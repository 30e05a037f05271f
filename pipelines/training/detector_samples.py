"""Training pictures for the detector: mosaics of turned, scaled and degraded pieces of scenes."""

import itertools
import json
from dataclasses import dataclass

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.degrade import degrade, occlude, similarity_matrix
from pipelines.training.label_boxes import shrunk

SIDE_PX = 256
LARGEST_PX = 128  # larger faces are found on a smaller copy of the frame
X, Y, WIDTH, HEIGHT, ROLL, DOUBTFUL = range(6)  # a face's columns; roll is NaN where unknown


@dataclass
class Scene:
    picture: np.ndarray
    faces: np.ndarray


def _row(box: np.ndarray, points: np.ndarray | None, *, doubtful: bool = False) -> list[float]:
    roll = np.nan
    if points is not None:
        across = points[1] - points[0] + points[4] - points[3]
        down = points[3] + points[4] - points[0] - points[1]
        roll = np.arctan2(across[1] - down[0], across[0] + down[1])
    return [*(box[:2] + box[2:4] / 2), *box[2:4], roll, doubtful]


def _teacher_rows(rows: np.ndarray, sure: float) -> np.ndarray:
    return np.reshape([_row(r, r[4:14].reshape(5, 2), doubtful=r[14] < sure) for r in rows], (-1, 6))


def load_scenes() -> list[Scene]:
    scenes = []
    for picture, faces in data.scenes("train"):
        rows = [_row(np.array(f["box"]), np.array(f["landmarks"]) if f["landmarks"] else None) for f in faces]
        scenes.append(Scene(picture, np.reshape(rows, (-1, 6))))
    for name, found in json.loads((data.WORK / "boxes-extra.json").read_text()).items():
        picture = shrunk(data.decode((data.WORK / name).read_bytes()))
        scenes.append(Scene(picture, _teacher_rows(np.array(found), sure=0.85)))
    return scenes


def random_roll(random: np.random.Generator) -> float:
    spread = random.choice([8, 35, 90], p=[0.66, 0.22, 0.12])
    return float(np.radians(random.normal(0, spread)))


def _random_size_px(random: np.random.Generator) -> float:
    return float(np.exp(random.triangular(np.log(11), np.log(26), np.log(150))))


def _view(scene: Scene, matrix: np.ndarray, shape: tuple[int, int]) -> Scene:
    linear = matrix[:, :2]
    scale = np.sqrt(abs(np.linalg.det(linear)))
    picture, sampling = scene.picture, matrix.copy()
    remaining = scale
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
    def __init__(self, scenes: list[Scene]) -> None:
        self.scenes = scenes
        weights = np.array([np.sqrt(1.5 + np.sum(s.faces[:, HEIGHT] > 12)) for s in self.scenes])
        self.cumulative = np.cumsum(weights / weights.sum())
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

    def _tile(self, shape: tuple[int, int], random: np.random.Generator) -> Scene:
        if random.random() < 0.05:
            return self._piece_of_a_close_up(shape, random)
        scene = self.scenes[int(np.searchsorted(self.cumulative[:-1], random.random()))]
        extent = np.array(shape[::-1])
        clear = scene.faces[scene.faces[:, HEIGHT] >= 9]
        if len(clear) and random.random() < 0.8:
            face = clear[random.integers(len(clear))]
            size_px = random.uniform(190, 420) if random.random() < 0.03 else _random_size_px(random)
            centre, scale = face[:2], min(size_px / face[HEIGHT], 1.7 if face[HEIGHT] < 60 else 4.0)
        else:
            centre, scale = random.uniform(0.2, 0.8, 2) * scene.picture.shape[1::-1], random.uniform(0.45, 1.6)
        flip, whole = random.random() < 0.5, np.array(scene.picture.shape[1::-1])
        before = np.where((flip, False), whole - centre, centre) * scale
        # Slide the scene to fill the tile, since empty border teaches nothing.
        target = np.minimum(np.maximum(random.uniform(0.05, 0.95, 2) * extent, extent - whole * scale + before), before)
        matrix = similarity_matrix(centre, random_roll(random), scale, target, flip=flip)
        tile = _view(scene, matrix, shape)
        if random.random() < (0.6 if len(clear) == 0 else 0.2):
            self._paste_portrait(tile, random)
        return self._finished(tile, random)

    def enlarged(self, random: np.random.Generator) -> Scene:
        """One soft piece of a scene or of a close-up. Most of a high-resolution frame looks like this."""
        if random.random() < 0.4:
            scene = Scene(self.close_ups[random.integers(len(self.close_ups))], np.zeros((0, 6)))
            scale = random.uniform(550, 1400) / len(scene.picture)
        else:
            scene, scale = self.scenes[random.integers(len(self.scenes))], random.uniform(1.5, 4)
        centre = random.uniform(0.15, 0.85, 2) * scene.picture.shape[1::-1]
        matrix = similarity_matrix(centre, random.normal(0, 0.15), scale, np.full(2, SIDE_PX / 2), flip=False)
        tile = _view(scene, matrix, (SIDE_PX, SIDE_PX))
        if random.random() < 0.5:
            self._paste_portrait(tile, random)
        return self._finished(tile, random)

    def _finished(self, tile: Scene, random: np.random.Generator) -> Scene:
        faces, extent = tile.faces, np.array(tile.picture.shape[1::-1])
        sizes = faces[:, 2:4].max(axis=1)
        overhang = np.maximum(-faces[:, :2], faces[:, :2] - extent).max(axis=1)
        faces[(sizes < 9) | (sizes > LARGEST_PX * 1.2) | (overhang > 0), DOUBTFUL] = 1
        # A piece of a huge face is background, or it would be reported beside the whole.
        faces = faces[(overhang < sizes * 0.3) & (sizes < LARGEST_PX * 1.45)]
        for face in faces[faces[:, HEIGHT] > 24]:
            if random.random() < 0.12:
                occlude(tile.picture, face[:2], face[HEIGHT], random)
        return Scene(degrade(tile.picture, random), faces)

    def _piece_of_a_close_up(self, shape: tuple[int, int], random: np.random.Generator) -> Scene:
        picture = self.close_ups[random.integers(len(self.close_ups))]
        centre, scale = random.uniform(0.25, 0.8, 2) * len(picture), random.uniform(330, 700) / len(picture)
        matrix = similarity_matrix(centre, random_roll(random), scale, np.array(shape[::-1]) / 2, flip=False)
        tile = _view(Scene(picture, np.zeros((0, 6))), matrix, shape)
        return Scene(degrade(tile.picture, random), tile.faces)

    def _paste_portrait(self, tile: Scene, random: np.random.Generator) -> None:
        index = random.choice(self.usable_portraits)
        face = _teacher_rows(self.portrait_boxes[index, None], sure=0.0)
        shape = tile.picture.shape[:2]
        target = random.uniform(0.1, 0.9, 2) * shape[::-1]
        size_px = _random_size_px(random) * 1.25
        reach = size_px * 0.8 + tile.faces[:, HEIGHT] / 2
        if (np.linalg.norm(tile.faces[:, :2] - target, axis=1) < reach).any():
            return
        scale = size_px / face[0, HEIGHT]
        matrix = similarity_matrix(face[0, :2], random_roll(random), scale, target, flip=random.random() < 0.5)
        pasted = _view(Scene(self.portraits[index], face), matrix, shape)
        alpha = cv2.warpAffine(_PORTRAIT_ALPHA, matrix, shape[::-1])
        tile.picture = cv2.blendLinear(pasted.picture, tile.picture, alpha, 1 - alpha)
        tile.faces = np.concatenate([tile.faces, pasted.faces])


_PORTRAIT_ALPHA = np.clip((63 - np.linalg.norm(np.mgrid[:128, :128] - 63.5, 3, axis=0)) / 12, 0, 1).astype(np.float32)
