"""Make training pictures: tiles cut round people, heads and plates, at every size that the network answers for."""

import itertools

import cv2
import numpy as np

from pipelines.training.degrade import degrade, similarity_matrix
from pipelines.training.people.drawn_plates import draw_plate, paste_plate
from pipelines.training.people.labels import (
    CLASS,
    FOLDER,
    HEAD,
    HEAD_BOX,
    IGNORED,
    INSIDE,
    PERSON,
    PLATE,
    UNKNOWN,
    VEHICLE,
    LabelledPicture,
    areas,
)
from streamdeid.core.boxes import shared_table

SIDE_PX = 256
HELD_OUT_EVERY = 20  # one picture in so many is for `measure`
SOURCE_SHARES = {
    "coco": 0.33,
    "outlined": 0.09,
    "pennfudan": 0.04,
    "scenes": 0.17,
    "scut": 0.08,
    "camvid": 0.05,
    "plates": 0.24,
}
WANTED_SIZES_PX = {PERSON: (36, 260), HEAD: (8, 64), PLATE: (18, 130), VEHICLE: (90, 400)}
_PLATE_ASPECTS = (1.4, 2.0, 2.0, 2.4, 3.1, 3.1, 4.7)
_PLATES_PER_ASPECT = 300
_LARGEST_ENLARGEMENT = 1.7
_TILTS = (0.86, 0.11, 0.03)  # the shares of tiles that are upright, slanted and turned any way


def load(*, held_out: bool) -> dict[str, list[LabelledPicture]]:
    paths = {source: sorted((FOLDER / source).glob("[0-9]*.npz")) for source in SOURCE_SHARES}
    return {
        source: [LabelledPicture.load(path) for path in files if (int(path.stem) % HELD_OUT_EVERY == 0) == held_out]
        for source, files in paths.items()
    }


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _moved(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Each box round its turned ellipse, which fits a person better than one round its turned corners."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ matrix[:, :2].T + matrix[:, 2]
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (matrix[:, :2] ** 2).T)
    return np.hstack([centres - halves, centres + halves])


def _warped(labelled: LabelledPicture, matrix: np.ndarray, size: tuple[int, int]) -> LabelledPicture:
    assert labelled.silhouettes is not None
    picture, from_picture = labelled.picture, matrix.copy()
    while abs(np.linalg.det(from_picture[:, :2])) < 0.35 and min(picture.shape[:2]) > 8:  # or it would alias
        picture, from_picture[:, :2] = cv2.pyrDown(picture), from_picture[:, :2] * 2
    picture = cv2.warpAffine(picture, from_picture, size, borderValue=(114, 114, 114))
    silhouettes = cv2.warpAffine(labelled.silhouettes, matrix, size, flags=cv2.INTER_NEAREST)
    objects = labelled.objects.copy()
    whole, objects[:, HEAD_BOX] = _moved(objects[:, :4], matrix), _moved(objects[:, HEAD_BOX], matrix)
    objects[:, :4] = whole.clip(0, size * 2)
    shown = areas(objects) / areas(whole)
    objects[shown < np.where(objects[:, CLASS] == PERSON, 0.25, 0.4), IGNORED] = 1
    return LabelledPicture(labelled.source, picture, objects[shown > 0.02], silhouettes)


def _cut_outs(pictures: list[LabelledPicture]) -> list[tuple[LabelledPicture, np.ndarray]]:
    """The people who are outlined and touch nobody, with their rows."""
    found = []
    for labelled in pictures:
        assert labelled.silhouettes is not None
        people = labelled.objects[(labelled.objects[:, CLASS] == PERSON) & (labelled.objects[:, IGNORED] == 0)]
        for row in people[np.count_nonzero(shared_table(people, people), axis=1) == 1]:
            left, top, right, bottom = row[:4].astype(int)
            is_tall = bottom - top > max(90, 1.4 * (right - left))
            if is_tall and np.isfinite(row).all() and UNKNOWN not in labelled.silhouettes[top:bottom, left:right]:
                found.append((labelled, row))
    return found


