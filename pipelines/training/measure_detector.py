"""A detector's average precision on the test scenes, and its recall on held-out FairFace pictures by group."""

import argparse
import json
from collections import defaultdict

import cv2
import numpy as np

from pipelines.training import data
from streamdeid.core.boxes import overlaps
from streamdeid.core.regions import Region
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.tracker import WEAK_SHARE, counts_in_a_still

HEIGHTS_PX = (32, 16)
LEAST_SCORE = 0.1


def outcomes(found: list[Region], faces: list[dict], least_px: int) -> tuple[list[tuple[float, bool]], int]:
    """Each counted detection's score and whether it was right, and how many faces there were to find."""
    boxes = np.reshape([face["box"] for face in faces], (-1, 4)).astype(float)
    counted = (boxes[:, 3] >= least_px) & ~np.array([face.get("ignore", False) for face in faces], bool)
    boxes[:, 2:] += boxes[:, :2]
    free, rows = np.ones(len(boxes), bool), []
    for detection in found:
        overlap = np.r_[overlaps(detection.box_px, boxes) * free, 0]
        if overlap[best := overlap.argmax()] >= 0.5:
            free[best] = False
            if counted[best]:
                rows.append((detection.score, True))
        elif detection.box_px[3] - detection.box_px[1] >= least_px:
            rows.append((detection.score, False))
    return rows, int(counted.sum())


def _as_in_a_still(detector: Detector, found: list[Region]) -> list[Region]:
    return [face for face in found if counts_in_a_still(face, detector.sure_score)]


def scene_figures(detector: Detector) -> dict[str, dict[str, float]]:
    scenes = [(detector.detect(picture, LEAST_SCORE), faces) for picture, faces in data.scenes("test")]
    figures = {}
    for least_px in HEIGHTS_PX:
        per_scene = [outcomes(found, faces, least_px) for found, faces in scenes]
        _, right = np.array(sorted((row for rows, _ in per_scene for row in rows), reverse=True)).T
        total = sum(count for _, count in per_scene)
        covered = [outcomes(_as_in_a_still(detector, found), faces, least_px)[0] for found, faces in scenes]
        hits = np.array([is_right for rows in covered for _, is_right in rows])
        precision = np.cumsum(right) / np.arange(1, len(right) + 1)
        figures[f"{least_px} px and up"] = {
            "average_precision": round((np.maximum.accumulate(precision[::-1])[::-1] * right).sum() / total, 3),
            "recall_at_default": round(hits.sum() / total, 3),
            "false_per_picture_at_default": round((~hits).sum() / len(scenes), 2),
        }
    return figures


def group_recall(detector: Detector) -> dict[str, dict[str, float]]:
    """Nearly every full-size portrait is found, so each is also tried with its face at about 16 px, and dimmed."""
    labels, hits = data.fairface_labels(), defaultdict(list)
    for row, picture in zip(data.face_index()[: data.HELD_OUT_FACES], data.faces(), strict=False):
        if label := labels.get(row["member"]):
            small = cv2.resize(picture, (26, 26), interpolation=cv2.INTER_AREA)
            found = [_finds_middle(detector, version) for version in (picture, small, small // 3)]
            for group in (label["race"], label["gender"]):
                hits[group].append(found)
    names = ("full_size", "16_px", "16_px_dim")
    return {
        group: {"faces": len(rows), **dict(zip(names, np.mean(rows, axis=0).round(3), strict=True))}
        for group, rows in sorted(hits.items())
    }


def _finds_middle(detector: Detector, picture: np.ndarray) -> bool:
    padded = cv2.copyMakeBorder(np.asarray(picture), 32, 32, 32, 32, cv2.BORDER_REPLICATE)
    faces = _as_in_a_still(detector, detector.detect(padded, WEAK_SHARE * detector.sure_score))
    return any(np.abs(face.centre_px - len(padded) / 2).max() < len(picture) / 4 for face in faces)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", nargs="?", default="embedded")
    chosen = open_detector(parser.parse_args().detector, offline=False)
    print(json.dumps({"scenes": scene_figures(chosen), "groups": group_recall(chosen)}, indent=1))
