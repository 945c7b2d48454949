"""How well the cosines of sentence vectors agree with people's ratings of similarity."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from groundedbert.data.datasets.examples import Example
from groundedbert.evaluation.any_task import correlations


def evaluate_similarity(
    encode: Callable[[Sequence[str]], NDArray[np.float32]], pairs: Sequence[Example]
) -> dict[str, float]:
    """`encode` gives a unit vector for each text, and each pair's target is its rating."""
    vectors = encode([text for pair in pairs for text in pair.texts])
    return correlations(np.vecdot(vectors[::2], vectors[1::2]).tolist(), pairs)
