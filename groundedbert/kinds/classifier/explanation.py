"""Why a model gave a verdict: which words mattered, and how much came from grounding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.text.words import WORD

# A word is replaced by this blank and not deleted, because deleting it could itself make the sentence ungrammatical.
_BLANK = "_"
# In a long input, several words are blanked out at a time, so that an explanation runs at most about this many tokens.
_TOKEN_BUDGET = 8192


@dataclass(frozen=True)
class Word:
    """A word of the input, or in a long input a run of words."""

    field: str
    start: int
    end: int
    """`start` and `end` count code points in the text as it was typed."""
    text: str
    influence: float
    """How far the verdict's log-odds fall when the word is blanked out. It is negative for a word against it."""


@dataclass(frozen=True)
class Split:
    """A logit as the sum of two parts: one from the encoder's output, and one from the visual embedding."""

    textual: float
    visual: float


@dataclass(frozen=True)
class Explanation:
    words: tuple[Word, ...]
    logits: dict[str, Split]
    """Each label's calibrated logit, which is the sum of its two parts."""
    margin: Split
    """The verdict's logit minus that of the second most likely label."""


def explain(predictor: Predictor, texts: Sequence[str], verdict: Prediction) -> Explanation:
    """Occlusion (Zeiler and Fergus, 2014): the input is judged again with each word blanked out."""
    fields, labels = predictor.task.field_names, predictor.task.label_names
    length = len(predictor.tokenizer.encode(tuple(texts), truncate=True))
    spans = _spans(texts, most=max(1, _TOKEN_BUDGET // length))
    altered = [
        tuple(f"{text[:start]}{_BLANK}{text[end:]}" if index == place else text for index, text in enumerate(texts))
        for place, start, end in spans
    ]
    others = predictor.judge([predictor.tokenizer.encode(variant, truncate=True) for variant in altered])
    winner = labels.index(verdict.label)
    falls = [_log_odds(verdict, winner) - _log_odds(other, winner) for other in others]
    words = tuple(
        Word(fields[place], start, end, texts[place][start:end], fall)
        for (place, start, end), fall in zip(spans, falls, strict=True)
    )
    parts = [Split(logit - visual, visual) for logit, visual in zip(verdict.logits, verdict.visual, strict=True)]
    runner_up = max((index for index in range(len(labels)) if index != winner), key=verdict.logits.__getitem__)
    margin = Split(parts[winner].textual - parts[runner_up].textual, parts[winner].visual - parts[runner_up].visual)
    return Explanation(words, dict(zip(labels, parts, strict=True)), margin)


def _spans(texts: Sequence[str], most: int) -> list[tuple[int, int, int]]:
    """The text's index, the start and the end of each word. Words are grouped so that there are about `most` spans."""
    found = [[match.span() for match in WORD.finditer(text)] for text in texts]
    size = max(1, math.ceil(sum(map(len, found)) / most))
    return [
        (place, words[first][0], words[first : first + size][-1][1])
        for place, words in enumerate(found)
        for first in range(0, len(words), size)
    ]


def _log_odds(verdict: Prediction, label: int) -> float:
    return verdict.logits[label] - float(np.logaddexp.reduce(np.delete(verdict.logits, label)))
