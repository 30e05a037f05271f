"""From the `detector` setting to a detector."""

import logging
from pathlib import Path

import numpy as np
import onnxruntime

from streamdeid.detection.detector import Detector
from streamdeid.detection.embedded import OUTPUT_STRIDES, EmbeddedDetector
from streamdeid.detection.yunet import YUNET_FILE, YuNetDetector
from streamdeid.errors import StreamdeidError

AUTO_PATIENCE_SECONDS = 2.5  # with the hub library's import, under three
log = logging.getLogger(__name__)


def open_detector(choice: str, *, offline: bool, cuda_index: int | None = None) -> Detector:
    detector: Detector
    note = ""
    match choice.strip().lower():
        case "auto":
            try:
                detector = YuNetDetector(YUNET_FILE.fetch(offline=offline, patience_seconds=AUTO_PATIENCE_SECONDS))
            except StreamdeidError as error:
                detector, note = EmbeddedDetector(cuda_index=cuda_index), f" ({error})"
        case "embedded":
            detector = EmbeddedDetector(cuda_index=cuda_index)
        case "yunet":
            detector = YuNetDetector(YUNET_FILE.fetch(offline=offline, patience_seconds=60))
        case name if name.endswith(".onnx"):
            detector = _from_file(Path(choice), cuda_index)
        case _:
            raise StreamdeidError(f"detector should be auto, embedded, yunet or a .onnx file, not {choice!r}")
    log.info("Detector: %s%s", detector.name, note)
    return detector


def _from_file(path: Path, cuda_index: int | None) -> Detector:
    if not path.is_file():
        raise StreamdeidError(f"{path}: no such detector file")
    try:
        outputs = {output.name for output in onnxruntime.InferenceSession(path).get_outputs()}
        detector = EmbeddedDetector(path, cuda_index) if outputs == set(OUTPUT_STRIDES) else YuNetDetector(path)
        detector.detect(np.zeros((64, 64, 3), np.uint8), detector.sure_score)
    except Exception as error:  # neither runner has one base class for a file it cannot use
        raise StreamdeidError(f"{path}: not a YuNet or streamdeid detector") from error
    detector.name = path.name
    return detector
