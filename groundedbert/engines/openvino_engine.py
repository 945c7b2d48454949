"""Runs an exported graph on the CPU."""

import mmap
import os
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from groundedbert.engines.engine import Arrays
from groundedbert.engines.openvino_runtime import ov

_MOST_LANES = 8
# Each input shape needs about 2 MB of generated kernels, and 3 ms to generate them, so only a few shapes are used.
_CACHED_KERNELS = 200


def cpu_precision() -> str:
    return "bfloat16" if "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "float32"


class OpenVINOEngine:
    """The graph is compiled twice: to run one batch on all cores, and, on first use, to run one on each core.

    The second form's streams are the lanes. Their threads have the priority of the thread that first uses them.
    """

    name = "openvino"
    device = "cpu"
    batch_tokens = 512

    def __init__(self, graph: Path, max_length: int | None = None, full_precision: bool = False) -> None:
        """`max_length` is given for a network that reads tokens. Its batches are padded to a few usual shapes."""
        self.precision = "float32" if full_precision else cpu_precision()
        self.usual_length: Callable[[int], int] | None = partial(_usual_length, max_length) if max_length else None
        with graph.with_suffix(".bin").open("rb") as file:
            self._weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(_CACHED_KERNELS))
        self._core = ov.Core()
        weights = ov.Tensor(np.frombuffer(self._weights, np.uint8), shared_memory=True)
        self._model = self._core.read_model(graph.read_bytes(), weights)
        self._outputs = [port.any_name for port in self._model.outputs]
        whole = self._compile(PERFORMANCE_HINT="LATENCY")
        self._cores = whole.get_property("INFERENCE_NUM_THREADS")
        # Each form holds a copy of the weights, and a server runs photos only in lanes.
        self._compiled = {True: whole} if max_length else {}
        self.lanes = min(self._cores, _MOST_LANES)
        self._idle: dict[bool, deque[ov.InferRequest]] = {True: deque(), False: deque()}
        self._lock, self._running = threading.Lock(), 0

    def __call__(self, inputs: Arrays, alone: bool = True) -> Arrays:
        if self.usual_length is None:
            return self._infer(inputs, alone)
        count, length = inputs["input_ids"].shape
        padded = np.zeros((len(inputs), _round_up(count, 1, 2), self.usual_length(length)), np.int64)
        padded[:, :count, :length] = list(inputs.values())  # The added places are masked, so few layers pay for them.
        outputs = self._infer(dict(zip(inputs, padded, strict=True)), alone)
        return {name: array[:count] for name, array in outputs.items()}

    def _infer(self, inputs: Arrays, alone: bool) -> Arrays:
        with self._lock:
            if alone not in self._compiled:
                in_lanes = {"NUM_STREAMS": self.lanes, "INFERENCE_NUM_THREADS": self._cores}
                self._compiled[alone] = self._compile(**{"PERFORMANCE_HINT": "LATENCY"} if alone else in_lanes)
            request = self._idle[alone].pop() if self._idle[alone] else self._compiled[alone].create_infer_request()
            self._running += 1
        try:
            # A blocking call would set up a pool of threads for each new thread that makes one.
            request.start_async({name: ov.Tensor(np.ascontiguousarray(array)) for name, array in inputs.items()})
            request.wait()
            return {name: request.get_tensor(name).data.copy() for name in self._outputs}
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


def _usual_length(max_length: int, length: int) -> int:
    return min(_round_up(length, 8, 3), max_length)


def _round_up(size: int, step: int, digits: int) -> int:
    """The next multiple of `step` that has at most `digits` significant binary digits."""
    step = max(step, 1 << max(0, size.bit_length() - digits))
    return -(-size // step) * step
