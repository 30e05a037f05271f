"""Run a detector's network on a GPU, on pictures that are already there."""

import threading

import numpy as np
import onnxruntime
import torch

CROP_COUNTS = (16, 128)  # crops are padded to one of these counts
_MOST_SHAPES = 16  # each session holds the device memory for its layers
_ELEMENT_TYPES = {torch.uint8: np.uint8, torch.float32: np.float32}


class DeviceNetwork:
    """Threads can share it.

    A convolution of ONNX Runtime's CUDA provider keeps its cuDNN plan only for the last shape that it was given
    (`Conv::UpdateState`). Even two shapes in turn would plan afresh in every call, so each gets a session of its own.
    """

    def __init__(self, model: bytes, device: torch.device) -> None:
        self.device, self._model = device, model
        self._for_new_shapes = self._start()  # a folder of photos has many that never come again
        self._sessions: dict[torch.Size, onnxruntime.InferenceSession | None] = {}  # the last used at the end
        self._lock = threading.Lock()

    @property
    def has_started(self) -> bool:
        """Without CUDA's libraries, ONNX Runtime falls back to the CPU and raises nothing."""
        return self.device.type == "cpu" or "CUDAExecutionProvider" in self._for_new_shapes.get_providers()

    def run(self, pictures: torch.Tensor, outputs: list[str]) -> list[np.ndarray]:
        pictures, device = pictures.contiguous(), self.device
        session = self._session_for(pictures.shape)
        binding, element_type = session.io_binding(), _ELEMENT_TYPES[pictures.dtype]
        name, shape = session.get_inputs()[0].name, tuple(pictures.shape)
        # ONNX Runtime has a stream of its own, and would read them half written. Binding can already copy them.
        if pictures.is_cuda:
            torch.cuda.current_stream(device).synchronize()
        binding.bind_input(name, device.type, device.index or 0, element_type, shape, pictures.data_ptr())
        for output in outputs:
            binding.bind_output(output)  # in the host's memory
        session.run_with_iobinding(binding)
        return list(binding.copy_outputs_to_cpu())

    def run_from_host(self, pictures: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
        return self.run(torch.from_numpy(pictures).to(self.device), outputs)

    def run_on_crops(self, crops: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
        """Any number of them, from the host."""
        parts = []
        for start in range(0, len(crops), CROP_COUNTS[-1]):
            some = crops[start : start + CROP_COUNTS[-1]]
            count = next(count for count in CROP_COUNTS if count >= len(some))
            padded = some[np.arange(count) % len(some)]
            parts.append([output[: len(some)] for output in self.run_from_host(padded, outputs)])
        return [np.concatenate(output) for output in zip(*parts, strict=True)]

    def _session_for(self, shape: torch.Size) -> onnxruntime.InferenceSession:
        with self._lock:
            session = (self._sessions.pop(shape) or self._start()) if shape in self._sessions else None
            self._sessions[shape] = session
            if len(self._sessions) > _MOST_SHAPES:
                del self._sessions[next(iter(self._sessions))]
            return session or self._for_new_shapes

    def _start(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # TF32 is on by default, and keeps only 10 bits of each value.
        cuda = {"device_id": self.device.index, "cudnn_conv_algo_search": "HEURISTIC", "use_tf32": 0}
        providers = [("CUDAExecutionProvider", cuda)] if self.device.type == "cuda" else []
        return onnxruntime.InferenceSession(self._model, options, providers=[*providers, "CPUExecutionProvider"])
