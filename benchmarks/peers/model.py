"""The stock transformers classifier that every peer runs, and its exports.

It has our checkpoint's encoder and as many classes. Its answers are not compared, so its head may be random.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

from groundedbert.tasks.builtin import TASKS

INPUTS = ("input_ids", "attention_mask")


def texts_of(task: str, body: dict[str, Any]) -> list[list[Any]]:
    return [[item[name] for name in TASKS[task].field_names] for item in body.get("inputs", [body])]


def answer(body: dict[str, Any], results: list[Any]) -> Any:
    return {"results": results} if "inputs" in body else results[0]


def export(encoder: str, task: str, folder: Path, *runtimes: str) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from groundedbert.engines.openvino_runtime import ov

    classes = dict(enumerate(TASKS[task].label_names))
    model = AutoModelForSequenceClassification.from_pretrained(encoder, id2label=classes, ignore_mismatched_sizes=True)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    encoded = tokenizer(["a b c", "a"], padding=True, return_tensors="pt")
    example = {name: encoded[name] for name in INPUTS}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        if "openvino" in runtimes:
            graph = ov.convert_model(model.eval(), example_input=example, input=[(name, [-1, -1]) for name in INPUTS])
            ov.save_model(graph, folder / "model.xml")
        if "onnxruntime" in runtimes:
            axes = {name: {0: "batch", 1: "length"} for name in INPUTS}
            torch.onnx.export(
                model, (example,), folder / "model.onnx", input_names=list(INPUTS), dynamic_axes=axes, dynamo=False
            )


if __name__ == "__main__":
    export(sys.argv[1], sys.argv[2], Path(sys.argv[3]), *sys.argv[4:])
