"""Temperature scaling (Guo et al., 2017): one divisor for the logits, which changes no verdict."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from groundedbert.engines import Logits
from groundedbert.predictor import softmax

_FEWEST_EXAMPLES = 50


def fit_temperature(logits: Logits, labels: Sequence[int]) -> float:
    """The temperature that makes held-out labels most likely, or 1 if they are too few to tell."""
    if len(labels) < _FEWEST_EXAMPLES:
        return 1.0

    def loss(temperature: float) -> float:
        return float(-np.log(softmax(logits, temperature)[np.arange(len(labels)), labels] + 1e-12).mean())

    return round(float(minimize_scalar(loss, bounds=(0.5, 10), method="bounded").x), 4)
