"""A face recogniser that the optimiser never saw."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from streamdeid.core.terms import USERS_OWN, Terms
from streamdeid.downloads.hub import HubFile, models_folder
from streamdeid.downloads.insightface_extra import model_zoo
from streamdeid.downloads.model_files import ARCFACE_FILE
from streamdeid.errors import StreamdeidError
from streamdeid.vision.crops import cut

SIDE_PX = 112
RECOGNISABLE_PX = 40  # smaller faces give embeddings that are mostly blur, and alike for that reason
MATCH_COSINE = 0.363  # the threshold that OpenCV publishes for SFace
SFACE_FILE = HubFile(
    repository="opencv/face_recognition_sface",
    revision="3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    name="face_recognition_sface_2021dec.onnx",
    sha256="0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
_PATIENCE_SECONDS = 120  # for 39 MB


class NoRecogniserError(StreamdeidError):
    """The default recogniser could not be had. A user's own file that is wrong is a plain StreamdeidError."""


class Recogniser:
    def __init__(self, path: Path, name: str, *, takes_bytes: bool = False, terms: Terms = USERS_OWN) -> None:
        """The network takes RGB in [-1, 1] or, with `takes_bytes`, in [0, 255]."""
        self.name, self.terms, self._takes_bytes = name, terms, takes_bytes
        options = onnxruntime.SessionOptions()
        # Left to itself it takes a thread for each of the machine's cores, in every worker, and pins them there.
        options.intra_op_num_threads = min(4, cv2.getNumberOfCPUs())
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4  # old exports draw a warning for every weight
        try:
            self.sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            self._input = self._session.get_inputs()[0].name
            output = self._run(np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8))
        except OSError as error:
            raise StreamdeidError(f"{path}: cannot read the recogniser: {error.strerror}") from None
        except Exception as error:  # ONNX Runtime has no one base class for a file that it cannot use
            raise StreamdeidError(f"{path}: not an ONNX network that takes 1 x 3 x 112 x 112 floats") from error
        if output.size < 2 or output.squeeze().ndim != 1:
            raise StreamdeidError(f"{path}: not a recogniser: its output has the shape {output.shape}")

    def embed(self, rgb: np.ndarray, to_picture: np.ndarray) -> np.ndarray:
        """A unit vector for the face in that recognition window."""
        vector = self._run(cut(rgb, to_picture, SIDE_PX)).ravel().astype(float)
        if not np.isfinite(vector).all():  # NaN is under every threshold, and would pass for safe
            raise StreamdeidError(f"the {self.name} recogniser gave values that are not numbers")
        return unit(vector)

    def _run(self, crop: np.ndarray) -> np.ndarray:
        batch = crop.transpose(2, 0, 1)[None].astype(np.float32)
        return self._session.run(None, {self._input: batch if self._takes_bytes else batch / 127.5 - 1})[0]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def open_recogniser(choice: str, *, offline: bool, models_dir: str | None = None) -> Recogniser:
    if choice.lower().endswith(".onnx"):
        return Recogniser(Path(choice), Path(choice).name)
    if (name := choice.strip().lower()) == "arcface":
        zoo = model_zoo("--recogniser arcface")
        path = ARCFACE_FILE.checked(models_folder(models_dir))
        # The package tells from the graph whether the network scales its own input.
        model = zoo.get_model(str(path.absolute()), providers=["CPUExecutionProvider"])
        return Recogniser(path, name, takes_bytes=model.input_std == 1, terms=Terms.stated(ARCFACE_FILE.terms))
    if name != "sface":
        raise StreamdeidError(f"recogniser should be sface or arcface, or a .onnx file, not {choice!r}")
    try:
        path = SFACE_FILE.fetch(offline=offline, patience_seconds=_PATIENCE_SECONDS, models_dir=models_dir)
    except StreamdeidError as error:
        advice = "run once with access to huggingface.co, or give --recogniser FILE.onnx"
        raise NoRecogniserError(f"{error}; {advice}") from error
    return Recogniser(path, "sface", takes_bytes=True, terms=Terms("Apache-2.0", allows_commercial_use=True))
