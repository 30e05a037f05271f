"""Read each data set with the labels that its makers gave it. docs/development.md says where the sets go."""

import json
import xml.etree.ElementTree as xml
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.people.labels import HEAD, INSIDE, PERSON, PLATE, VEHICLE, LabelledPicture

EXTRA = data.WORK / "extra"
FACE_TO_HEAD = np.array([-0.17, -0.27, 0.17, 0.04])  # in face widths and heights
CAMVID_CAR, CAMVID_PEOPLE = 8, (9, 10)
CAMVID_TEST_DRIVE = "0016E5"  # the test clip from a moving car is part of it
SCUT_LONG_SIDE_PX = 720


def _read(path: Path) -> np.ndarray:
    return data.decode(path.read_bytes())


def _filled(shape: tuple[int, ...], polygons: list[list[float]]) -> np.ndarray:
    silhouettes = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(silhouettes, [np.rint(np.reshape(polygon, (-1, 2))).astype(np.int32)], INSIDE)
    return silhouettes


def _shared(name: str) -> Iterator[tuple[np.ndarray, dict]]:
    folder = data.SHARED / "data" / name
    with zipfile.ZipFile(folder / "train.zip") as archive:
        for label in json.loads((folder / "train.json").read_text())["pictures"]:
            yield data.decode(archive.read(label["file"])), label


def outlined() -> Iterator[LabelledPicture]:
    for picture, label in _shared("people"):
        labelled = LabelledPicture("outlined", picture)
        labelled.add(label["boxes"], PERSON)
        labelled.add(label["ignore"], PERSON, ignored=True)
        labelled.silhouettes = _filled(picture.shape, [polygon for person in label["polys"] for polygon in person])
        yield labelled


def plates() -> Iterator[LabelledPicture]:
    for picture, label in _shared("plates"):
        labelled = LabelledPicture("plates", picture)
        labelled.add(label["boxes"], PLATE)
        yield labelled


def coco() -> Iterator[LabelledPicture]:
    annotations = json.loads((EXTRA / "coco" / "instances_val2017.json").read_text())["annotations"]
    outlines = {row["image_id"]: row["segmentation"] for row in annotations if not row["iscrowd"]}
    for path in sorted((EXTRA / "coco" / "images").glob("*/*.jpg")):
        labelled = LabelledPicture("coco", picture := _read(path))
        text = (EXTRA / "coco" / "labels" / path.parent.name / f"{path.stem}.txt").read_text()
        rows = np.array(text.split(), float).reshape(-1, 5)[:, 1:] * np.tile(picture.shape[1::-1], 2)
        labelled.add(np.hstack([rows[:, :2] - rows[:, 2:] / 2, rows[:, :2] + rows[:, 2:] / 2]), PERSON)
        labelled.silhouettes = _filled(picture.shape, outlines.get(int(path.stem), []))
        yield labelled


def pennfudan() -> Iterator[LabelledPicture]:
    for path in sorted((EXTRA / "pennfudan" / "PNGImages").glob("*.png")):
        labelled = LabelledPicture("pennfudan", _read(path))
        numbers = _read(EXTRA / "pennfudan" / "PedMasks" / f"{path.stem}_mask.png")[..., 0]
        for number in np.unique(numbers)[1:]:
            left, top, width, height = cv2.boundingRect((numbers == number).view(np.uint8))
            labelled.add([left, top, left + width, top + height], PERSON)
        labelled.silhouettes = np.where(numbers > 0, INSIDE, 0).astype(np.uint8)
        yield labelled


def _pieces(where: np.ndarray) -> np.ndarray:
    rows = cv2.connectedComponentsWithStats(where.view(np.uint8))[2][1:]
    return np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])[rows[:, 4] > 20]


def camvid() -> Iterator[LabelledPicture]:
    for path in sorted(path for split in ("train", "test") for path in (EXTRA / "camvid" / split).glob("*.png")):
        if not path.name.startswith(CAMVID_TEST_DRIVE):
            labelled = LabelledPicture("camvid", _read(path))
            classes = _read(path.parent.with_name(f"{path.parent.name}annot") / path.name)[..., 0]
            people = _pieces(is_person := np.isin(classes, CAMVID_PEOPLE))
            width, height = (people[:, 2:] - people[:, :2]).T
            is_alone = (height > 2.2 * width) & (height > 24)  # people who touch are one piece
            labelled.add(people[is_alone], PERSON)
            labelled.add(people[~is_alone], PERSON, ignored=True)
            labelled.add(_pieces(classes == CAMVID_CAR), VEHICLE)
            labelled.silhouettes = np.where(is_person, INSIDE, 0).astype(np.uint8)
            yield labelled


def scut() -> Iterator[LabelledPicture]:
    paths = sorted((EXTRA / "scut" / "JPEGImages").glob("*.jpg"))
    classrooms, others = ([path for path in paths if part in path.name] for part in ("PartA", "PartB"))
    for path in classrooms[::8] + others[::3]:  # the classrooms are a few cameras' frames
        picture = _read(path)
        scale = min(1.0, SCUT_LONG_SIDE_PX / max(picture.shape))
        labelled = LabelledPicture("scut", cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        boxes = xml.parse(EXTRA / "scut" / "Annotations" / f"{path.stem}.xml").iterfind("object/bndbox")
        sides = ("xmin", "ymin", "xmax", "ymax")
        labelled.add([[float(box.findtext(side, "")) * scale for side in sides] for box in boxes], HEAD)
        yield labelled


def scenes() -> Iterator[LabelledPicture]:
    for picture, faces in data.scenes("train"):
        labelled = LabelledPicture("scenes", picture)
        for left, top, width, height in (face["box"] for face in faces):
            labelled.add([left, top, left + width, top + height] + FACE_TO_HEAD * ([width, height] * 2), HEAD)
        yield labelled


SOURCES: list[Callable[[], Iterator[LabelledPicture]]] = [outlined, pennfudan, camvid, plates, coco, scut, scenes]
