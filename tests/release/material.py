"""Small archives, two different people, and ways to read a release."""

import hashlib
import json

import numpy as np
from PIL import Image

from streamdeid import Settings, anonymise
from streamdeid.media import open_source
from tests import faces

SIZE = (320, 144)
LEFT, RIGHT = (80, 72), (236, 72)


def quick(source, output=None, report=None, **settings):
    return anonymise(source, output, Settings(**{"detector": "embedded", "mode": "solid"} | settings), report=report)


def middle(centre):
    return np.r_[np.subtract(centre, 18), np.add(centre, 18)]


def people(her=None, him=None):
    """The astronaut and the man in the car, each centred where asked."""
    picture = faces.backdrop(*SIZE)
    if her:
        faces.add_face(picture, her, 64)
    if him:
        picture[him[1] - 56 : him[1] + 56, him[0] - 46 : him[0] + 46] = faces.talking_head(1)[0][8:120, 42:134]
    return picture


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def pictures(path):
    with open_source(path) as source:
        return [frame.rgb() for frame in source.frames()]


def untouched(source, output, centre):
    """Frame by frame."""
    return [faces.is_untouched(*pair, middle(centre)) for pair in zip(pictures(source), pictures(output), strict=True)]


def is_painted(rgb, box):
    left, top, right, bottom = box
    return (
        np.quantile(np.abs(rgb[top + 2 : bottom - 2, left + 2 : right - 2].astype(int) - 24), 0.95) < 12
    )  # encoding rings a little


def manifest(folder):
    """By name, having checked that it tells the truth about the folder."""
    rows = {row["file"]: row for row in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())}
    present = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    hashes = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in present.items()}
    del hashes["manifest.jsonl"], hashes["manifest.csv"]
    assert {name: row["sha256"] for name, row in rows.items() if row["sha256"]} == hashes
    return rows


def redone(report):
    return sorted(file["input"].rpartition("/")[2] for file in report["files"] if not file["resumed"])


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
