"""The scenes that the face detector learns from, with their faces. They are decoded once, then mapped from disk."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.label_boxes import shrunk

X, Y, WIDTH, HEIGHT, ROLL, DOUBTFUL = range(6)  # a face's columns; roll is NaN where unknown
_LARGEST_STORED_FACE_PX = 150
_LEAST_BITS_FROM_A_TEST_SCENE = 9  # of 64


@dataclass
class Scene:
    picture: np.ndarray
    faces: np.ndarray


def corners(faces: np.ndarray) -> np.ndarray:
    """Left, top, right and bottom."""
    return np.c_[faces[:, :2] - faces[:, 2:4] / 2, faces[:, :2] + faces[:, 2:4] / 2]


def _row(box: np.ndarray, points: np.ndarray | None, *, doubtful: bool = False) -> list[float]:
    roll = np.nan
    if points is not None:
        across = points[1] - points[0] + points[4] - points[3]
        down = points[3] + points[4] - points[0] - points[1]
        roll = np.arctan2(across[1] - down[0], across[0] + down[1])
    return [*(box[:2] + box[2:4] / 2), *box[2:4], roll, doubtful]


def teacher_rows(rows: np.ndarray, sure: float) -> np.ndarray:
    return np.reshape([_row(r, r[4:14].reshape(5, 2), doubtful=r[14] < sure) for r in rows], (-1, 6))


def _listed_rows(faces: list[dict[str, Any]]) -> np.ndarray:
    rows = [_row(np.array(face["box"]), np.array(face["landmarks"]) if face["landmarks"] else None) for face in faces]
    return np.reshape(rows, (-1, 6))


def _voc_scene(path: Path) -> Scene:
    """A picture with a Pascal VOC file beside it."""
    rows = []
    for box in ElementTree.parse(path.with_suffix(".xml")).iter("bndbox"):
        left, top, right, bottom = (float(box.findtext(side, "")) for side in ("xmin", "ymin", "xmax", "ymax"))
        if right > left and bottom > top:
            rows.append(_row(np.array([left, top, right - left, bottom - top]), None))
    return Scene(data.decode(path.read_bytes()), np.reshape(rows, (-1, 6)))


def _voc_pictures(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in data.extra_pictures(kind) if path.suffix != ".xml"}


def _original(path: Path, small_copy: Scene | None) -> Scene:
    """Its copy among the shared scenes gives the rolls."""
    scene = _voc_scene(path)
    picture, faces = scene.picture, scene.faces
    if small_copy and len(small_copy.faces):
        centres = small_copy.faces[:, :2] * len(picture) / len(small_copy.picture)
        distances = np.linalg.norm(faces[:, None, :2] - centres, axis=2)
        is_same = distances.min(axis=1) < faces[:, HEIGHT] / 4
        faces[is_same, ROLL] = small_copy.faces[distances.argmin(axis=1)[is_same], ROLL]
    if (scale := max(_LARGEST_STORED_FACE_PX / faces[:, HEIGHT].max(initial=1), 0.45)) < 0.8:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        faces[:, :4] *= scale
    return Scene(picture, faces)


def _named_scenes() -> Iterator[tuple[str, Scene]]:
    originals = _voc_pictures("wider")
    for listed, (picture, faces) in zip(data.scene_index("train"), data.scenes("train"), strict=True):
        name, scene = Path(listed["member"]).stem, Scene(picture, _listed_rows(faces))
        yield name, _original(originals.pop(name), scene) if name in originals else scene
    for name, path in originals.items():
        yield name, _original(path, None)
    for name, found in json.loads((data.WORK / "boxes-extra.json").read_text()).items():
        picture = shrunk(data.decode((data.WORK / name).read_bytes()))
        yield Path(name).stem, Scene(picture, teacher_rows(np.array(found), sure=0.85))


def held_out_scenes() -> Iterator[tuple[np.ndarray, list[dict[str, Any]]]]:
    """In the form of `data.scenes`, for choosing thresholds."""
    for scene in map(_voc_scene, _voc_pictures("wider-held-out").values()):
        yield scene.picture, [{"box": box} for box in np.c_[corners(scene.faces)[:, :2], scene.faces[:, 2:4]]]


def _difference_hash(picture: np.ndarray) -> np.ndarray:
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (9, 8), interpolation=cv2.INTER_AREA)
    return (grey[:, 1:] > grey[:, :-1]).ravel()


def _store(pixels: Path, index: Path) -> None:
    """A data set can hold one photo twice, so whatever looks like a test or held-out scene is left out."""
    unseen = itertools.chain(data.scenes("test"), held_out_scenes())
    hashes, entries = np.array([_difference_hash(picture) for picture, _ in unseen]), []
    with pixels.open("wb") as file:
        for name, scene in _named_scenes():
            if (hashes != _difference_hash(scene.picture)).sum(axis=1).min() >= _LEAST_BITS_FROM_A_TEST_SCENE:
                entries.append([name, file.tell(), scene.picture.shape, scene.faces.tolist()])
                file.write(scene.picture.data)
    index.write_text(json.dumps(entries))


def load_scenes() -> list[Scene]:
    pixels, index = data.WORK / "scenes.rgb", data.WORK / "scenes.json"
    if not index.exists():
        _store(pixels, index)
    mapped = np.memmap(pixels, mode="r")
    return [
        Scene(np.ndarray(shape, np.uint8, mapped, offset), np.reshape(faces, (-1, 6)))
        for _, offset, shape, faces in json.loads(index.read_text())
    ]
