"""A classifier's scores on labelled examples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, matthews_corrcoef

from groundedbert.batching import run_with_progress
from groundedbert.data.examples import Example
from groundedbert.engines import Logits
from groundedbert.predictor import Predictor, softmax
from groundedbert.tasks import Task

_METRICS = {"mcc": matthews_corrcoef, "accuracy": accuracy_score}
_CALIBRATION_BINS = 15


def example_logits(predictor: Predictor, examples: Sequence[Example]) -> Logits:
    """Every example is scored: none is refused for its length or its language."""
    inputs = [predictor.tokenizer.encode(example.texts, True, predictor.task.field_names) for example in examples]
    return predictor.logits(inputs, run_with_progress)


def evaluate(predictor: Predictor, examples: Sequence[Example]) -> dict[str, float]:
    probabilities = softmax(example_logits(predictor, examples), predictor.config.temperature)
    return score(predictor.task, probabilities, [example.label for example in examples])


def score(task: Task, probabilities: NDArray[np.float64], labels: Sequence[int]) -> dict[str, float]:
    predicted = probabilities.argmax(axis=1)
    scores = {name: _METRICS[name](labels, predicted) for name in (task.metric, "accuracy")}
    scores["ece"] = expected_calibration_error(probabilities.max(axis=1), predicted == np.asarray(labels))
    return {name: round(float(value), 4) for name, value in scores.items()} | {"examples": len(labels)}


def expected_calibration_error(confidence: NDArray[np.float64], correct: NDArray[np.bool_]) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=confidence - correct)).sum() / len(confidence))