class Sampler:
    def __init__(self, pictures: dict[str, list[LabelledPicture]]) -> None:
        self._pictures = pictures
        self._cut_outs = _cut_outs(pictures["coco"] + pictures["outlined"] + 2 * pictures["pennfudan"])
        random = np.random.default_rng(0)
        self._plates = [draw_plate(aspect, random) for aspect in _PLATE_ASPECTS for _ in range(_PLATES_PER_ASPECT)]

    def mosaic(self, random: np.random.Generator) -> LabelledPicture:
        """Up to four tiles. Their seams cut people as doors and cars do."""
        across, down = (
            [0, int(random.integers(80, SIDE_PX - 80)), SIDE_PX] if random.random() < chance else [0, SIDE_PX]
            for chance in (0.75, 0.4)
        )
        silhouettes = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
        whole = LabelledPicture("mosaic", np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8), silhouettes=silhouettes)
        for left, right in itertools.pairwise(across):
            for top, bottom in itertools.pairwise(down):
                tile = self._tile((right - left, bottom - top), random)
                whole.picture[top:bottom, left:right] = tile.picture
                silhouettes[top:bottom, left:right] = np.asarray(tile.silhouettes)
                tile.objects[:, [*range(4), *range(6, 10)]] += [left, top] * 4
                whole.objects = np.vstack([whole.objects, tile.objects])
        for _ in range(random.integers(1, 4) * (random.random() < 0.3)):
            self._paste_person(whole, random)
        return whole

    def _tile(self, size: tuple[int, int], random: np.random.Generator) -> LabelledPicture:
        pictures = self._pictures[random.choice(list(SOURCE_SHARES), p=list(SOURCE_SHARES.values()))]
        labelled = pictures[random.integers(len(pictures))]
        extent = np.array(labelled.picture.shape[1::-1])
        rows = labelled.objects[labelled.objects[:, IGNORED] == 0]
        rows = rows[rows[:, CLASS] == PLATE] if PLATE in rows[:, CLASS] else rows
        centre, scale = random.uniform(0, extent), _log_uniform(random, 0.4, 1.4)
        if len(rows) and random.random() < 0.78:
            row = rows[random.integers(len(rows))]
            wanted_px = min(_log_uniform(random, *WANTED_SIZES_PX[int(row[CLASS])]), 1.2 * max(size))
            scale = min(wanted_px / max((row[2:4] - row[:2]).max(), 1), _LARGEST_ENLARGEMENT)
            scale = max(scale, 0.6 * (size / extent).max())
            centre = (row[:2] + row[2:4]) / 2 + random.uniform(-0.35, 0.35, 2) * size / scale
        room = np.minimum(np.divide(size, 2 * scale), extent / 2)
        # A camera that looks down sees people at any slant, and shortened.
        angle = random.choice([random.normal(0, 0.06), random.normal(0, 0.45), random.uniform(-3.2, 3.2)], p=_TILTS)
        middle = np.divide(size, 2)
        matrix = similarity_matrix(centre.clip(room, extent - room), angle, scale, middle, flip=random.random() < 0.5)
        stretch = np.exp(random.normal(0, 0.3 if random.random() < 0.15 else 0.08) * np.array([0.5, -0.5]))
        matrix = matrix * stretch[:, None] + np.c_[np.zeros((2, 2)), middle * (1 - stretch)]
        tile = _warped(labelled, matrix, size)
        self._paste_plates(tile, random)
        return tile

    def _paste_plates(self, tile: LabelledPicture, random: np.random.Generator) -> None:
        aspects = np.array(_PLATE_ASPECTS)
        for box in tile.boxes(PLATE):
            if random.random() < 0.25:
                alike = np.abs(np.log(aspects * (box[3] - box[1]) / (box[2] - box[0])) + random.normal(0, 0.2)).argmin()
                plate = self._plates[_PLATES_PER_ASPECT * alike + random.integers(_PLATES_PER_ASPECT)]
                paste_plate(tile.picture, box, plate, random)
        for vehicle in tile.boxes(VEHICLE):
            size, plate = vehicle[2:] - vehicle[:2], self._plates[random.integers(len(self._plates))]
            aspect = plate.shape[1] / plate.shape[0]
            half = size.min() * random.uniform(0.04, 0.075) * np.array([aspect, 1]) / aspect**0.4
            centre = vehicle[:2] + size * random.uniform((0.25, 0.5), (0.75, 0.8))
            box = np.r_[centre - half, centre + half]
            is_free = not shared_table(box[None], np.vstack([tile.boxes(PERSON), tile.boxes(PLATE)])).any()
            if half[0] > 7 and is_free and random.random() < (0.15 if tile.source == "plates" else 0.6):
                paste_plate(tile.picture, box, plate, random)
                tile.add(box, PLATE)

    def _paste_person(self, onto: LabelledPicture, random: np.random.Generator) -> None:
        labelled, row = self._cut_outs[random.integers(len(self._cut_outs))]
        left, top, right, bottom = row[:4].astype(int)
        person = LabelledPicture("", labelled.picture[top:bottom, left:right], np.stack([row, row]))
        assert labelled.silhouettes is not None and onto.silhouettes is not None
        person.silhouettes = labelled.silhouettes[top:bottom, left:right]
        person.objects[1] = [*row[HEAD_BOX], HEAD, 0, *[np.nan] * 4]
        person.objects[:, [*range(4), *range(6, 10)]] -= [left, top] * 4
        scale = min(_log_uniform(random, 40, 220) / (bottom - top), 1.3)
        centre, place = np.array([right - left, bottom - top]) / 2, random.uniform(16, SIDE_PX - 16, 2)
        matrix = similarity_matrix(centre, random.normal(0, 0.08), scale, place, flip=random.random() < 0.5)
        person = _warped(person, matrix, (SIDE_PX, SIDE_PX))
        assert person.silhouettes is not None
        alpha = cv2.GaussianBlur((person.silhouettes == INSIDE).astype(np.float32), (3, 3), 0.7)
        lit = cv2.convertScaleAbs(person.picture, alpha=random.uniform(0.55, 1.1))
        onto.picture = cv2.blendLinear(lit, onto.picture, alpha, 1 - alpha)
        onto.silhouettes[alpha > 0.5] = INSIDE
        for other in onto.objects:
            left, top, right, bottom = other[:4].astype(int)
            if alpha[top : bottom + 1, left : right + 1].sum() > 0.6 * (right - left + 1) * (bottom - top + 1):
                other[IGNORED] = 1
        onto.objects = np.vstack([onto.objects, person.objects])


def as_surveillance(picture: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Behind railings, in coloured light, or with a night camera's grain, on top of the usual faults."""
    picture = picture.copy()
    if random.random() < 0.08:
        bars = picture if random.random() < 0.7 else picture.swapaxes(0, 1)
        spacing, colour = int(random.integers(9, 50)), random.uniform(10, 220) + random.normal(0, 10, 3)
        bars[:, np.arange(SIDE_PX) % spacing < random.integers(1, 2 + spacing // 5)] = colour.clip(0, 255)
    if random.random() < 0.06:
        picture = cv2.transform(picture, np.diag(random.permutation([1, *random.uniform(0.1, 0.7, 2)])))
    picture = degrade(picture, random)
    if random.random() < 0.05:
        grain = random.standard_normal((SIDE_PX, SIDE_PX, 1), np.float32) * random.uniform(8, 20)
        picture = (picture + grain).clip(0, 255).astype(np.uint8)
    return picture
