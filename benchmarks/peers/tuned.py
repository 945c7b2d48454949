"""LitServe's dynamic batching around a stock export, in length-sorted batches."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import litserve
import numpy as np
from tokenizers import Tokenizer

from benchmarks.peers.model import INPUTS, answer, texts_of
from groundedbert.engines.batching import group_by_length
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.tasks.builtin import TASKS

_BATCH_TOKENS = 512


def _runtime(options: argparse.Namespace) -> Callable[[dict[str, Any]], Any]:
    if options.runtime == "onnxruntime":
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = options.threads
        session = onnxruntime.InferenceSession(options.model / "model.onnx", settings)
        return lambda inputs: session.run(None, inputs)[0]
    from groundedbert.engines.openvino_runtime import ov

    # OpenVINO picks bfloat16 by itself where the processor has it.
    hints = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": options.threads, "ENABLE_CPU_PINNING": False}
    request = ov.Core().compile_model(options.model / "model.xml", "CPU", hints).create_infer_request()
    return lambda inputs: request.infer(inputs)[0]


class Classifier(litserve.LitAPI):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(max_batch_size=32, batch_timeout=options.wait, api_path=f"/api/v1/predict/{options.task}")
        self.options = options

    def setup(self, device: str) -> None:
        self.run = _runtime(self.options)
        self.tokenizer = Tokenizer.from_file(str(self.options.model / "tokenizer.json"))
        self.tokenizer.no_padding()

    def batch(self, inputs: list[Any]) -> list[Any]:
        return inputs

    def predict(self, x: list[dict[str, Any]], **kwargs: Any) -> list[Any]:
        requests = [texts_of(self.options.task, body) for body in x]
        ids = [self.tokenizer.encode(*texts).ids for request in requests for texts in request]
        labels = TASKS[self.options.task].label_names
        logits = np.empty((len(ids), len(labels)), np.float32)
        for group in group_by_length([len(row) for row in ids], _BATCH_TOKENS):
            padded = np.zeros((2, len(group), len(ids[group[-1]])), np.int64)
            for row, index in enumerate(group):
                padded[0, row, : len(ids[index])], padded[1, row, : len(ids[index])] = ids[index], 1
            logits[group] = self.run(dict(zip(INPUTS, padded, strict=True)))
        results = (dict(zip(labels, row, strict=True)) for row in softmax(logits, 1.0).tolist())
        return [answer(body, [next(results) for _ in request]) for body, request in zip(x, requests, strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name, kind in dict(task=str, model=Path, port=int, runtime=str, workers=int, threads=int, wait=float).items():  # noqa: C408
        parser.add_argument(f"--{name}", type=kind, required=True)
    arguments = parser.parse_args()
    server = litserve.LitServer(Classifier(arguments), "cpu", workers_per_device=arguments.workers, timeout=False)
    server.run("127.0.0.1", arguments.port, num_api_servers=1, log_level="error", generate_client_file=False)
