"""How unlinkable the strangers are and what they keep, by outside judges. Needs the `judges` extra.

`portraits` are the shared studio portraits. `wild` and `grey` are two CelebA photos of each person, from the training
jobs' extra faces: photos that no network was trained on, though it may have seen others of the same people.
"""

import argparse
import csv
import itertools
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from pipelines.benchmarks.strangers.judges import Judges, Verdict, smile_scores
from pipelines.training import data
from streamdeid import Settings
from streamdeid.media import array_frame
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Weights

PORTRAITS = data.SHARED / "data" / "portraits"


def stated() -> list[dict[str, str]]:
    with (PORTRAITS / "people.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def photos(kind: str, people: int) -> list[np.ndarray]:
    """Two of each person, one after the other."""
    if kind == "portraits":
        pairs = [[PORTRAITS / mood / f"{row['face_id']}.jpg" for mood in ("neutral", "smiling")] for row in stated()]
    else:
        unseen = sorted(data.extra_faces()[1], reverse=True)
        by_person = [list(files) for _, files in itertools.groupby(unseen, lambda file: file.name.split("_")[0])]
        pairs = [files[:2] for files in by_person if len(files) > 1]
    pictures = [data.decode(file.read_bytes()) for pair in pairs[:people] for file in pair]
    return [np.dstack([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3) for rgb in pictures] if kind == "grey" else pictures


def auc(probes: np.ndarray, gallery: np.ndarray) -> float:
    cosines = probes @ gallery.T
    return float(np.mean(np.diag(cosines)[:, None] > cosines[~np.eye(len(cosines), dtype=bool)]))


def figures(kind: str, before: list[Verdict], after: list[Verdict]) -> dict[str, Any]:
    def both(field: str) -> list[np.ndarray]:
        columns = (np.array([getattr(verdict, field) for verdict in verdicts]) for verdicts in (before, after))
        return [column.reshape(-1, 2, *column.shape[1:]) for column in columns]

    real, new = both("identity")
    kept = {"gender_kept": np.equal(*both("is_male"))}
    if kind == "portraits":
        mouths = both("mouth")
        smiles = [smile_scores(mouths[0], judged) > 0 for judged in mouths]
        kept |= {"smile_kept": np.equal(*smiles), "smile_judge_right_on_originals": smiles[0] == (False, True)}
    found: dict[str, Any] = {
        "unprotected": auc(real[:, 1], real[:, 0]),
        "naive": auc(new[:, 1], real[:, 0]),
        "parrot": auc(new[:, 1], new[:, 0]),
        "similarity": (real * new).sum(axis=2).mean(),
        "lookalikes": (new[:, 1] @ new[:, 1].T)[np.triu_indices(len(new), 1)].mean(),
        "years_apart": np.abs(np.subtract(*both("years"))).mean(),
        **{name: same.mean() for name, same in kept.items()},
    }
    if kind == "portraits" and len(real) == len(stated()):
        groups = np.array([row["face_eth"] for row in stated()])
        for group, (name, same) in itertools.product(sorted(set(groups)), kept.items()):
            found[f"{name}, {group} ({np.sum(groups == group)})"] = same[groups == group].mean()
    return {name: round(float(value), 3) for name, value in found.items()}


def nearest_cosines(verdicts: list[Verdict], gallery: np.ndarray) -> dict[str, float]:
    nearest = (np.array([verdict.identity for verdict in verdicts]) @ gallery.T).max(axis=1)
    return {"mean": round(float(nearest.mean()), 3), "most": round(float(nearest.max()), 3)}


def anonymised(pictures: list[np.ndarray], frames: int, **settings: Any) -> list[np.ndarray]:
    """Each picture has a seed of its own, and the same one in every variant."""
    models = Models(chosen := Settings(detector="embedded", seed=0, **settings))
    results = []
    for number, rgb in enumerate(pictures):
        clip = [array_frame(rgb, index, index / 25) for index in range(frames)]
        results.append(next(models.chain(Video(chosen, name=str(number))).in_this_thread(clip)).frame.rgb())
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["portraits", "wild", "grey"])
    parser.add_argument("--people", type=int, default=102)
    parser.add_argument("--region", default="face")
    parser.add_argument("--as-video", action="store_true", help="show each picture twice, so that it is a track")
    parser.add_argument("--ablate", action="store_true", help="also run without each term of the loss in turn")
    parser.add_argument("--copies", action="store_true", help="also find each face's nearest training portrait")
    parser.add_argument("--recogniser", type=Path, default=data.SHARED / "models" / "identity-judge.onnx")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    judge, pictures = Judges(options.recogniser), photos(options.kind, options.people)
    before = [judge(rgb, rgb) for rgb in pictures]
    for term in ["", *Weights.model_fields] if options.ablate else [""]:
        results = anonymised(pictures, 1 + options.as_video, region=options.region, weights={term: 0} if term else {})
        after = [judge(*pair) for pair in zip(results, pictures, strict=True)]
        error = np.mean([np.square(a - b.astype(float)).mean() for a, b in zip(results, pictures, strict=True)])
        found = figures(options.kind, before, after) | {"pixel_error": round(float(np.sqrt(error)), 2)}
        if options.copies:
            gallery = judge.identities(data.synthetic_portraits())
            found |= {"real_to_training": nearest_cosines(before, gallery)}
            found |= {"new_to_training": nearest_cosines(after, gallery)}
        print(f"without {term}" if term else "default", json.dumps(found), flush=True)


if __name__ == "__main__":
    main()
