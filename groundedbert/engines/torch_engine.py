"""Runs the model in torch, on the device and in the precision of its weights."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from groundedbert.engines import Logits
from groundedbert.engines.cuda_graphs import CudaGraphs
from groundedbert.text.tokenizer import Batch

if TYPE_CHECKING:
    from groundedbert.modeling.model import GroundedBERT


def as_tensors(batch: Batch, device: torch.device | str) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(array).to(device) for array in batch)


class TorchEngine:
    name = "torch"
    lanes = 1

    def __init__(self, model: GroundedBERT, graphs: CudaGraphs | None = None) -> None:
        self._model, self._graphs, self._lock = model.eval(), graphs, threading.Lock()
        weight = next(model.parameters())
        self.device = str(weight.device)
        self.precision = str(weight.dtype).removeprefix("torch.")
        self.batch_tokens = 16_384 if weight.is_cuda else 1024

    @torch.inference_mode()
    def __call__(self, batch: Batch, alone: bool = True) -> Logits:
        with self._lock:
            return self._run(batch)

    def rest(self) -> None:
        if self.device != "cpu":
            with self._lock:
                torch.cuda.empty_cache()

    def _run(self, batch: Batch) -> Logits:
        """A batch that does not fit in the device's memory is run in halves."""
        try:
            logits = self._graphs.replay(batch) if self._graphs else None
            if logits is None:
                logits = self._model.logit_parts(*as_tensors(batch, self.device))
            return logits.float().cpu().numpy()
        except torch.OutOfMemoryError:
            if len(batch.input_ids) == 1:
                raise
        # Past the handler, whose traceback holds the failed attempt's tensors.
        return np.concatenate([self._run(half) for half in batch.halves()])
