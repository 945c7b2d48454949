"""How often the serving engine's verdicts are right, and are float32 torch's, at lengths up to the limit."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.premises import among
from benchmarks.scenarios import of_length
from groundedbert.data.datasets.examples import Example
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.tasks.builtin import MNLI
from groundedbert.tasks.task import Texts
from groundedbert.text.tokenizer import Tokenizer

_TRIES = 60


def measure_agreement(checkpoint: Path, examples: Sequence[Example], count: int) -> Iterator[str]:
    """An entailment label survives unrelated sentences, so that task's accuracy is given too."""
    served, exact = Predictor.load(checkpoint), Predictor.load(checkpoint, "cpu", "torch")
    tokenizer, inputs, chance = served.tokenizer, [example.texts for example in examples], random.Random(0)
    some = chance.sample(examples, min(count, len(examples)))
    yield "| Tokens | Accuracy | Equal verdicts | Mean and largest change in a probability |\n|---|---|---|---|"
    for length in (0, 64, 128, 256, 512):
        if served.task == MNLI:
            longer = [_lengthened(example.texts, inputs, tokenizer, length, chance) for example in some]
        else:
            longer = of_length(inputs, tokenizer, length, count) if length else [example.texts for example in some]
        encoded = [tokenizer.encode(texts, True) for texts in longer]
        ours, reference = (softmax(each.logits(encoded), served.config.temperature) for each in (served, exact))
        equal, change = (ours.argmax(axis=1) == reference.argmax(axis=1)).sum(), np.abs(ours - reference).max(axis=1)
        accuracy = ""
        if served.task == MNLI or not length:
            accuracy = f"{np.mean(ours.argmax(axis=1) == [example.label for example in some]):.1%}"
        changes = f"{change.mean():.4f}, {change.max():.4f}"
        yield f"| {length or 'As they are'} | {accuracy} | {equal} of {len(encoded)} | {changes} |"


def _lengthened(
    pair: Texts, inputs: Sequence[Texts], tokenizer: Tokenizer, length: int, chance: random.Random
) -> Texts:
    """With as many other premises around its own as fit in `length` tokens."""
    others, room = [], min(length, tokenizer.max_length) - len(tokenizer.encode(pair, True))
    for other, _ in chance.choices(inputs, k=_TRIES):
        # The count includes two special tokens, which leaves room for a full stop.
        if (size := len(tokenizer.encode((other,), True))) <= room:
            others.append(other)
            room -= size
    return (among(pair[0], others, chance), pair[1]) if others else pair
