"""Runs a network in torch, on the device and in the precision of its weights."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from groundedbert.engines.cuda_graphs import CudaGraphs, as_tuple
from groundedbert.engines.engine import Arrays
from groundedbert.engines.network import Definition
from groundedbert.modeling.tensors import batch_tokens


class TorchEngine:
    name = "torch"
    lanes = 1
    usual_length: Callable[[int], int] | None = None

    def __init__(self, definition: Definition, graphs: CudaGraphs | None = None) -> None:
        self._definition, self._graphs, self._lock = definition, graphs, threading.Lock()
        weight = next(definition.module.eval().parameters())
        self.device, self._dtype = str(weight.device), weight.dtype
        self.precision = str(weight.dtype).removeprefix("torch.")
        self.batch_tokens = batch_tokens(weight.device)

    @torch.inference_mode()
    def __call__(self, inputs: Arrays, alone: bool = True) -> Arrays:
        arrays = [inputs[name] for name in self._definition.example]
        with self._lock:
            outputs: Sequence[Tensor] | None = self._graphs.replay(arrays) if self._graphs else None
            outputs = outputs or as_tuple(self._definition.module(*map(self._to_tensor, arrays)))
            return dict(zip(self._definition.outputs, map(_to_array, outputs), strict=True))

    def rest(self) -> None:
        if self.device != "cpu":
            with self._lock:
                torch.cuda.empty_cache()

    def _to_tensor(self, array: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.to(self.device, self._dtype if tensor.is_floating_point() else None)


def _to_array(tensor: Tensor) -> NDArray[Any]:
    return (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()
