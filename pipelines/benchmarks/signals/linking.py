"""How often the signals alone pair a person's smiling portrait with their neutral one."""

from pathlib import Path

import numpy as np

from pipelines.training import data
from streamdeid.media import array_frame
from streamdeid.signals.reading import CHANGES, POSE, SignalReader
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.detectors.embedded import EmbeddedDetector

PORTRAITS = data.SHARED / "data" / "portraits"


def figures() -> dict[str, int]:
    detector, reader = EmbeddedDetector(), SignalReader()
    names = sorted(path.name for path in (PORTRAITS / "neutral").glob("*.jpg"))
    neutral, smiling = (
        np.array([_signals(PORTRAITS / mood / name, detector, reader) for name in names])
        for mood in ("neutral", "smiling")
    )
    return {
        "people": len(names),
        "matched": matched(smiling, neutral),
        "matched_without_angles": matched(smiling[:, len(POSE) :], neutral[:, len(POSE) :]),
    }


def matched(probes: np.ndarray, gallery: np.ndarray) -> int:
    """How many probes lie nearest to their own row of the gallery.

    The attacker learns from everyone else's pair how the signals differ between one person's two portraits.
    """
    count = 0
    for person, probe in enumerate(probes):
        differences = np.delete(probes - gallery, person, axis=0)
        offsets = probe - gallery - differences.mean(axis=0)
        distances = (offsets @ np.linalg.inv(np.cov(differences.T)) * offsets).sum(axis=1)
        count += int(distances.argmin() == person)
    return count


def _signals(path: Path, detector: Detector, reader: SignalReader) -> np.ndarray:
    """Those that a still picture gives. A gaze that cannot be read counts as straight ahead."""
    rgb = data.decode(path.read_bytes())
    face = max(detector.detect(rgb, detector.sure_score), key=lambda face: face.score)
    if (signals := reader.read(array_frame(rgb, 0, 0.0), face)) is None:
        raise ValueError(f"{path}: no mesh fits the face")
    return np.nan_to_num(signals[: -len(CHANGES)])
