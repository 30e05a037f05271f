"""A drawn street, and a stand-in detector that finds its figures by their colours."""

import cv2
import numpy as np

from streamdeid import Settings
from streamdeid.core.terms import USERS_OWN
from streamdeid.media import array_frame
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video
from streamdeid.vision.people.detector import Found, PeopleDetector

SIZE = (256, 144)
COAT, HAIR, PLATE, UNSEEN = (220, 30, 30), (230, 200, 30), (30, 30, 230), (20, 200, 210)
_GROUND = cv2.resize(np.random.default_rng(0).integers(70, 170, (18, 32, 1), np.uint8), SIZE)[..., None].repeat(
    3, axis=2
)


def street():
    return _GROUND.copy()


def with_figure(picture, x, coat=COAT, hair=HAIR):
    picture[42:110, max(x - 10, 0) : x + 10] = coat
    picture[30:42, max(x - 5, 0) : x + 5] = hair
    return picture


def head(x):
    return np.s_[31:41, x - 4 : x + 4]


def trunk(x):
    return np.s_[46:80, x - 8 : x + 8]


def painted(rgb):
    return (np.abs(rgb.astype(int) - 24) <= 8).all(axis=2)


def _boxes(flags):
    rows = cv2.connectedComponentsWithStats(flags.view(np.uint8))[2][1:]
    return np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])[rows[:, 4] > 30].astype(float)


class ColourDetector(PeopleDetector):
    name, terms = "colours", USERS_OWN

    def __init__(self):
        self.files, self.sure_scores = {}, dict.fromkeys(("people", "heads", "plates"), 0.5)

    def detect(self, rgb, least_share):
        coat, hair, plate = ((np.abs(rgb.astype(int) - colour) < 40).all(axis=2) for colour in (COAT, HAIR, PLATE))
        people = _boxes(coat) - (0, 12, 0, 0)
        tops = np.column_stack([people[:, 0] + 5, people[:, 1], people[:, 2] - 5, people[:, 1] + 12])
        rows = {"people": people, "heads": _boxes(hair), "plates": _boxes(plate)}
        rows = {kind: np.c_[boxes, np.full(len(boxes), 0.9)] for kind, boxes in rows.items()}
        return Found(rows | {"people": np.hstack([rows["people"], tops])})


def anonymised(pictures, rate=10, **settings):
    """The pictures that come out, and the tally."""
    video = Video(Settings(**{"mode": "solid", "detector": "embedded"} | settings))
    frames = (array_frame(rgb, index, index / rate) for index, rgb in enumerate(pictures))
    return [safe.frame.rgb() for safe in Models(video.settings).chain(video).in_this_thread(frames)], video.tally
