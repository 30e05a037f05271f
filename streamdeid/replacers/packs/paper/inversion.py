"""Runs the encoder on many heads at once, although they are handed in one by one."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

BATCH_HEADS = 16


@dataclass(eq=False)
class Head:
    picture: torch.Tensor  # 3 x 256 x 256 RGB in [0, 1]
    code: torch.Tensor | None = None


class Inverter:
    """A head is encoded when its code is first needed, together with those that have come in since.

    The align stage runs some frames ahead of the others, so a batch spans tracks and frames.
    """

    def __init__(self, encoder: Callable[[torch.Tensor], torch.Tensor]) -> None:
        self._encoder, self._lock = encoder, threading.Lock()
        self._waiting: deque[weakref.ref[Head]] = deque(maxlen=16 * BATCH_HEADS)

    def submit(self, picture: torch.Tensor) -> Head:
        self._waiting.append(weakref.ref(head := Head(picture)))
        return head

    @torch.no_grad()
    def codes(self, heads: Sequence[Head]) -> torch.Tensor:
        while needed := [head for head in dict.fromkeys(heads) if head.code is None]:
            with self._lock:
                self._encode([head for head in needed if head.code is None][:BATCH_HEADS])
        return torch.stack([head.code for head in heads if head.code is not None])

    def _encode(self, batch: list[Head]) -> None:
        if not batch:  # another stage got there first
            return
        # Extra heads are not put back in the queue, so that a retry after running out of memory is smaller.
        while self._waiting and len(batch) < BATCH_HEADS:
            if (head := self._waiting.popleft()()) and head.code is None and head not in batch:
                batch.append(head)
        codes = self._encoder(torch.stack([head.picture for head in batch]) * 2 - 1)
        for head, code in zip(batch, codes, strict=True):
            head.code = code
