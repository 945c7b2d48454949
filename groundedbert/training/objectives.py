"""What fine-tuning learns from for each kind of task, and the loss."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from groundedbert.data.datasets.labelled import Labelled
from groundedbert.data.datasets.squad import Question
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.tensors import as_tensors
from groundedbert.tasks.task import Output
from groundedbert.text.tokenizer import Tokens
from groundedbert.text.windows import Window, windows
from groundedbert.training.augment import retype


@dataclass(frozen=True, slots=True)
class Sample:
    tokens: Tokens
    target: tuple[float, ...]


def samples(model: GroundedBERTModel, examples: Labelled, chance: random.Random) -> list[Sample]:
    task, tokenizer = model.config.require_task(), model.tokenizer
    if task.output is Output.SPAN:
        return [
            Sample(window.tokens, _span(question, window))
            for question in examples
            for window in windows(tokenizer, question.text, question.context)
        ]
    # A user's own labels may depend on case and punctuation, so those examples stay as they were typed.
    retyped = examples if task.is_own else (retype(example, chance) for example in examples)
    return [Sample(tokenizer.encode_to_fit(example.texts), example.target) for example in retyped]


def _span(question: Question, window: Window) -> tuple[int, int]:
    if not question.answers:
        return 0, 0
    text, start = question.answers[0].text, question.answers[0].start
    return window.locate(start + len(text) - len(text.lstrip()), start + len(text.rstrip()))


def task_loss(model: GroundedBERTModel, batch: Sequence[Sample]) -> Tensor:
    task, device = model.config.require_task(), model.require_head().weight.device
    inputs = as_tensors(model.tokenizer.pad([sample.tokens for sample in batch]), device)
    logits = (model.span_logits if task.output is Output.SPAN else model)(*inputs).float()
    targets = logits.new_tensor([sample.target for sample in batch])
    match task.output:
        case Output.SPAN:
            return functional.cross_entropy(logits, targets.long())
        case Output.SCORE:
            return functional.mse_loss(logits, targets)
        case Output.LABEL:
            columns = [task.label_names.index(name) for name in model.config.labels]
            return functional.cross_entropy(logits / model.config.temperature, targets[:, columns])
