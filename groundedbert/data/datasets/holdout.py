"""The slice of a training set on which settings are chosen and probabilities are calibrated."""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_SHARE = 0.1
_BLOCK = 10


def hold_out(items: Sequence[T], most: int) -> tuple[list[T], list[T]]:
    """A tenth of `items`, or `most`, split off from the rest; the same whatever a run's seed, so that runs compare.

    It is taken in blocks, because neighbours are often near-copies (CoLA's minimal pairs), which would flatter it.
    """
    size = min(int(len(items) * _SHARE), most)
    block = _BLOCK if size >= 10 * _BLOCK else 1
    chosen = set(random.Random(0).sample(range(len(items) // block), size // block))
    kept = [item for index, item in enumerate(items) if index // block not in chosen]
    return kept, [item for index, item in enumerate(items) if index // block in chosen]
