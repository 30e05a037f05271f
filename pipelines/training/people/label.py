"""Complete each data set's labels with the teachers'. Name sources as arguments to label only those."""

import sys

import cv2
import numpy as np

from pipelines.training.people.labels import (
    BACKGROUND,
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
from pipelines.training.people.sources import SOURCES
from pipelines.training.people.teachers import HeadsTeacher, PeopleTeacher, without_duplicates
from streamdeid.core.boxes import overlap_table, shared_table

SURE_PERSON, SURE_HEAD, POSSIBLE_HEAD = 0.45, 0.55, 0.25
SMALLEST_CROPPED_PERSON_PX, MOST_CROPS = 30, 10
HAS_PEOPLE = {"outlined", "coco"}  # the sources whose own boxes are near complete
BODY_BELOW_HEAD = np.array([-1.0, -0.1, 1.0, 6.0])  # in head sizes


def add_people(labelled: LabelledPicture, teacher: PeopleTeacher) -> None:
    people, vehicles = teacher.people_and_vehicles(labelled.picture)
    new = people[overlap_table(people, labelled.boxes(PERSON)).max(axis=1, initial=0) < 0.35]
    is_sure = (new[:, 4] >= SURE_PERSON) & (labelled.source not in HAS_PEOPLE)
    labelled.add(new[is_sure, :4], PERSON)
    labelled.add(new[~is_sure, :4], PERSON, ignored=True)
    labelled.add(vehicles[vehicles[:, 4] >= 0.4, :4], VEHICLE)
    if labelled.source != "plates":
        labelled.add(vehicles[:, :4], PLATE, ignored=True)
        labelled.add(labelled.boxes(VEHICLE), PLATE, ignored=True)


def add_heads(labelled: LabelledPicture, teacher: HeadsTeacher) -> None:
    """The teacher sees small heads only in a crop, so each person without a head yet gets one."""
    people, found, crops = labelled.boxes(PERSON), np.zeros((0, 5)), 0
    for person in people[np.argsort(-areas(people))]:
        side = (person[2:] - person[:2]).max()
        known = np.vstack([labelled.boxes(HEAD), found[found[:, 4] >= SURE_HEAD, :4]])
        if side >= SMALLEST_CROPPED_PERSON_PX and crops < MOST_CROPS and not head_fit(person[None], known).any():
            centre = (person[:2] + person[2:]) / 2
            window = np.tile(centre, 2) + np.array([-0.8, -0.68, 0.8, 0.6]) * side
            found, crops = np.vstack([found, teacher.heads(labelled.picture, window)]), crops + 1
    found = without_duplicates(found, POSSIBLE_HEAD, 0.3)
    new = found[overlap_table(found, labelled.boxes(HEAD)).max(axis=1, initial=0) < 0.2]
    labelled.add(new[new[:, 4] >= SURE_HEAD, :4], HEAD)
    labelled.add(new[new[:, 4] < SURE_HEAD, :4], HEAD, ignored=True)


def head_fit(people: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """People x heads: above 0 where the head is inside the box and at its top, and higher nearer the middle."""
    size, head_size = (people[:, 2:] - people[:, :2])[:, None], (heads[:, 2:] - heads[:, :2])[None]
    inside = shared_table(people, heads) / areas(heads)
    drop = np.abs(heads[:, 1] - people[:, None, 1]) / head_size[..., 1].clip(min=1)
    aside = np.abs(heads[:, [0, 2]].mean(axis=1) - people[:, [0, 2]].mean(axis=1)[:, None]) / size[..., 0].clip(min=1)
    is_possible = (inside > 0.7) & (drop < 0.8) & (head_size.max(axis=2) > size.max(axis=2) / 11)
    return is_possible * (2 - drop - 2 * aside).clip(min=0.01)


def pair_heads(labelled: LabelledPicture) -> None:
    """Where a person has no head, or a head no person, the missing part is ignored rather than taught as absent."""
    rows = np.flatnonzero((labelled.objects[:, CLASS] == PERSON) & (labelled.objects[:, IGNORED] == 0))
    heads, unpaired = labelled.boxes(HEAD), np.ones(len(labelled.boxes(HEAD)), bool)
    fit = head_fit(labelled.objects[rows, :4], heads)
    while fit.any():
        person, head = np.unravel_index(fit.argmax(), fit.shape)
        labelled.objects[rows[person], HEAD_BOX], unpaired[head] = heads[head], False
        fit[person], fit[:, head] = 0, 0
    headless = labelled.objects[rows][np.isnan(labelled.objects[rows, HEAD_BOX.start]), :4]
    headless[:, 3] = np.minimum(headless[:, 3], headless[:, 1] + (headless[:, 2] - headless[:, 0]) * 0.9)
    labelled.add(headless, HEAD, ignored=True)
    if labelled.source != "scut":
        labelled.add(labelled.boxes(PERSON, ignored=True), HEAD, ignored=True)
    loose = heads[unpaired]
    labelled.add(loose + BODY_BELOW_HEAD * np.tile(loose[:, 2:] - loose[:, :2], 2), PERSON, ignored=True)


def complete_silhouettes(labelled: LabelledPicture) -> None:
    """A box without an outline is unknown inside, but for its head and the chest of someone upright."""
    outlined = labelled.silhouettes
    known = np.full(labelled.picture.shape[:2], BACKGROUND, np.uint8) if outlined is None else outlined
    silhouettes = known.copy()
    for row in labelled.objects[labelled.objects[:, CLASS] == PERSON]:
        left, top, right, bottom = np.rint(row[:4]).clip(min=0).astype(int)
        inside = known[top:bottom, left:right]
        spans_box = inside.size and inside.any(axis=0).mean() > 0.9 and inside.any(axis=1).mean() > 0.9
        if row[IGNORED] or not spans_box:
            silhouettes[top:bottom, left:right] = np.maximum(inside, UNKNOWN)
    for row in labelled.objects[labelled.objects[:, IGNORED] == 0]:
        centre, size = (row[:2] + row[2:4]) / 2, row[2:4] - row[:2]
        if row[CLASS] == PERSON and np.isfinite(row[HEAD_BOX]).all() and size[1] > 1.8 * size[0]:
            head_x, head_height = row[HEAD_BOX][::2].mean(), np.ptp(row[HEAD_BOX][1::2])
            centre = np.array([(head_x + centre[0]) / 2, row[HEAD_BOX][3] + head_height])
            size = np.array([0.5 * size[0], 2.4 * head_height])
        elif row[CLASS] != HEAD:
            continue
        cv2.ellipse(silhouettes, (centre.tolist(), (0.8 * size).tolist(), 0), INSIDE, cv2.FILLED)
    labelled.silhouettes = silhouettes


def main() -> None:
    cv2.setNumThreads(1)
    people_teacher, heads_teacher = PeopleTeacher(), HeadsTeacher()
    for source in (source for source in SOURCES if source.__name__ in sys.argv[1:] or len(sys.argv) == 1):
        for number, labelled in enumerate(source()):
            if not (path := FOLDER / labelled.source / f"{number:05}.npz").exists():
                add_people(labelled, people_teacher)
                if labelled.source != "scut":
                    add_heads(labelled, heads_teacher)
                pair_heads(labelled)
                complete_silhouettes(labelled)
                labelled.save(path)
        print(f"labelled {source.__name__}", flush=True)


if __name__ == "__main__":
    main()
