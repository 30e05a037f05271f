"""How closely the signals of the test clips follow MediaPipe's reading of the same faces."""

import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from pipelines.training.data import SHARED, WORK
from streamdeid.media import open_source
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.settings import Settings
from streamdeid.signals.noting import FRAME, TRACK, NoteSignals
from streamdeid.signals.reading import CHANGES, POSE, SCORES, SIGNALS, SignalReader, angles_degrees
from streamdeid.vision.finder import Search
from streamdeid.vision.mesh.fitting import Surroundings
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.toolbox import Toolbox

MEDIAPIPE = WORK / "mediapipe" / "bin" / "python"
MOST_FRAMES, EVERY_FRAMES = 480, 2  # of each clip
LARGE_FACE_PX = 90
_CROP_PX, _CROP_FACES = 256, 2.0  # MediaPipe finds a small face only in a crop, whose side is so many faces
_TO_OUR_AXES = np.diag([1, -1, -1])  # MediaPipe's point right, up and towards the camera
_EYES = ((33, 133, 468), (362, 263, 473))  # MediaPipe's points: the corners from left to right, and the iris


def figures() -> dict[str, dict[str, float]]:
    """By the faces' size. A face counts where both could read it."""
    clips = sorted((SHARED / "data" / "clips").glob("*"))
    ours, theirs, sizes_px = map(np.concatenate, zip(*map(_both_readings, clips), strict=True))
    groups = {"all": sizes_px > 0, "large": sizes_px >= LARGE_FACE_PX, "small": sizes_px < LARGE_FACE_PX}
    return {name: _compared(ours[chosen], theirs[chosen]) for name, chosen in groups.items()}


def _compared(ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    is_read = np.isfinite(ours + theirs)
    found: dict[str, float] = {"faces": int(is_read[:, 0].sum())}
    for name, own, other, both in zip(SIGNALS, ours.T, theirs.T, is_read.T, strict=True):
        found[name] = round(float(np.corrcoef(own[both], other[both])[0, 1]), 2)
        if name in POSE:
            found[f"{name}, mean error"] = round(float(np.abs(own - other)[both].mean()), 1)
    return found


def _both_readings(clip: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Our SIGNALS and MediaPipe's, with a row for each face in each frame, and those faces' sizes."""
    settings = Settings(detector="embedded")
    find, note = DetectAndTrack(Search(Toolbox(settings), settings)), NoteSignals(SignalReader(), settings.zones)
    crops, sizes_px = {}, {}
    with open_source(clip) as source:
        for record in note(itertools.islice(find(source.frames()), 0, MOST_FRAMES, EVERY_FRAMES)):
            for face in record.faces:
                key, window = (
                    (face.track, record.frame.index),
                    Window(face.region.centre_px, _CROP_FACES * face.region.size_px, 0),
                )
                crops[key] = Surroundings.read(record.frame, window.centre_px, window.side_px).cut(window, _CROP_PX)
                sizes_px[key] = face.region.size_px
    rows = note.rows()
    rows = rows[np.isfinite(rows[:, -len(SIGNALS)])]
    keys = [(int(row[TRACK]), int(row[FRAME])) for row in rows]
    theirs = _read_by_mediapipe(np.array([crops[key] for key in keys]))
    changes = theirs[:, -len(CHANGES) :]
    is_read = np.isfinite(changes[:, 0])
    for track in np.unique(rows[is_read, TRACK]):
        own = is_read & (rows[:, TRACK] == track)
        changes[own] -= np.median(changes[own], axis=0)
    return rows[:, -len(SIGNALS) :], theirs, np.array([sizes_px[key] for key in keys])


def _read_by_mediapipe(crops: np.ndarray) -> np.ndarray:
    """SIGNALS, with their resting levels still in."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(given := Path(folder, "crops.npy"), crops)
        script, model = Path(__file__).with_name("teacher.py"), SHARED / "models" / "face-landmarker.task"
        subprocess.run([MEDIAPIPE, script, model, given, answer := Path(folder, "readings.npz")], check=True)
        with np.load(answer) as readings:
            rows = list(map(_as_signals, readings["points"], readings["rotations"], readings["scores"]))
    return np.reshape(rows, (-1, len(SIGNALS)))


def _as_signals(points: np.ndarray, rotation: np.ndarray, scores: np.ndarray) -> list[float]:
    shifts = [
        (iris - (left + right) / 2) @ (right - left) / np.square(right - left).sum()
        for left, right, iris in points[np.array(_EYES)]
    ]
    mixed = (sum(weight * scores[at] for at, weight in mix.items()) for mix in (SCORES | CHANGES).values())
    return [*angles_degrees(_TO_OUR_AXES @ rotation @ _TO_OUR_AXES), float(np.mean(shifts)), *mixed]
