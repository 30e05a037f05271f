"""What a video's search loses to the gate at its worst: a face that shows in one frame, in which everything changed.

It counts the true faces that the plain search is sure of, and those of them that the gated search leaves uncovered.
Choose a detector's `least_gate_logit` with `--held-out`, never on the test scenes.
"""

import argparse
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.degrade import as_video
from pipelines.training.face_scenes import held_out_scenes
from streamdeid.core.boxes import areas, overlaps, shared_areas
from streamdeid.core.regions import Region
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.video_search import VideoSearch
from streamdeid.vision.tracker import WEAK_SHARE

LIGHTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "as it is": lambda rgb: rgb,
    "dim video": lambda rgb: as_video(rgb // 3, np.random.default_rng(int(rgb[0].sum()))),
}
SHEET_COLUMNS, TILE_PX, PORTRAIT_PX = 8, 75, 26  # the face is about 16 px, and each lies otherwise on the grid


def sure_boxes(detector: Detector, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The plain search's, and the gated search's after a blank frame."""
    least_score = WEAK_SHARE * detector.sure_score
    search = VideoSearch(detector, least_score=least_score, sure_score=detector.sure_score)
    search.detect(np.zeros_like(rgb))

    def sure(faces: list[Region]) -> np.ndarray:
        return np.reshape([face.box_px for face in faces if face.score >= detector.sure_score], (-1, 4))

    return sure(detector.detect(rgb, least_score)), sure(search.detect(rgb))


def count(tally: Counter[str], box: np.ndarray, plain: np.ndarray, gated: np.ndarray) -> None:
    by_plain, by_gated = (
        bool(((shared_areas(box, found) > 0.5 * areas(box)) & (overlaps(box, found) > 0.25)).any())
        for found in (plain, gated)
    )
    tally.update(plain=by_plain, lost=by_plain and not by_gated, gained=by_gated and not by_plain)


def scene_figures(detector: Detector, scenes: Iterator[tuple[np.ndarray, list[dict[str, Any]]]]) -> dict[str, Any]:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for (picture, faces), (light, lit) in ((scene, light) for scene in scenes for light in LIGHTS.items()):
        found = sure_boxes(detector, lit(picture))
        for x, y, width, height in (face["box"] for face in faces):
            size = "under 16 px" if height < 16 else "16 to 31 px" if height < 32 else "32 px and up"
            count(tallies[f"{light}, {size}"], np.array([x, y, x + width, y + height]), *found)
    return dict(sorted(tallies.items()))


def group_figures(detector: Detector) -> dict[str, Any]:
    """Held-out FairFace portraits, many to a sheet, since a small picture is not gated. Both lights count."""
    labels, tallies = data.fairface_labels(), defaultdict[str, Counter[str]](Counter)
    held_out = zip(data.face_index()[: data.HELD_OUT_FACES], data.faces(), strict=False)
    people = [(labels[row["member"]], picture) for row, picture in held_out if row["member"] in labels]
    for start, lit in itertools.product(range(0, len(people), SHEET_COLUMNS**2), LIGHTS.values()):
        sheet, placed = np.zeros((SHEET_COLUMNS * TILE_PX,) * 2 + (3,), np.uint8), []
        for index, (label, picture) in enumerate(people[start : start + SHEET_COLUMNS**2]):
            top, left = (TILE_PX * place for place in divmod(index, SHEET_COLUMNS))
            small = cv2.resize(picture, (PORTRAIT_PX, PORTRAIT_PX), interpolation=cv2.INTER_AREA)
            tile = cv2.copyMakeBorder(small, 24, 25, 24, 25, cv2.BORDER_REPLICATE)
            sheet[top : top + TILE_PX, left : left + TILE_PX] = tile
            placed.append((label, np.array([left + 30, top + 30, left + 44, top + 46])))
        found = sure_boxes(detector, lit(sheet))
        for label, box in placed:
            count(tallies[label["race"]], box, *found)
            count(tallies[label["gender"]], box, *found)
    return dict(sorted(tallies.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("detector", nargs="?", default="embedded")
    parser.add_argument("--least-logit", type=float, help="in place of the detector's own")
    parser.add_argument("--held-out", action="store_true", help="on the scenes that training leaves out")
    arguments = parser.parse_args()
    detector = open_detector(arguments.detector, offline=False)
    if arguments.least_logit is not None:
        detector.least_gate_logit = arguments.least_logit
    if arguments.held_out:
        figures = scene_figures(detector, held_out_scenes())
    else:
        figures = scene_figures(detector, data.scenes("test")) | group_figures(detector)
    for name, tally in figures.items():
        print(name, json.dumps(tally))


if __name__ == "__main__":
    main()
