"""Runs an exported graph on the CPU."""

from collections import deque
from pathlib import Path

from groundedbert.engines import Logits
from groundedbert.engines.openvino_runtime import ov
from groundedbert.text.tokenizer import Batch

_MOST_LANES = 8


def cpu_precision() -> str:
    return "bfloat16" if "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "float32"


class OpenVINOEngine:
    """The graph is compiled twice: across all cores for a lone batch, and with a stream for each core under load.

    Cores that share a batch wait for each other after every operation, and stall whenever one is interrupted.
    """

    name = "openvino"
    device = "cpu"
    batch_tokens = 512

    def __init__(self, graph: Path) -> None:
        self.precision = cpu_precision()
        core = ov.Core()
        precision = "bf16" if self.precision == "bfloat16" else "f32"
        core.set_property("CPU", {"INFERENCE_PRECISION_HINT": precision, "ENABLE_CPU_PINNING": False})
        model = core.read_model(graph)
        wide = core.compile_model(model, "CPU", {"PERFORMANCE_HINT": "LATENCY"})
        cores = wide.get_property("INFERENCE_NUM_THREADS")
        self.lanes = min(cores, _MOST_LANES)
        narrow = core.compile_model(model, "CPU", {"NUM_STREAMS": self.lanes, "INFERENCE_NUM_THREADS": cores})
        self._compiled = {True: wide, False: narrow}
        self._idle: dict[bool, deque[ov.InferRequest]] = {True: deque(), False: deque()}

    def __call__(self, batch: Batch, alone: bool) -> Logits:
        try:
            request = self._idle[alone].pop()
        except IndexError:
            request = self._compiled[alone].create_infer_request()
        logits = request.infer(list(batch), share_inputs=True)[0]
        self._idle[alone].append(request)
        return logits
