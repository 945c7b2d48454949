"""Temperature scaling (Guo et al., 2017): one divisor for the logits, which changes no verdict."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from groundedbert.data.datasets.examples import Example
from groundedbert.engines.accelerator import running
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.verdicts import Logits, softmax
from groundedbert.modeling.model import GroundedBERTModel

FEWEST_EXAMPLES = 5
_ENOUGH_EXAMPLES = 50


def logits_of(model: GroundedBERTModel, examples: Sequence[Example]) -> Logits:
    """The uncalibrated logits, on the device and in the precision that training uses."""
    with running(model):
        return predictor_of(model).logits_of(example.texts for example in examples)


def fit_temperature(logits: Logits, examples: Sequence[Example]) -> float:
    """The temperature that makes the examples' labels most likely, or 1 if they are too few to tell.

    Where a target ties between labels, any of them is right.
    """
    if len(examples) < FEWEST_EXAMPLES:
        return 1.0
    targets = np.array([example.target for example in examples])
    right = targets == targets.max(axis=1, keepdims=True)

    # Few examples, or examples without one wrong verdict, would make the model too sure of itself.
    # Doubting each label a little, as Platt scaling does, prevents that.
    is_faultless = right[np.arange(len(logits)), logits.argmax(axis=1)].all()
    doubt = 1 / (len(examples) + 2) if is_faultless or len(examples) < _ENOUGH_EXAMPLES else 0.0

    def loss(temperature: float) -> float:
        probabilities = softmax(logits, temperature)
        of_right, of_wrong = (np.log((probabilities * side).sum(axis=1) + 1e-12).mean() for side in (right, ~right))
        return -float((1 - doubt) * of_right + doubt * of_wrong)

    return round(float(minimize_scalar(loss, bounds=(0.5, 30), method="bounded").x), 4)
