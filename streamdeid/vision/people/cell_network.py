"""Run a network that computes only the cells that it is asked for. pipelines/training/people/by_cell.py writes one.

It keeps each layer's values in a table with a border of zeros. A cell reads its neighbours from there, so it needs no
margin to be computed round it, as a window cut from the picture would. Asked for every cell, it gives exactly what the
plain network does.
"""

import numpy as np
from onnxruntime import InferenceSession, IOBinding, OrtValue

from streamdeid.vision.network import Network

STRIDES = (4, 8, 16, 32)
# Names start with these. Those of the first two end in a stride.
CELLS, TABLE, RENEWED = "cells_", "table_", "renewed_"
_LEAST_CELLS_FOR_A_POOL = (640 // 8) ** 2  # at a stride of 8


class CellNetwork(Network):
    """Threads can share it, each with `Tables` of its own."""

    def session_for(self, cells: int) -> InferenceSession:
        return self._pooled if cells >= _LEAST_CELLS_FOR_A_POOL else self._alone


class Tables:
    """What the network remembers of one picture. The first call must renew all of it."""

    def __init__(self, network: CellNetwork, height: int, width: int) -> None:
        self._network, self._outputs = network, [name for name in network.output_names if not name.startswith(RENEWED)]
        self._picture, *others = network.session_for(0).get_inputs()
        self._tables = {}
        for table in (given for given in others if given.name.startswith(TABLE)):
            stride, dtype = int(table.name.rpartition("_")[2]), np.uint8 if "uint8" in table.type else np.float32
            shape = height // stride + 2, width // stride + 2, table.shape[2]
            self._tables[table.name] = OrtValue.ortvalue_from_numpy(np.zeros(shape, dtype))
        self._bindings: dict[InferenceSession, IOBinding] = {}

    def renew(self, rgb: np.ndarray, flags: np.ndarray) -> list[np.ndarray]:
        """The outputs for the whole picture, which a later call overwrites. `flags` marks cells of 4 x 4 pixels."""
        inputs = {self._picture.name: np.ascontiguousarray(rgb)[None], **_cells(flags)}
        session = self._network.session_for(len(inputs[f"{CELLS}8"]))
        if (binding := self._bindings.get(session)) is None:
            binding = self._bindings[session] = self._bound(session)
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        session.run_with_iobinding(binding)
        return [value.numpy() for value in binding.get_outputs()[: len(self._outputs)]]

    def _bound(self, session: InferenceSession) -> IOBinding:
        binding = session.io_binding()
        for name in self._outputs:
            binding.bind_output(name)
        for name, table in self._tables.items():  # one memory for both, or each run would copy every table
            binding.bind_ortvalue_input(name, table)
            binding.bind_ortvalue_output(RENEWED + name, table)
        return binding


def _cells(flags: np.ndarray) -> dict[str, np.ndarray]:
    """For each stride, the row and column of every cell that holds a marked one."""
    cells, flags = {}, flags != 0
    for stride in STRIDES:
        if stride != STRIDES[0]:
            by_row = flags[::2] | flags[1::2]
            flags = by_row[:, ::2] | by_row[:, 1::2]
        cells[f"{CELLS}{stride}"] = np.column_stack(np.divmod(np.flatnonzero(flags), flags.shape[1]))
    return cells
