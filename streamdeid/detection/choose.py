"""From the `detector` setting to a detector."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from streamdeid.detection.detector import Detector
from streamdeid.detection.embedded import OUTPUT_STRIDES, EmbeddedDetector
from streamdeid.detection.scrfd import ScrfdDetector
from streamdeid.detection.yunet import YUNET_FILE, YuNetDetector
from streamdeid.downloads.hub import models_folder
from streamdeid.downloads.insightface_extra import model_zoo
from streamdeid.downloads.model_files import SCRFD_FILE
from streamdeid.errors import StreamdeidError

AUTO_PATIENCE_SECONDS = 2.5  # with the hub library's import, under three
log = logging.getLogger(__name__)


def open_detector(
    choice: str, *, offline: bool, cuda_index: int | None = None, models_dir: str | None = None
) -> Detector:
    detector: Detector
    note, fetch_yunet = "", partial(YUNET_FILE.fetch, offline=offline, models_dir=models_dir)
    if cuda_index is not None and "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        log.warning("Faces are detected on the CPU, since ONNX Runtime has no CUDA here; install the gpu extra.")
        cuda_index = None
    match choice.strip().lower():
        case "auto":
            try:
                detector = YuNetDetector(fetch_yunet(patience_seconds=AUTO_PATIENCE_SECONDS), cuda_index)
            except StreamdeidError as error:
                detector, note = EmbeddedDetector(cuda_index=cuda_index), f" ({error})"
        case "embedded":
            detector = EmbeddedDetector(cuda_index=cuda_index)
        case "yunet":
            detector = YuNetDetector(fetch_yunet(patience_seconds=60), cuda_index)
        case "scrfd":
            detector = ScrfdDetector(_scrfd_path(models_dir), cuda_index)
        case name if name.endswith(".onnx"):
            detector = _from_file(Path(choice), cuda_index)
        case _:
            raise StreamdeidError(f"detector should be auto, embedded, yunet, scrfd or a .onnx file, not {choice!r}")
    log.info("Detector: %s%s", detector.name, note)
    return detector


def check_detector_file(choice: str, models_dir: str | None) -> None:
    """Those that `open_detector` cannot fetch for itself."""
    if (name := choice.strip().lower()) == "scrfd":
        _scrfd_path(models_dir)
    elif name.endswith(".onnx"):
        _from_file(Path(choice), None)


def _scrfd_path(models_dir: str | None) -> Path:
    model_zoo("--detector scrfd")  # said first, or the file would be downloaded for nothing
    return SCRFD_FILE.checked(models_folder(models_dir))


def _from_file(path: Path, cuda_index: int | None) -> Detector:
    if not path.is_file():
        raise StreamdeidError(f"{path}: no such detector file")
    try:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        outputs = {output.name for output in session.get_outputs()}
        detector = (
            EmbeddedDetector(path, cuda_index) if outputs == set(OUTPUT_STRIDES) else YuNetDetector(path, cuda_index)
        )
        detector.detect(np.zeros((64, 64, 3), np.uint8), detector.sure_score)
    except Exception as error:  # neither runner has one base class for a file it cannot use
        raise StreamdeidError(f"{path}: not a YuNet or streamdeid detector") from error
    detector.name = path.name
    return detector
