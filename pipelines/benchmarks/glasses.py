"""Whether faces in real glasses are found, and how much identity the kept glasses carry.

    python -m pipelines.benchmarks.glasses

The wearers are held-out faces, model-labelled. Each is a still picture, anonymised by the compact pack and by a copy
that lacks the glasses network and so draws over them.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.glasses_rows import CLEAR_LENSES, DARK_LENSES
from streamdeid import Settings
from streamdeid.media import array_frame
from streamdeid.pipeline.models import Models
from streamdeid.replacers.packs.compact.glasses import GLASSES_FILE
from streamdeid.replacers.replacer import Video
from streamdeid.vision.mesh.geometry import recognition_window
from streamdeid.vision.recogniser import Recogniser

_POINTS = [f"{point}_{axis}" for point in ("eye_l", "eye_r", "nose", "mouth_l", "mouth_r") for axis in "xy"]
_ZOOM, _BORDER_PX = 1.5, 24  # the stored crops are small and tight


class Wearer(NamedTuple):
    rgb: np.ndarray
    five_points_px: np.ndarray


def wearers(rows: list[int]) -> list[Wearer]:
    index, chosen = data.face_index(), []
    for entry in (index[row] for row in rows if row < data.HELD_OUT_FACES):
        rgb = cv2.resize(data.indexed_face(entry), None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_CUBIC)
        points_px = np.reshape([float(entry[name]) for name in _POINTS], (5, 2)) * _ZOOM + _BORDER_PX
        chosen.append(Wearer(np.pad(rgb, ((_BORDER_PX,) * 2, (_BORDER_PX,) * 2, (0, 0))), points_px))
    return chosen


def figures(people: list[Wearer], pack: str, judge: Recogniser) -> dict[str, float]:
    """Each wearer has a seed of their own, and the same one with every pack."""
    models = Models(settings := Settings(detector="embedded", seed=0, pack=pack))
    cosines, untouched = [], 0
    for number, (rgb, points_px) in enumerate(people):
        (record,) = models.chain(Video(settings, name=str(number))).in_this_thread([array_frame(rgb, 0, 0.0)])
        window, result = recognition_window(points_px), record.frame.rgb()
        cosines.append(judge.embed(rgb, window) @ judge.embed(result, window))
        (left, top), (right, bottom) = points_px.min(axis=0).astype(int), points_px.max(axis=0).astype(int)
        untouched += np.array_equal(rgb[top:bottom, left:right], result[top:bottom, left:right])
    return {"wearers": len(people), "missed": untouched, "cosine": round(float(np.mean(cosines)), 3)}


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    judge = Recogniser(data.SHARED / "models" / "identity-judge.onnx", "judge")
    with tempfile.TemporaryDirectory() as folder:
        without = shutil.copytree(data.WEIGHTS, Path(folder, "pack"), ignore=shutil.ignore_patterns(GLASSES_FILE))
        for lenses, people in (("clear", wearers(CLEAR_LENSES)), ("dark", wearers(DARK_LENSES))):
            for way, pack in (("kept", "compact"), ("drawn over", str(without))):
                print(f"{lenses} lenses, {way}", json.dumps(figures(people, pack, judge)), flush=True)


if __name__ == "__main__":
    main()
