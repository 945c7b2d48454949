"""What admins compare checkpoints by: scores, a confusion matrix and latency."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from groundedbert.data.datasets.examples import Example
from groundedbert.evaluation.classification import confusion, score
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import softmax

_TIMED_EXAMPLES = 50


@dataclass(frozen=True)
class Measurement:
    scores: dict[str, float]
    confusion: list[list[int]]
    latency_ms: float
    """The median, for one input at a time."""


def measure(predictor: Predictor, examples: Sequence[Example]) -> Measurement:
    probabilities = softmax(predictor.logits_of(example.texts for example in examples), predictor.config.temperature)
    labels = [example.label for example in examples]
    seconds = []
    for example in examples[:: max(1, len(examples) // _TIMED_EXAMPLES)]:
        start = time.perf_counter()
        predictor.judge([predictor.tokenizer.encode_to_fit(example.texts)])
        seconds.append(time.perf_counter() - start)
    return Measurement(
        score(predictor.task, probabilities, labels),
        confusion(probabilities, labels),
        1000 * statistics.median(seconds),
    )
