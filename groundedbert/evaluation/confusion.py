"""The scores that follow from a confusion matrix."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from groundedbert.tasks.task import Task


def confusion_scores(task: Task, confusion: ArrayLike) -> dict[str, float]:
    """The task's metric and the accuracy, or nothing if no example was counted."""
    counts = np.asarray(confusion)
    if not counts.any():
        return {}
    # Importing scikit-learn takes a second, so it waits until a score is needed.
    from sklearn.metrics import accuracy_score, f1_score, matthews_corrcoef

    metrics = {"mcc": matthews_corrcoef, "accuracy": accuracy_score, "f1": partial(f1_score, pos_label=0)}
    gold, verdict = np.indices(counts.shape).reshape(2, -1)
    names = (task.metric, "accuracy")
    return {name: round(float(metrics[name](gold, verdict, sample_weight=counts.ravel())), 4) for name in names}
