"""How many faces are covered in hard pictures, without the other views and with them.

Test scenes are shrunk, spoilt in each way, and put through H.264. Each counts as a still picture.
"""

import argparse
import itertools
import json
from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.degrade import as_video
from pipelines.training.hard_conditions import CONDITIONS, Spoilt
from streamdeid.core.boxes import areas, shared_areas
from streamdeid.core.regions import boxes_of
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.other_views import OtherViews
from streamdeid.vision.tracker import WEAK_SHARE, counts_in_a_still

LONG_SIDE_PX, SMALLEST_FACE_PX = 400, 32


def scenes() -> Iterator[Spoilt]:
    """Those with several faces, none of them small."""
    for picture, faces in data.scenes("test"):
        scale = LONG_SIDE_PX / max(picture.shape)
        boxes = np.reshape([face["box"] for face in faces], (-1, 4)) * scale
        if len(boxes) > 1 and boxes[:, 3].min() >= SMALLEST_FACE_PX:
            small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            yield small, np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]


def figures(detector: Detector, rgb: np.ndarray, boxes: np.ndarray) -> Counter[str]:
    least_score = WEAK_SHARE * detector.sure_score
    plain = detector.detect(rgb, least_score)
    with_views = OtherViews(detector, least_score=least_score, sure_score=detector.sure_score).added_to(plain, rgb)
    tally = Counter(faces=len(boxes))
    for name, faces in (("plain", plain), ("views", with_views)):
        found = boxes_of([face for face in faces if counts_in_a_still(face, detector.sure_score)])
        tally[name] = sum(bool((shared_areas(box, found) > 0.6 * areas(box)).any()) for box in boxes)
        tally[f"{name}_elsewhere"] = sum(not shared_areas(box, boxes).any() for box in found)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("detector", nargs="?", default="embedded")
    parser.add_argument("--scenes", type=int, default=20)
    arguments = parser.parse_args()
    detector = open_detector(arguments.detector, offline=False)
    chosen, random = list(itertools.islice(scenes(), arguments.scenes)), np.random.default_rng(0)
    for name, condition in CONDITIONS.items():
        tally = Counter[str]()
        for rgb, boxes in itertools.starmap(condition, chosen):
            tally.update(figures(detector, as_video(rgb, random), boxes))
        print(name, json.dumps(tally | Counter(scenes=len(chosen))), flush=True)


if __name__ == "__main__":
    main()
