"""Sentences for distillation: real ones and corrupted copies, for a teacher model to label."""

import random
from collections.abc import Sequence

from tqdm import tqdm

from groundedbert.data.examples import Example
from groundedbert.data.holdout import hold_out
from groundedbert.text.normalize import normalize
from groundedbert.training.corrupt import Corrupter
from groundedbert.training.finetune import HELD_OUT_EXAMPLES

_TRAIN_SHARE = 0.35
_WORD_RANGE = range(3, 41)


def synthesize(examples: Sequence[Example], sentences: Sequence[str], count: int, seed: int) -> list[str]:
    """Up to `count` distinct sentences. None derives from the slice of `examples` that fine-tuning holds out."""
    chance = random.Random(seed)
    train = [example.texts[0] for example in hold_out(examples, HELD_OUT_EXAMPLES)[0]]
    pool = [text for text in sentences if len(text.split()) in _WORD_RANGE]
    # A weighted draw without replacement. Short sentences teach more for each token.
    pool.sort(key=lambda text: chance.expovariate(1) * len(text.split()))
    real = pool[: int(count * (1 - _TRAIN_SHARE)) // 2]
    sources = real + chance.choices(train, k=count - 2 * len(real))
    corrupt = Corrupter(train + real)
    made = real + [corrupt(text, chance) for text in tqdm(sources, desc="Corrupting", leave=False, disable=None)]
    labelled = {normalize(example.texts[0]) for example in examples}
    return [text for text in dict.fromkeys(map(normalize, made)) if text not in labelled]
