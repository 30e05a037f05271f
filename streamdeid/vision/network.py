"""Run a detector's network on ONNX Runtime, without taking cores from the other stages."""

import logging
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import onnxruntime

from streamdeid.vision.any_size import for_any_batch

if TYPE_CHECKING:
    from streamdeid.vision.device_network import DeviceNetwork

GRID_PX = 32  # the networks' coarsest stride: a picture moved by this much gives the same answers, moved
_LEAST_VALUES_FOR_A_POOL = 3 * 640 * 640  # on less, waking threads for every layer costs more than it saves
log = logging.getLogger(__name__)


class Network:
    """Threads can share it. A GPU suits only one whose pictures have a fixed size."""

    def __init__(self, model: Path | bytes, cuda_index: int | None) -> None:
        self._model = model
        self._alone, self._on_gpu = self._session(threads=1), on_gpu(model, cuda_index)
        self._input, self.input_shape = self._alone.get_inputs()[0].name, self._alone.get_inputs()[0].shape
        self.output_names: list[str] = [output.name for output in self._alone.get_outputs()]

    def run(self, pictures: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
        if self._on_gpu:
            takes_any_count = not isinstance(self.input_shape[0], int)
            return (self._on_gpu.run_on_crops if takes_any_count else self._on_gpu.run_from_host)(pictures, outputs)
        is_large = pictures.size >= _LEAST_VALUES_FOR_A_POOL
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
        options.enable_cpu_mem_arena = False  # each network would hold its largest layers for the rest of the run
        return onnxruntime.InferenceSession(self._model, options, providers=["CPUExecutionProvider"])


def on_gpu(model: Path | bytes, cuda_index: int | None) -> "DeviceNetwork | None":
    """For batches of any size. None where ONNX Runtime cannot use that device."""
    if cuda_index is None or "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        return None
    import torch

    from streamdeid.vision.device_network import DeviceNetwork

    serialised = model if isinstance(model, bytes) else model.read_bytes()
    if (network := DeviceNetwork(for_any_batch(serialised), torch.device("cuda", cuda_index))).has_started:
        return network
    log.warning("A detector runs on the CPU, since ONNX Runtime could not start CUDA.")
    return None


def padded_to_grid(rgb: np.ndarray, level: int) -> np.ndarray:
    below, beside = (-side % GRID_PX for side in rgb.shape[:2])
    return cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(level, level, level))
