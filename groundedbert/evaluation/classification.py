"""A classifier's scores on labelled examples."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from groundedbert.data.datasets.examples import Example
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.task import Task

_CALIBRATION_BINS = 15
_TIMED_EXAMPLES = 50


@dataclass(frozen=True)
class Measurement:
    """What admins compare checkpoints by."""

    scores: dict[str, float]
    confusion: list[list[int]]
    latency_ms: float
    """The median, for one input at a time."""


def evaluate(predictor: Predictor, examples: Sequence[Example]) -> dict[str, float]:
    probabilities = predictor.probabilities_of(example.texts for example in examples)
    return score(predictor.task, probabilities, [example.label for example in examples])


def measure(predictor: Predictor, examples: Sequence[Example]) -> Measurement:
    probabilities = predictor.probabilities_of(example.texts for example in examples)
    labels, seconds = [example.label for example in examples], []
    for example in examples[:: max(1, len(examples) // _TIMED_EXAMPLES)]:
        start = time.perf_counter()
        predictor.judge([predictor.tokenizer.encode_to_fit(example.texts)])
        seconds.append(time.perf_counter() - start)
    scores = score(predictor.task, probabilities, labels)
    return Measurement(scores, confusion(probabilities, labels), 1000 * statistics.median(seconds))


def score(task: Task, probabilities: NDArray[np.float64], labels: Sequence[int]) -> dict[str, float]:
    error = expected_calibration_error(probabilities.max(axis=1), probabilities.argmax(axis=1) == np.asarray(labels))
    return confusion_scores(task, confusion(probabilities, labels)) | {"ece": round(error, 4), "examples": len(labels)}


def confusion(probabilities: NDArray[np.float64], labels: Sequence[int]) -> list[list[int]]:
    """A row for each gold label and a column for each verdict, in the task's order."""
    return confusion_matrix(labels, probabilities.argmax(axis=1), labels=range(probabilities.shape[1])).tolist()


def expected_calibration_error(confidence: NDArray[np.float64], correct: NDArray[np.bool_]) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=confidence - correct)).sum() / len(confidence))
