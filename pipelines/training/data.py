"""Where the training data lives, and how its archives are read."""

import csv
import json
import os
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("STREAMDEID_SHARED", CHECKOUT.parent / "shared"))
WORK = Path(os.environ.get("STREAMDEID_WORK", CHECKOUT / "work"))
TRAINED_EXTRA_FACES = 36_000
WEIGHTS = CHECKOUT / "streamdeid" / "weights"
HELD_OUT_FACES = 1000  # the first rows of the face index are never trained on


def decode(encoded: bytes) -> np.ndarray:
    """RGB, like every picture in the project."""
    picture = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB)
    if picture is None:
        raise ValueError("not a picture")
    return picture


@cache
def _archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _table(name: str) -> list[dict[str, str]]:
    with (SHARED / "data" / "faces" / name).open(newline="") as file:
        return list(csv.DictReader(file))


def face_index() -> list[dict[str, str]]:
    return _table("index.csv")


def fairface_labels() -> dict[str, dict[str, str]]:
    return {row["member"]: row for row in _table("fairface-labels.csv")}


def indexed_face(row: dict[str, str]) -> np.ndarray:
    return decode(_archive(SHARED / "data" / "faces" / row["shard"]).read(row["member"]))


def faces() -> np.ndarray:
    """N x 128 x 128 x 3, in the order of the index, decoded once and then mapped from disk."""
    path = WORK / "faces.npy"
    if not path.exists():
        save(path, np.stack([indexed_face(row) for row in face_index()]))
    return np.load(path, mmap_mode="r")


def synthetic_portraits() -> Iterator[np.ndarray]:
    for name in ("studio.zip", "varied.zip"):
        archive = _archive(SHARED / "data" / "synthetic" / name)
        for member in archive.namelist():
            yield decode(archive.read(member))


def scene_index(split: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (SHARED / "data" / "scenes" / f"{split}.jsonl").read_text().splitlines()]


def scenes(split: str) -> Iterator[tuple[np.ndarray, list[dict[str, Any]]]]:
    folder = SHARED / "data" / "scenes"
    for scene in scene_index(split):
        yield decode(_archive(folder / scene.get("shard", f"{split}.zip")).read(scene["member"])), scene["faces"]


def extra_pictures(kind: str) -> list[Path]:
    """Unlabelled pictures that the trainer has put in WORK/extra/KIND, for the teachers to label."""
    return sorted(path for path in (WORK / "extra" / kind).rglob("*") if path.is_file())


def extra_faces() -> tuple[list[Path], list[Path]]:
    """Those that are trained on, and the rest."""
    extra = extra_pictures("faces")
    shuffled = [extra[i] for i in np.random.default_rng(0).permutation(len(extra))]
    return shuffled[:TRAINED_EXTRA_FACES], shuffled[TRAINED_EXTRA_FACES:]


def save(path: Path, content: np.ndarray | dict[str, np.ndarray]) -> None:
    """Whole or not at all, so that a file's presence means its job is done."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    if isinstance(content, dict):
        np.savez(partial, allow_pickle=False, **content)
    else:
        np.save(partial, content)
    partial.replace(path)
