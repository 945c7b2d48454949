"""CUDA graphs for small batches of text.

A small batch spends most of its time on a GPU in launching kernels. A CUDA graph records those launches once, for one
shape of input, and then replays them all at once.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from groundedbert.modeling.encoder import Encoder

logger = logging.getLogger(__name__)

_COUNTS = (1, 4, 16)
_LENGTHS = (32, 64, 128)

Replay = Callable[[], tuple[Tensor, ...]]
Recorder = Callable[[Replay], Replay]


@dataclass(frozen=True)
class _Graph:
    inputs: Tensor
    """[3, count, length]: the buffer from which the recorded kernels read a `Batch`."""
    replay: Replay


class CudaGraphs:
    def __init__(self, module: nn.Module, max_length: int, record: Recorder | None = None) -> None:
        """Records a few shapes. If that fails, or a replay differs from a plain run, every batch gets a plain run."""
        record = record or _cuda_recorder()
        lengths = [length for length in _LENGTHS if length <= max_length]
        shapes = sorted(product(_COUNTS, lengths), key=lambda shape: shape[0] * shape[1])
        try:
            self._graphs = [_record(module, shape, record) for shape in shapes]
        except RuntimeError as error:
            logger.warning("Serving without CUDA graphs: %s", error)
            self._graphs = []

    def replay(self, batch: Sequence[NDArray[Any]]) -> list[Tensor] | None:
        """The outputs of the smallest graph that holds the batch, if one does. The next replay overwrites them."""
        count, length = batch[0].shape
        for graph in self._graphs:
            if count <= graph.inputs.size(1) and length <= graph.inputs.size(2):
                padded = np.zeros(graph.inputs.shape, np.int64)
                padded[:, :count, :length] = batch
                graph.inputs.copy_(torch.from_numpy(padded))
                return [output[:count] for output in graph.replay()]
        return None


def as_tuple(outputs: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (outputs,) if isinstance(outputs, Tensor) else tuple(outputs)


@torch.inference_mode()
def _record(module: nn.Module, shape: tuple[int, int], record: Recorder) -> _Graph:
    encoder = next(part for part in module.modules() if isinstance(part, Encoder))
    inputs = torch.ones(3, *shape, dtype=torch.long, device=next(module.parameters()).device)

    def run() -> tuple[Tensor, ...]:
        return as_tuple(module(*inputs))

    encoder.skip_padding = False
    try:
        replay = record(run)
    finally:
        encoder.skip_padding = True
    inputs[0].random_(5, encoder.config.vocab_size)
    inputs[1, :, shape[1] // 2 :] = 0
    if not all(torch.allclose(*pair, atol=0.05) for pair in zip(replay(), run(), strict=True)):
        raise RuntimeError(f"a graph of shape {shape} gives other results than a plain run")
    return _Graph(inputs, replay)


def _cuda_recorder() -> Recorder:
    pool: Any = torch.cuda.graph_pool_handle()  # The graphs can share their memory, as only one replays at a time.

    def record(run: Replay) -> Replay:
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):  # Libraries allocate their workspaces on first use, which must not be recorded.
                run()
        torch.cuda.current_stream().wait_stream(stream)
        # With thread_local, other models can go on answering in other threads while this one is recorded.
        with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
            outputs = run()

        def replay() -> tuple[Tensor, ...]:
            graph.replay()
            return outputs

        return replay

    return record
