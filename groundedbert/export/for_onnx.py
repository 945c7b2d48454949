"""The ONNX format: a graph that ONNX Runtime runs, for any batch size and length."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import onnxscript  # noqa: F401  torch's exporter needs it. Importing it here reports its absence before any slow work.
import tokenizers
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from groundedbert.checkpoints.config import CONFIG_FILE, read_json_object
from groundedbert.tasks.task import Texts

_ENCODING_FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class _Graph(nn.Module):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        logits = self.model(input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids).logits
        return logits, logits.softmax(dim=-1)


def save(model: PreTrainedModel, input_names: Sequence[str], folder: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        graph = torch.onnx.export(
            _Graph(model).eval(),
            tuple(torch.ones(2, 5, dtype=torch.int64) for _ in input_names),
            input_names=input_names,
            output_names=["logits", "probabilities"],
            dynamic_shapes=[{0: "batch", 1: "length"} for _ in input_names],
            verbose=False,
        )
    assert graph
    graph.save(folder / "model.onnx")
    (folder / CONFIG_FILE).write_text(json.dumps({"id2label": model.config.id2label}, indent=2), encoding="utf-8")


def run(folder: Path, inputs: Sequence[Texts]) -> list[dict[str, float]]:
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    limit = read_json_object(folder / "tokenizer_config.json")["model_max_length"]
    tokenizer.enable_truncation(limit, strategy="only_first")
    batch = tokenizer.encode_batch([texts if len(texts) > 1 else texts[0] for texts in inputs])
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    arrays = {name: np.array([getattr(each, _ENCODING_FIELDS[name]) for each in batch]) for name in names}
    labels = read_json_object(folder / CONFIG_FILE)["id2label"].values()
    return [dict(zip(labels, row, strict=True)) for row in session.run(["probabilities"], arrays)[0].tolist()]


def usage(model: PreTrainedModel, example: Texts) -> str:
    return f"""import json
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

labels = json.loads(Path("config.json").read_text())["id2label"].values()
session, tokenizer = InferenceSession("model.onnx"), Tokenizer.from_file("tokenizer.json")
tokenizer.encode_special_tokens = True  # A user who types "[SEP]" gets ordinary tokens.

batch = tokenizer.encode_batch([{example if len(example) > 1 else example[0]!r}])
fields = {json.dumps(_ENCODING_FIELDS)}
inputs = {{
    wanted.name: np.array([getattr(each, fields[wanted.name]) for each in batch]) for wanted in session.get_inputs()
}}
logits, probabilities = session.run(None, inputs)
print(dict(zip(labels, probabilities[0].tolist())))"""
