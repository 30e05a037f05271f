"""From the `detector` setting to a detector."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime

from streamdeid.core.choices import FACE_DETECTORS
from streamdeid.core.terms import OWN_WEIGHTS
from streamdeid.downloads.hub import hashes_of
from streamdeid.errors import StreamdeidError
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.detectors.embedded import OUTPUT_STRIDES, VERIFIER_FILE, EmbeddedDetector
from streamdeid.vision.faces.detectors.yunet import YuNetDetector
from streamdeid.vision.loading import Loading
from streamdeid.vision.network import Network

AUTO_PATIENCE_SECONDS = 2.5  # with the hub library's import, under three
log = logging.getLogger(__name__)


def open_detector(
    choice: str,
    *,
    offline: bool,
    cuda_index: int | None = None,
    models_dir: str | None = None,
    permissive_only: bool = False,
) -> Detector:
    if cuda_index is not None and "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        log.warning("Faces are detected on the CPU, since ONNX Runtime has no CUDA here; install the gpu extra.")
        cuda_index = None
    loading, note = Loading(offline, cuda_index, models_dir, permissive_only), ""
    match choice.strip().lower():
        case "auto":
            try:
                detector = FACE_DETECTORS["yunet"](replace(loading, patience_seconds=AUTO_PATIENCE_SECONDS))
            except StreamdeidError as error:
                if permissive_only:
                    raise StreamdeidError(f"--permissive-only leaves no model for faces: {error}") from error
                detector, note = FACE_DETECTORS["embedded"](loading), f" ({error})"
        case name if name in FACE_DETECTORS.names:
            detector = FACE_DETECTORS[name](loading)
        case name if name.endswith(".onnx"):
            detector = _from_file(Path(choice), loading)
        case _:
            names = ", ".join(FACE_DETECTORS.names)
            raise StreamdeidError(f"detector should be auto, {names} or a .onnx file, not {choice!r}")
    log.info("Detector: %s%s", detector.name, note)
    return detector


def check_detector_file(choice: str, models_dir: str | None) -> None:
    """Those that `open_detector` cannot fetch for itself."""
    if (name := choice.strip().lower()) == "scrfd":
        FACE_DETECTORS[name](Loading(models_dir=models_dir))
    elif name.endswith(".onnx"):
        _from_file(Path(choice), Loading())


def _from_file(path: Path, loading: Loading) -> Detector:
    if not path.is_file():
        raise StreamdeidError(f"{path}: no such detector file")
    terms = loading.terms_of_users_file(path)
    with _refusing(path):
        is_own_kind = set(Network(path, None).output_names) == set(OUTPUT_STRIDES)
    if is_own_kind:
        loading.allow(f"the verifier that {path} runs with", OWN_WEIGHTS, "use --detector yunet")
    with _refusing(path):
        detector = (
            EmbeddedDetector(path, loading.cuda_index)
            if is_own_kind
            else YuNetDetector(path, loading.cuda_index, gated=not loading.permissive_only, terms=terms)
        )
        detector.detect(np.zeros((64, 64, 3), np.uint8), detector.sure_score)
    detector.name = path.name
    if not loading.permissive_only:  # a version 1 journal lists it for any file, and would not resume without it
        detector.files |= hashes_of(VERIFIER_FILE)
    return detector


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime has no one base class for a file that it cannot use
        raise StreamdeidError(f"{path}: not a YuNet or streamdeid detector") from error
