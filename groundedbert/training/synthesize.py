"""Sentences for distillation: real ones and corrupted copies, for a teacher model to label."""

import random
from collections.abc import Sequence

from tqdm import tqdm

from groundedbert.data.datasets.examples import Example
from groundedbert.data.datasets.holdout import hold_out
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.text.normalize import normalize
from groundedbert.training.corrupt import Corrupter, certain_error
from groundedbert.training.finetune import HELD_OUT_EXAMPLES

_TRAIN_SHARE = 0.35
_CERTAIN_SHARE = 0.25
_SURELY_ACCEPTABLE, _SURELY_NOT = 0.85, 0.4
_WORD_RANGE = range(3, 41)


def synthesize(examples: Sequence[Example], sentences: Sequence[str], count: int, seed: int) -> list[str]:
    """Up to `count` distinct sentences. None derives from the slice of `examples` that fine-tuning holds out."""
    chance = random.Random(seed)
    train = [example.texts[0] for example in hold_out(examples, HELD_OUT_EXAMPLES)[0]]
    real = _draw(sentences, int(count * (1 - _TRAIN_SHARE)) // 2, chance)
    sources = real + chance.choices(train, k=count - 2 * len(real))
    corrupt = Corrupter(train + real)
    made = real + [corrupt(text, chance) for text in tqdm(sources, desc="Corrupting", leave=False, disable=None)]
    labelled = {normalize(example.texts[0]) for example in examples}
    return [text for text in dict.fromkeys(map(normalize, made)) if text not in labelled]


def label(teacher: Predictor, sentences: Sequence[str]) -> list[Example]:
    probabilities = teacher.probabilities_of((text,) for text in sentences).tolist()
    return [Example((text,), tuple(row)) for text, row in zip(sentences, probabilities, strict=True)]


def clear_pairs(teacher: Predictor, sentences: Sequence[str], count: int, seed: int) -> list[Example]:
    """Up to `count` examples with hard labels: a good sentence, then a plainly faulty copy of it.

    A teacher calibrated on CoLA's fine points is never sure, and its student would hedge even over "I has a dog".
    """
    chance = random.Random(seed)
    real = _draw(sentences, count // 2, chance)
    good = [example.texts[0] for example in label(teacher, real) if example.target[0] >= _SURELY_ACCEPTABLE]
    corrupt = Corrupter(good)
    copies = {text: chance.random() < _CERTAIN_SHARE and certain_error(text, chance) for text in good}
    doubtful = [text for text in good if not copies[text]]
    for text, copy in zip(doubtful, label(teacher, [corrupt(text, chance) for text in doubtful]), strict=True):
        copies[text] = copy.target[0] <= _SURELY_NOT and copy.texts[0]
    pairs = ((Example((text,), (1.0, 0.0)), Example((copy,), (0.0, 1.0))) for text, copy in copies.items() if copy)
    return [example for pair in pairs for example in pair]


def _draw(sentences: Sequence[str], count: int, chance: random.Random) -> list[str]:
    """A weighted draw without replacement. Short sentences teach more for each token."""
    pool = [text for text in sentences if len(text.split()) in _WORD_RANGE]
    return sorted(pool, key=lambda text: chance.expovariate(1) * len(text.split()))[:count]
