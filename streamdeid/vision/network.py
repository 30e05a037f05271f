"""Run a detector's network on ONNX Runtime, without taking cores from the other stages."""

import logging
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

GRID_PX = 32  # the networks' coarsest stride: a picture moved by this much gives the same answers, moved
_LEAST_VALUES_FOR_A_POOL = 3 * 640 * 640  # on less, waking threads for every layer costs more than it saves
log = logging.getLogger(__name__)


class Network:
    """Threads can share it."""

    def __init__(self, model: Path | bytes, cuda_index: int | None) -> None:
        self._model = model
        self._providers: list[str | tuple[str, dict[str, int | str]]] = ["CPUExecutionProvider"]
        self._is_on_gpu = cuda_index is not None and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        if self._is_on_gpu:
            # By default cuDNN times its algorithms again for every new picture size.
            options: dict[str, int | str] = {"device_id": cuda_index or 0, "cudnn_conv_algo_search": "HEURISTIC"}
            self._providers.insert(0, ("CUDAExecutionProvider", options))
        self._alone = self._session(threads=1)
        if self._is_on_gpu and "CUDAExecutionProvider" not in self._alone.get_providers():
            log.warning("Faces are detected on the CPU, since ONNX Runtime could not start CUDA.")
            self._is_on_gpu, self._providers = False, self._providers[1:]
        self._input, self.input_shape = self._alone.get_inputs()[0].name, self._alone.get_inputs()[0].shape
        self.output_names: list[str] = [output.name for output in self._alone.get_outputs()]

    def run(self, pictures: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
        is_large = pictures.size >= _LEAST_VALUES_FOR_A_POOL and not self._is_on_gpu
        return (self._pooled if is_large else self._alone).run(outputs, {self._input: pictures})

    @cached_property
    def _pooled(self) -> onnxruntime.InferenceSession:
        return self._session(threads=min(8, cv2.getNumberOfCPUs()))

    def _session(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning would take cores from the other stages.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it keeps a plan for every picture size
        options.enable_cpu_mem_arena = threads == 1  # it would hold a whole frame's layers for the rest of the run
        return onnxruntime.InferenceSession(self._model, options, providers=self._providers)


def padded_to_grid(rgb: np.ndarray, level: int) -> np.ndarray:
    below, beside = (-side % GRID_PX for side in rgb.shape[:2])
    return cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(level, level, level))
