"""From the `people_detector` setting to a detector."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamdeid.core.choices import PEOPLE_DETECTORS
from streamdeid.errors import StreamdeidError
from streamdeid.vision.loading import Loading
from streamdeid.vision.network import Network
from streamdeid.vision.people.detector import HEADS, PEOPLE, PLATES, PeopleDetector
from streamdeid.vision.people.detectors.embedded import OUTPUT_STRIDES, EmbeddedPeopleDetector
from streamdeid.vision.people.detectors.yolox import STRIDES, YoloxDetector
from streamdeid.vision.toolbox import Toolbox

_PATIENCE_SECONDS = 120  # for YOLOX's 36 MB
_YOLOX_COLUMNS = 6  # at least: a box, objectness, and classes of which the first is a person
log = logging.getLogger(__name__)


def people_detector(tools: Toolbox, kind: str = PEOPLE) -> PeopleDetector:
    """The chosen detector. One that finds no plates gets the embedded one beside it for them."""
    if kind == PLATES and tools.settings.permissive_only:
        raise StreamdeidError("--permissive-only leaves no model for plates: the embedded one bars commercial use")
    choice, loading = tools.settings.people_detector, replace(tools.loading, patience_seconds=_PATIENCE_SECONDS)
    detector = tools.load("people_detector", lambda: _open(choice, loading, tools.settings.hide))
    if kind in detector.sure_scores:
        return detector
    return tools.load("plate_detector", lambda: PEOPLE_DETECTORS["embedded"](loading))


def _open(choice: str, loading: Loading, hidden: Collection[str]) -> PeopleDetector:
    match choice.strip().lower():
        case "auto" if loading.permissive_only:
            try:
                detector = PEOPLE_DETECTORS["yolox"](loading)
            except StreamdeidError as error:
                kinds = " and ".join(kind for kind in (HEADS, PEOPLE) if kind in hidden) or PEOPLE
                raise StreamdeidError(f"--permissive-only leaves no model for {kinds}: {error}") from error
        case "auto":
            detector = PEOPLE_DETECTORS["embedded"](loading)
        case name if name in PEOPLE_DETECTORS.names:
            detector = PEOPLE_DETECTORS[name](loading)
        case name if name.endswith(".onnx"):
            detector = _from_file(Path(choice), loading)
        case _:
            names = ", ".join(PEOPLE_DETECTORS.names)
            raise StreamdeidError(f"people_detector should be auto, {names} or a .onnx file, not {choice!r}")
    log.info("People detector: %s", detector.name)
    return detector


def _from_file(path: Path, loading: Loading) -> PeopleDetector:
    if not path.is_file():
        raise StreamdeidError(f"{path}: no such people detector file")
    terms = loading.terms_of_users_file(path)
    try:
        network = Network(path, None)
    except Exception as error:  # ONNX Runtime has no one base class for a file that it cannot use
        raise StreamdeidError(f"{path}: not an ONNX model") from error
    is_own_kind = set(network.output_names) == set(OUTPUT_STRIDES)
    try:
        if is_own_kind:
            detector: PeopleDetector = EmbeddedPeopleDetector(path, loading.cuda_index)
        else:
            _check_is_yolox(network)
            detector = YoloxDetector(path, loading.cuda_index)
        detector.detect(np.zeros((64, 64, 3), np.uint8), 1.0)
    except Exception as error:
        cause = f" ({error})" if isinstance(error, StreamdeidError) else ""
        raise StreamdeidError(f"{path}: not a YOLOX or streamdeid people detector{cause}") from error
    detector.name, detector.terms = path.name, terms
    return detector


def _check_is_yolox(network: Network) -> None:
    """Other YOLOs run as well, and their numbers would be misread as an empty picture."""
    shape = network.input_shape
    if len(shape) != 4 or shape[1] != 3 or not all(isinstance(side, int) for side in shape[2:]):
        raise StreamdeidError(f"its input has the shape {shape}, not 1 x 3 x height x width with fixed sides")
    outputs = network.run(np.zeros((1, *shape[1:]), np.float32), network.output_names)
    cells = sum((shape[2] // stride) * (shape[3] // stride) for stride in STRIDES)
    if len(outputs) != 1 or outputs[0].shape[:-1] != (1, cells) or outputs[0].shape[-1] < _YOLOX_COLUMNS:
        shapes = ", ".join(str(list(output.shape)) for output in outputs)
        raise StreamdeidError(f"its output has the shape {shapes}, not [1, {cells}, 5 + classes]")
    if np.abs(outputs[0][..., :2]).mean() > 10:
        raise StreamdeidError("its boxes are in pixels already; export it without --decode_in_inference")
    if (outputs[0][..., 4:] < 0).any() or (outputs[0][..., 4:] > 1.01).any():
        raise StreamdeidError("its scores are not between 0 and 1")
