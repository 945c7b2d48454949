"""Premises of several sentences, with the evidence anywhere among them.

Nearly every premise in SNLI and MNLI is one sentence. A model that has seen no others answers "neutral" to a paragraph.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from groundedbert.data.datasets.examples import Example
from groundedbert.tasks.task import Texts
from groundedbert.text.paragraphs import split_sentences
from groundedbert.training.augment import content_words
from groundedbert.training.entailment.claims import make_claim
from groundedbert.training.entailment.logic import logical_pair

# How often a premise has 2, 3, … 20 sentences. Short ones teach more for each token.
_SIZES = range(2, 21)
_SIZE_WEIGHTS = (20, 20, 22, 10, 6, 4, 3, 2, 2, 1.5, 1.5, 1, 1, 1, 1, 1, 1, 1, 1)
# How many examples of each sort are made for each labelled one.
_SURROUNDED_SHARE = 0.55
_CLAIM_SHARE = 0.4
_LOGIC_SHARE = 0.25
_ENDS_SENTENCE = re.compile(r"[.?!][\"')”’]*$")


class PremiseAssembler:
    def __init__(self, sentences: Sequence[str], paragraphs: Sequence[str], fits: Callable[[Texts], bool]) -> None:
        """`sentences` and real `paragraphs` are the material. `fits` tells whether the model reads a pair whole."""
        self._sentences, self._fits = sentences, fits
        split = ([piece for piece, is_sentence in split_sentences(text) if is_sentence] for text in paragraphs)
        self._paragraphs = [paragraph for paragraph in split if len(paragraph) > 2]
        self._with_word: dict[str, list[str]] = defaultdict(list)
        for sentence in sentences:
            for word in content_words(sentence):
                self._with_word[word].append(sentence)

    def extend(self, examples: Sequence[Example], chance: random.Random, scale: float = 1.0) -> list[Example]:
        """`examples`, some set among other sentences, with claims and logical pairs. `scale` multiplies each share."""
        count, surrounded = scale * len(examples), scale * _SURROUNDED_SHARE
        logical = [logical_pair(chance) for _ in range(int(count * _LOGIC_SHARE))]
        return [
            *(self.surround(each, chance) if chance.random() < surrounded else each for each in examples),
            *(self.surround(each, chance) if chance.random() < _SURROUNDED_SHARE / 2 else each for each in logical),
            *(self.claim(chance) for _ in range(int(count * _CLAIM_SHARE))),
        ]

    def surround(self, example: Example, chance: random.Random) -> Example:
        """Surrounds the premise with sentences that do not bear on the hypothesis, so that the label holds."""
        premise, hypothesis = example.texts
        claimed = content_words(hypothesis)
        others = [
            sentence
            for sentence in self._filler(_size(chance) - 1, f"{premise} {hypothesis}", chance)
            if len(shared := content_words(sentence) & claimed) < 2 and len(shared) * 2 < len(claimed)
        ]
        while others:
            place = chance.randint(0, len(others))
            texts = _paragraph([*others[:place], premise, *others[place:]], chance), hypothesis
            if self._fits(texts):
                return Example(texts, example.target)
            others.pop()
        return example

    def claim(self, chance: random.Random) -> Example:
        """A real or an assembled passage, with a claim that is made from its sentences."""
        size = 1 if chance.random() < 0.1 else _size(chance)
        if self._paragraphs and chance.random() < 0.45:
            passage = self._excerpt(size + 1, chance)
        else:
            first = chance.choice(self._sentences)
            passage = list(dict.fromkeys([first, *self._filler(size, first, chance), chance.choice(self._sentences)]))
            passage = chance.sample(passage, min(len(passage), size + 1))
        outsider = passage.pop(chance.randrange(len(passage))) if len(passage) > 1 else passage[0]
        while True:
            claim, target = make_claim(passage, outsider, chance)
            texts = _paragraph(passage, chance), claim
            if len(passage) == 1 or self._fits(texts):
                return Example(texts, target)
            passage.pop()

    def _filler(self, count: int, topic: str, chance: random.Random) -> list[str]:
        """Part of a real paragraph, sentences drawn at random, or sentences that each share a word with `topic`."""
        kind = chance.random()
        if self._paragraphs and kind < 0.2:
            return self._excerpt(count, chance)
        words = sorted(content_words(topic) & self._with_word.keys())
        if words and kind < 0.45:
            return [chance.choice(self._with_word[chance.choice(words)]) for _ in range(count)]
        return chance.choices(self._sentences, k=count)

    def _excerpt(self, count: int, chance: random.Random) -> list[str]:
        """Up to `count` sentences in a row. Neighbouring paragraphs supply those that one lacks."""
        index = chance.randrange(len(self._paragraphs))
        sentences = list(self._paragraphs[index])
        for following in self._paragraphs[index + 1 : index + count]:
            sentences += following if len(sentences) < count else []
        start = chance.randint(0, max(0, len(sentences) - count))
        return sentences[start : start + count]


def _size(chance: random.Random) -> int:
    return chance.choices(_SIZES, _SIZE_WEIGHTS)[0]


def _paragraph(sentences: Sequence[str], chance: random.Random) -> str:
    """Joins sentences. Those without a full stop mostly get one, but not always, as people paste them so too."""
    stop = "." if chance.random() < 0.6 else ""
    return " ".join(sentence if _ENDS_SENTENCE.search(sentence) else sentence + stop for sentence in sentences)
