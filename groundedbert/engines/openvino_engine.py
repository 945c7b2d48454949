"""Runs an exported graph on the CPU."""

import threading
from pathlib import Path

from groundedbert.engines import Logits
from groundedbert.engines.openvino_runtime import ov
from groundedbert.text.tokenizer import Batch


def cpu_precision() -> str:
    return "bfloat16" if "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "float32"


class OpenVINOEngine:
    name = "openvino"
    device = "cpu"
    batch_tokens = 512

    def __init__(self, graph: Path) -> None:
        self.precision = cpu_precision()
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "bf16" if self.precision == "bfloat16" else "f32",
            "ENABLE_CPU_PINNING": False,
        }
        self._request = ov.Core().compile_model(graph, "CPU", settings).create_infer_request()
        self._lock = threading.Lock()

    def __call__(self, batch: Batch) -> Logits:
        with self._lock:
            return self._request.infer(list(batch), share_inputs=True)[0]
