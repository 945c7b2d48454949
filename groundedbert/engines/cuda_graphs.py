"""CUDA graphs for small batches, whose time on a GPU goes to launching kernels, not to running them."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from groundedbert.text.tokenizer import Batch

if TYPE_CHECKING:
    from groundedbert.modeling.model import GroundedBERT

logger = logging.getLogger(__name__)

_COUNTS = (1, 4, 16)
_LENGTHS = (32, 64, 128)

Replay = Callable[[], Tensor]
Recorder = Callable[[Replay], Replay]


@dataclass(frozen=True)
class _Graph:
    inputs: Tensor
    """[3, count, length]: the buffer that the recorded kernels read."""
    replay: Replay


class CudaGraphs:
    def __init__(self, model: GroundedBERT, record: Recorder | None = None) -> None:
        """Records a few shapes. If that fails, or a replay differs from a plain run, every batch gets a plain run."""
        record = record or _cuda_recorder()
        lengths = [length for length in _LENGTHS if length <= model.tokenizer.max_length]
        shapes = sorted(product(_COUNTS, lengths), key=lambda shape: shape[0] * shape[1])
        try:
            self._graphs = [_record(model, shape, record) for shape in shapes]
        except RuntimeError as error:
            logger.warning("Serving without CUDA graphs: %s", error)
            self._graphs = []

    def replay(self, batch: Batch) -> Tensor | None:
        """The logits from the smallest graph that holds the batch, valid until the next replay."""
        count, length = batch.input_ids.shape
        for graph in self._graphs:
            if count <= graph.inputs.size(1) and length <= graph.inputs.size(2):
                padded = torch.zeros_like(graph.inputs, device="cpu")
                padded[:, :count, :length] = torch.stack([torch.from_numpy(array) for array in batch])
                graph.inputs.copy_(padded)
                return graph.replay()[:count]
        return None


@torch.inference_mode()
def _record(model: GroundedBERT, shape: tuple[int, int], record: Recorder) -> _Graph:
    inputs = torch.ones(3, *shape, dtype=torch.long, device=model.pooler.weight.device)
    model.encoder.skip_padding = False
    try:
        replay = record(lambda: model.logit_parts(*inputs))
    finally:
        model.encoder.skip_padding = True
    inputs[0].random_(5, model.encoder.config.vocab_size)
    inputs[1, :, shape[1] // 2 :] = 0
    if not torch.allclose(replay(), model.logit_parts(*inputs), atol=0.05):
        raise RuntimeError(f"a graph of shape {shape} gives other logits than a plain run")
    return _Graph(inputs, replay)


def _cuda_recorder() -> Recorder:
    pool: Any = torch.cuda.graph_pool_handle()  # Shared, because only one graph replays at a time.

    def record(run: Replay) -> Replay:
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):  # Libraries allocate their workspaces on first use, which must not be recorded.
                run()
        torch.cuda.current_stream().wait_stream(stream)
        # thread_local: other models go on answering while this one loads.
        with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
            logits = run()

        def replay() -> Tensor:
            graph.replay()
            return logits

        return replay

    return record
