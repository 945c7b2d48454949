"""The slice of a training set on which settings are chosen and probabilities are calibrated."""

import random
from collections.abc import Sequence
from typing import TypeVar

from groundedbert.data.datasets.examples import Example

T = TypeVar("T")

_SHARE = 0.1
_BLOCK = 10


def hold_out(items: Sequence[T], most: int) -> tuple[list[T], list[T]]:
    """The items to keep, and a tenth of them, or `most`, to hold out. No seed changes them, so that runs compare.

    Items are held out in blocks, because neighbours are often near-copies, as CoLA's minimal pairs are. A near-copy
    in the training set would flatter the scores.
    """
    size = min(int(len(items) * _SHARE), most)
    block = _BLOCK if size >= 10 * _BLOCK else 1
    chosen = set(random.Random(0).sample(range(len(items) // block), size // block))
    kept = [item for index, item in enumerate(items) if index // block not in chosen]
    return kept, [item for index, item in enumerate(items) if index // block in chosen]


def hold_out_by_label(examples: Sequence[Example], size: int) -> tuple[list[Example], list[Example]]:
    """Holds out about `size` examples, with each label in proportion, for a file that may be sorted by label.

    Every label keeps an example to train on, and all copies of a text fall on the same side.
    """
    distinct = list({example.texts: example for example in examples}.values())
    random.Random(0).shuffle(distinct)
    one_of_each = set({example.label: example.texts for example in examples}.values())
    spare = sorted((each for each in distinct if each.texts not in one_of_each), key=lambda each: each.label)
    step = max(len(examples) // max(size, 1), 2)
    chosen = {example.texts for example in spare[step // 2 :: step]} if size else set()
    held_out = [example for example in examples if example.texts in chosen]
    random.Random(0).shuffle(held_out)  # A short run scores only the first of them.
    return [example for example in examples if example.texts not in chosen], held_out
