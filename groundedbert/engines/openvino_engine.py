"""Runs an exported graph on the CPU."""

import mmap
import os
import threading
from collections import deque
from pathlib import Path

import numpy as np

from groundedbert.engines import Logits
from groundedbert.engines.openvino_runtime import ov
from groundedbert.text.tokenizer import Batch

_MOST_LANES = 8
# Each shape needs about 2 MB of generated kernels, and 3 ms to generate them. So shapes are few, and the caches small.
_CACHED_KERNELS = 200
# Several times the most that padding has been seen to move a logit.
_NEAR_TIE = 0.125


def cpu_precision() -> str:
    return "bfloat16" if "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "float32"


class OpenVINOEngine:
    """The graph is compiled across all cores, for latency, and on first use also with a lane for each core.

    The lanes run in threads of their own, which have the priority of the thread that first uses them.
    """

    name = "openvino"
    device = "cpu"
    batch_tokens = 512

    def __init__(self, graph: Path, max_length: int) -> None:
        self.precision, self._max_length = cpu_precision(), max_length
        with graph.with_suffix(".bin").open("rb") as file:
            self._weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(_CACHED_KERNELS))
        self._core = ov.Core()
        weights = ov.Tensor(np.frombuffer(self._weights, np.uint8), shared_memory=True)
        self._model = self._core.read_model(graph.read_bytes(), weights)
        self._compiled = {True: self._compile(PERFORMANCE_HINT="LATENCY")}
        self._cores = self._compiled[True].get_property("INFERENCE_NUM_THREADS")
        self.lanes = min(self._cores, _MOST_LANES)
        self._idle: dict[bool, deque[ov.InferRequest]] = {True: deque(), False: deque()}
        self._lock, self._running = threading.Lock(), 0

    def __call__(self, batch: Batch, alone: bool) -> Logits:
        """An input's logits depend on its batch only through the padded length, which can change a rounding.

        So that this never changes a verdict, a near tie is run again at the length that it would have had by itself.
        """
        parts = self._infer(batch, alone)
        if len(parts) > 1:
            ranked = np.sort(parts.sum(axis=1), axis=1)
            for row in np.flatnonzero(ranked[:, -1] - ranked[:, -2] < _NEAR_TIE):
                length = int(batch.attention_mask[row].sum())
                if self._usual_length(length) != self._usual_length(batch.input_ids.shape[1]):
                    parts[row] = self._infer(Batch(*(array[row : row + 1, :length] for array in batch)), alone)[0]
        return parts

    def _infer(self, batch: Batch, alone: bool) -> Logits:
        with self._lock:
            if alone not in self._compiled:
                self._compiled[alone] = self._compile(NUM_STREAMS=self.lanes, INFERENCE_NUM_THREADS=self._cores)
            request = self._idle[alone].pop() if self._idle[alone] else self._compiled[alone].create_infer_request()
            self._running += 1
        try:
            # In OpenVINO's own thread: a blocking call sets up a pool of threads for each new thread that makes one.
            request.start_async(self._pad_to_usual_shape(batch))
            request.wait()
            return request.get_output_tensor().data[: len(batch.input_ids)].copy()
        finally:
            with self._lock:
                self._running -= 1
                self._idle[alone].append(request)

    def rest(self) -> None:
        with self._lock:
            if not self._running:
                for compiled in self._compiled.values():
                    compiled.release_memory()
                # Compiling has copied all the weights but the embeddings, which are read again as they are needed.
                self._weights.madvise(mmap.MADV_DONTNEED)

    def _compile(self, **settings: object) -> ov.CompiledModel:
        settings["INFERENCE_PRECISION_HINT"] = "bf16" if self.precision == "bfloat16" else "f32"
        settings |= {"ENABLE_CPU_PINNING": False, "CPU_RUNTIME_CACHE_CAPACITY": _CACHED_KERNELS}
        return self._core.compile_model(self._model, "CPU", settings)

    def _pad_to_usual_shape(self, batch: Batch) -> list[ov.Tensor]:
        """Added rows and columns are masked, so no linear layer but the last pays for them."""
        count, length = batch.input_ids.shape
        padded = np.zeros((3, _round_up(count, 1, 2), self._usual_length(length)), np.int64)
        padded[:, :count, :length] = batch
        return [ov.Tensor(array) for array in padded]

    def _usual_length(self, length: int) -> int:
        return min(_round_up(length, 8, 3), self._max_length)


def _round_up(size: int, step: int, digits: int) -> int:
    """The next multiple of `step` that has at most `digits` significant binary digits."""
    step = max(step, 1 << max(0, size.bit_length() - digits))
    return -(-size // step) * step
