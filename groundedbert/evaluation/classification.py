"""A classifier's scores on labelled examples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from groundedbert.data.datasets.examples import Example
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.tasks.task import Task

_CALIBRATION_BINS = 15


def evaluate(predictor: Predictor, examples: Sequence[Example]) -> dict[str, float]:
    probabilities = softmax(predictor.logits_of(example.texts for example in examples), predictor.config.temperature)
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
