"""How often the serving engine's verdicts are float32 torch's, at lengths up to the limit."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.scenarios import of_length
from groundedbert.predictor import Predictor, softmax
from groundedbert.tasks import Texts


def measure_agreement(checkpoint: Path, inputs: Sequence[Texts], count: int) -> Iterator[str]:
    served, exact = Predictor.load(checkpoint), Predictor.load(checkpoint, "cpu", "torch")
    yield "| Tokens | Equal verdicts | Mean and largest change in a probability |\n|---|---|---|"
    for length in (64, 128, 256, 512):
        encoded = [served.tokenizer.encode(texts, True) for texts in of_length(inputs, served.tokenizer, length, count)]
        ours, reference = (softmax(each.logits(encoded), served.config.temperature) for each in (served, exact))
        equal, change = (ours.argmax(axis=1) == reference.argmax(axis=1)).sum(), np.abs(ours - reference).max(axis=1)
        yield f"| {length} | {equal} of {count} | {change.mean():.4f}, {change.max():.4f} |"
