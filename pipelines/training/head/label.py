"""Cut out heads with two mattes each, the head and the whole person, for the matte network to learn from."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.head import sources
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.head import stage
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.fitting import Mesh
from streamdeid.vision.mesh.geometry import transform
from streamdeid.vision.mesh.topology import PARTS

SPAN, SIDE_PX = 3.0, 128  # wider than the stage, to leave room for augmentation
LEAST_FACE_PX, FAIRFACE_COUNT = 44, 1000
_PERSON_PX, _HAIR_PX = 256, 512


class Teachers:
    """MediaPipe's selfie and hair segmenters. Hats and bald heads are only in the first one's answer."""

    def __init__(self) -> None:
        self._person, self._hair = (
            cv2.dnn.readNetFromTFLite(str(sources.FOLDER / name))
            for name in ("selfie_segmentation.tflite", "hair_segmenter.tflite")
        )

    def sample(self, picture: np.ndarray, mesh: Mesh) -> np.ndarray:
        to_picture = stage.stage_of(mesh.window, SPAN).to_picture
        rgb, inside = cut(picture, to_picture, _PERSON_PX), _inside(picture, to_picture, _PERSON_PX)
        # The teachers take a repeated edge for hair, so they see only the part that the picture fills.
        left, top, width, height = cv2.boundingRect(inside)
        filled = np.s_[top : top + height, left : left + width]
        person, hair = (
            cv2.copyMakeBorder(
                cv2.resize(matte, (width, height)),
                *(top, _PERSON_PX - top - height, left, _PERSON_PX - left - width),
                cv2.BORDER_REPLICATE,
            )
            for matte in self._mattes(rgb[filled])
        )
        x, y = stage.places(_PERSON_PX, SPAN)
        points = transform(mesh.points_px, cv2.invertAffineTransform(to_picture))
        face = raster.polygons([cv2.convexHull(points[:, :2].astype(np.float32))[:, 0]], _PERSON_PX)
        turn = (points[PARTS["outline"], 0].mean() - 0.5) * SPAN
        across = np.abs(x - 2 * turn)
        above_neck = raster.ramp(y, 0.16, 0.08) * raster.ramp(across, 0.72, 0.62)
        head = np.maximum(person * np.maximum(above_neck, hair * raster.ramp(across, 1.05, 0.9)), face)
        mattes = (np.dstack([head, np.maximum(person, face)]) * 255).astype(np.uint8)
        layers = rgb, np.dstack([mattes, inside])
        return np.dstack([cv2.resize(layer, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA) for layer in layers])

    def _mattes(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._person.setInput(cv2.dnn.blobFromImage(rgb, 1 / 255, (_PERSON_PX, _PERSON_PX)))
        with_no_last_answer = np.dstack([rgb, np.zeros_like(rgb[..., 0])])
        self._hair.setInput(cv2.dnn.blobFromImage(with_no_last_answer, 1 / 255, (_HAIR_PX, _HAIR_PX)))
        other, hair = self._hair.forward()[0]
        return self._person.forward()[0, 0], raster.ramp(hair - other, -1.5, 1.5)


def _inside(picture: np.ndarray, to_picture: np.ndarray, side_px: int) -> np.ndarray:
    x, y = np.tensordot(to_picture[:, :2], raster.pixel_centres(side_px), 1) + to_picture[:, 2, None, None]
    return np.uint8(255) * ((x > 0) & (y > 0) & (x < picture.shape[1]) & (y < picture.shape[0]))


def parsed() -> Iterator[np.ndarray]:
    for picture, classes, mesh in sources.parsed_portraits():
        person = classes != sources.BACKGROUND
        mattes = np.uint8(255) * np.dstack([person & ~np.isin(classes, sources.NECK_AND_CLOTHES), person])
        to_picture = stage.stage_of(mesh.window, SPAN).to_picture
        layers = [cut(layer, to_picture, SIDE_PX) for layer in (picture, mattes)]
        yield np.dstack([*layers, _inside(picture, to_picture, SIDE_PX)])


def in_scenes(teachers: Teachers) -> Iterator[np.ndarray]:
    for picture, faces in data.scenes("train"):
        boxes = np.reshape([face["box"] for face in faces], (-1, 4))
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        for box, centre in zip(boxes, centres, strict=True):
            is_alone = np.count_nonzero(np.linalg.norm(centres - centre, axis=1) < 1.3 * box[3]) == 1
            corners = np.r_[box[:2], box[:2] + box[2:]]
            if box[3] >= LEAST_FACE_PX and is_alone and (mesh := sources.mesh_in(picture, corners)):
                yield teachers.sample(picture, mesh)


def of_every_group(teachers: Teachers) -> Iterator[np.ndarray]:
    rows = [row for row in data.face_index()[data.HELD_OUT_FACES :] if row["source"] == "fairface"]
    for picture in map(data.indexed_face, rows[:FAIRFACE_COUNT]):
        if mesh := sources.mesh_in(picture, sources.ALIGNED_BOX * len(picture)):
            yield teachers.sample(picture, mesh)


def main() -> None:
    """Each sample is side x side x 6 bytes: RGB, head, person, and where the picture was."""
    cv2.setNumThreads(1)
    teachers = Teachers()
    sets = {"parsed": parsed(), "scenes": in_scenes(teachers), "fairface": of_every_group(teachers)}
    data.save(data.WORK / "heads.npz", {name: np.stack(list(samples)) for name, samples in sets.items()})


if __name__ == "__main__":
    main()
