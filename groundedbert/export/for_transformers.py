"""The transformers format: a folder that `pipeline("text-classification", folder)` runs."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from transformers import PreTrainedModel, pipeline

from groundedbert.checkpoints.config import CONFIG_FILE
from groundedbert.export.modeling_groundedbert import GroundedBertForSequenceClassification
from groundedbert.tasks.task import Texts


def save(model: PreTrainedModel, input_names: Sequence[str], folder: Path) -> None:
    model.save_pretrained(folder)
    for file in folder.glob("*.safetensors"):  # safetensors lets only their owner read them.
        shutil.copymode(folder / CONFIG_FILE, file)


def run(folder: Path, inputs: Sequence[Texts]) -> list[dict[str, float]]:
    classify = pipeline("text-classification", str(folder), device="cpu", trust_remote_code=True)
    results = classify(list(map(_as_item, inputs)), top_k=None, truncation="only_first", batch_size=len(inputs))
    return [{each["label"]: each["score"] for each in result} for result in results]


def usage(model: PreTrainedModel, example: Texts) -> str:
    trust = ", trust_remote_code=True" if isinstance(model, GroundedBertForSequenceClassification) else ""
    return f"""from transformers import pipeline

classify = pipeline("text-classification", "."{trust})
print(classify([{_as_item(example)!r}], top_k=None)[0])"""


def _as_item(texts: Texts) -> str | dict[str, str]:
    return texts[0] if len(texts) == 1 else {"text": texts[0], "text_pair": texts[1]}
