"""A classifier's scores on labelled examples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from groundedbert.batching import run_with_progress
from groundedbert.data.examples import Example
from groundedbert.engines import Logits
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.predictor import Predictor, softmax
from groundedbert.tasks import Task

_CALIBRATION_BINS = 15


def example_logits(predictor: Predictor, examples: Sequence[Example]) -> Logits:
    """Every example is scored: none is refused for its length or its language."""
    inputs = [predictor.tokenizer.encode(example.texts, True, predictor.task.field_names) for example in examples]
    return predictor.logits(inputs, run_with_progress)


def evaluate(predictor: Predictor, examples: Sequence[Example]) -> dict[str, float]:
    probabilities = softmax(example_logits(predictor, examples), predictor.config.temperature)
    return score(predictor.task, probabilities, [example.label for example in examples])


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
