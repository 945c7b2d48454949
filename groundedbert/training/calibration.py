"""Temperature scaling (Guo et al., 2017): one divisor for the logits, which changes no verdict."""

from collections.abc import Sequence

import numpy as np
from accelerate import Accelerator
from scipy.optimize import minimize_scalar

from groundedbert.data.datasets.examples import Example
from groundedbert.engines.accelerator import ready_for_autocast
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.verdicts import Logits, softmax
from groundedbert.modeling.model import GroundedBERTModel

_FEWEST_EXAMPLES = 50


def logits_of(accelerator: Accelerator, model: GroundedBERTModel, examples: Sequence[Example]) -> Logits:
    """The uncalibrated logits, on the device and in the precision that training uses."""
    model.to(accelerator.device).eval()
    with ready_for_autocast(accelerator, model), accelerator.autocast():
        return predictor_of(model).logits_of(example.texts for example in examples)


def fit_temperature(logits: Logits, examples: Sequence[Example]) -> float:
    """The temperature that makes the examples' labels most likely, or 1 if they are too few to tell.

    Where a target ties between labels, any of them is right.
    """
    if len(examples) < _FEWEST_EXAMPLES:
        return 1.0
    targets = np.array([example.target for example in examples])
    right = targets == targets.max(axis=1, keepdims=True)

    def loss(temperature: float) -> float:
        return float(-np.log((softmax(logits, temperature) * right).sum(axis=1) + 1e-12).mean())

    return round(float(minimize_scalar(loss, bounds=(0.5, 10), method="bounded").x), 4)
