"""Exporting a checkpoint: writing the folder, and checking that it answers as the checkpoint does."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from transformers import PreTrainedModel

from groundedbert.checkpoints.config import CARD_FILE, CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.export.classifier import as_transformers_model
from groundedbert.export.tokenizer import save_tokenizer
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.modeling.checkpoint import require_unused
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import quiet_transformers
from groundedbert.paths import new_folder
from groundedbert.tasks.task import Texts
from groundedbert.text.tokenizer import Batch

# Both sides run in float32, so only the order of their sums differs.
_TOLERANCE = 1e-3
# The first is the README's example. The others need normalising, spell special tokens, and are too long.
_SAMPLES = (
    ("A dog runs in the park.", "An animal is outside."),
    ("  the children  don\u2019t like \u201c\ufb01sh\u201d . ", "they like it."),
    ("She wrote [SEP] and </s> on board the.", "Nobody wrote."),
    ("The old man read a book on the train. " * 60, "A man was asleep."),
)


class Format(Protocol):
    """What the module for a format provides. It is imported only when used, because it may need an extra."""

    def save(self, model: PreTrainedModel, input_names: Sequence[str], folder: Path) -> None: ...

    def run(self, folder: Path, inputs: Sequence[Texts]) -> list[dict[str, float]]:
        """Each input's probabilities by label, computed from the folder alone."""

    def usage(self, model: PreTrainedModel, example: Texts) -> str:
        """Code for the README that prints the example's probabilities."""


def export(checkpoint: Path, target: Path, format_name: str) -> float:
    """Writes the new folder `target`. Returns the largest difference from the checkpoint's own probabilities."""
    writer = cast(Format, import_module(f"groundedbert.export.for_{format_name}"))
    require_unused(target)
    task = CheckpointConfig.read(checkpoint).require_labels()
    model = GroundedBERTModel.from_pretrained(checkpoint).freeze()
    samples: list[Texts] = [sample[: len(task.fields)] for sample in _SAMPLES]
    expected = predictor_of(model).judge([model.tokenizer.encode(texts, truncate=True) for texts in samples])
    has_segments = model.encoder.config.type_vocab_size > 1
    input_names = [name for name in Batch._fields if has_segments or name != "token_type_ids"]
    with new_folder(target) as folder, quiet_transformers():
        converted = as_transformers_model(model)
        writer.save(converted, input_names, folder)
        save_tokenizer(model.tokenizer, input_names, folder)
        (folder / CARD_FILE).write_text(_readme(model, writer.usage(converted, samples[0])), encoding="utf-8")
        answers = zip(expected, writer.run(folder, samples), strict=True)
        gaps = [abs(given[label] - own) for verdict, given in answers for label, own in verdict.probabilities.items()]
        if not all(gap <= _TOLERANCE for gap in gaps):
            raise CheckpointError(
                f"The exported model's probabilities differ from the checkpoint's by up to {max(gaps):.3f}, "
                "so nothing was written."
            )
    return max(gaps)


def _readme(model: GroundedBERTModel, usage: str) -> str:
    config = model.config
    encoder = f" It is built on {config.encoder.id}, whose licence applies too." if config.encoder else ""
    terms = "\n".join(f"- {stage.data}" for stage in config.training) or "They were not recorded."
    return f"""# A GroundedBERT classifier for {config.task}

It reads English, up to {model.tokenizer.max_length} tokens. Its tokenizer takes raw text, and its logits include the
checkpoint's calibration. `config.json` names its labels.{encoder}

Run this in the folder. GroundedBERT need not be installed.

```python
{usage}
```

## Training data and terms

{terms}
"""
