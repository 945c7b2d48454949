"""Examples as people type them, beyond the differences that normalisation removes."""

import random
import re
from collections.abc import Sequence

from groundedbert.data.datasets.examples import Example

_LOWER_CASE_SHARE = 0.15
_UPPER_CASE_SHARE = 0.02
_UNPUNCTUATED_SHARE = 0.3
_TRIES = 20
_STOP_WORDS = frozenset("the and are was with for that this his her its has have they there from into while".split())


def retype(example: Example, chance: random.Random) -> Example:
    """At random, puts an example all in one case, or drops its final question or exclamation mark."""
    texts, case = example.texts, chance.random()
    if case < _LOWER_CASE_SHARE:
        texts = tuple(text.lower() for text in texts)
    elif case > 1 - _UPPER_CASE_SHARE:
        texts = tuple(text.upper() for text in texts)
    if chance.random() < _UNPUNCTUATED_SHARE:
        texts = tuple(text.rstrip("?! ") or text for text in texts)
    return Example(texts, example.target)


def unrelated_pair(
    examples: Sequence[Example], sentences: Sequence[str], target: tuple[float, ...], chance: random.Random
) -> Example:
    """Two texts from different examples, or from `sentences`, that share no content word.

    NLI data has no such pairs, and SNLI's convention that both texts describe one scene makes them contradictions.
    """

    def draw(field: int) -> str:
        if sentences and chance.random() < 0.3:
            return chance.choice(sentences)
        return chance.choice(examples).texts[field]

    for _ in range(_TRIES):
        # People's premises are often as short as the data's hypotheses.
        texts = draw(int(chance.random() < 0.35)), draw(1)
        if content_words(texts[0]).isdisjoint(content_words(texts[1])):
            break
    return Example(texts, target)


def content_words(text: str) -> set[str]:
    """The words that carry meaning, each cut to five letters so that the forms of a word count as one."""
    return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _STOP_WORDS}
