"""Claims made by editing a passage's own sentences, as a faithful or a careless summary would."""

import random
import re
from collections.abc import Callable, Sequence

from groundedbert.training.entailment import targets
from groundedbert.training.entailment.targets import Target
from groundedbert.training.entailment.vocabulary import ALTERNATIVES

Edit = Callable[[str, str, random.Random], str | None]
"""From a sentence of the passage and a second sentence to a claim, or to None if the edit does not fit them."""

_AUXILIARY = re.compile(r"(?<=\w) (is|are|was|were|will|can|could|should|would|must|(?:has|have|had)(?= been))\b(?!')")
_NEGATION = re.compile(r"(?<=\w) (not|never)\b(?! only)|(?<=[sde])n't\b")
_NUMBER = re.compile(r"(?<![\w.,])\d+(?!\w)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*")
# A sentence that has one of these words may stay true when a detail in it is changed.
_HEDGE = re.compile(r"\?|\b(if|or|may|might|some|than|least|about|over|around|nearly|up to|whether)\b", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(it|he|she|they|this|these|there|that|which|who)\b", re.IGNORECASE)
_ASIDE = re.compile(
    r" \([^()]*\)|, (which|who) [^,]*,|(, (which|but|although|while|including|making)|;) .*(?=.$)"
    r"|^(In|On|At|After|During|However|Also|Today|Later|For example|Meanwhile)\b[^,]{0,40}, "
)
_ALTERNATIVES = {word: group for group in ALTERNATIVES for word in group}


def make_claim(passage: Sequence[str], outsider: str, chance: random.Random) -> tuple[str, Target]:
    """A claim about `passage`, a list of sentences. `outsider` is a sentence that the passage does not have."""
    while True:
        ((edit, uses_outsider, target, _),) = chance.choices(_EDITS, [weight for *_, weight in _EDITS])
        sentence, other = chance.sample(passage, 2) if len(passage) > 1 else (passage[0], passage[0])
        claim = edit(sentence, outsider if uses_outsider else other, chance)
        if claim and (target == targets.ENTAILED or claim not in passage):
            return claim, target


def _copy(sentence: str, other: str, chance: random.Random) -> str:
    return sentence


def _copy_other(sentence: str, other: str, chance: random.Random) -> str:
    return other


def _shorten(sentence: str, other: str, chance: random.Random) -> str | None:
    shorter = _ASIDE.sub("", sentence, count=1)
    return shorter if shorter != sentence and len(shorter.split()) > 3 else None


def _join(sentence: str, other: str, chance: random.Random) -> str | None:
    first, second = chance.sample((sentence, other), 2)
    if first == second or not first.endswith(".") or len(f"{first} {second}".split()) > 45:
        return None
    return f"{first[:-1]}, and {second[0].lower()}{second[1:]}"


def _splice(sentence: str, other: str, chance: random.Random) -> str | None:
    """One sentence's subject with another's predicate. The subjects must be plainly different things."""
    first, second = _AUXILIARY.search(sentence), _AUXILIARY.search(other)
    if not first or not second:
        return None
    subjects = sentence[: first.start()], other[: second.start()]
    shared = set.intersection(*(set(re.findall(r"\w{4,}", subject.lower())) for subject in subjects))
    return None if shared or any(map(_PRONOUN.search, subjects)) else subjects[0] + other[second.start() :]


def _negate(sentence: str, other: str, chance: random.Random) -> str | None:
    if _HEDGE.search(sentence):
        return None
    negated = _NEGATION.sub("", sentence, count=1)
    return negated if negated != sentence else _AUXILIARY.sub(r" \1 not", sentence, count=1)


def _change_number(sentence: str, other: str, chance: random.Random) -> str | None:
    """Changes a number to a near one, or to one from the other sentence, which matching words alone would miss."""
    if _HEDGE.search(sentence) or not (found := list(_NUMBER.finditer(sentence))):
        return None
    number = chance.choice(found)
    borrowed = [each for each in _NUMBER.findall(other) if len(each) == len(number[0]) and each != number[0]]
    near = str(abs(int(number[0]) + chance.choice((-1, 1)) * chance.randint(1, 12)))
    return _replace(number, chance.choice(borrowed or [near]))


def _change_name(sentence: str, other: str, chance: random.Random) -> str | None:
    names = list(_NAME.finditer(sentence))
    others = [name for name in _NAME.findall(other) if not any(word in sentence for word in name.split())]
    return _replace(chance.choice(names), chance.choice(others)) if names and others else None


def _change_word(sentence: str, other: str, chance: random.Random) -> str | None:
    found = [word for word in re.finditer(r"\w+", sentence) if word[0] in _ALTERNATIVES]
    if _HEDGE.search(sentence) or not found:
        return None
    word = chance.choice(found)
    return _replace(word, chance.choice([each for each in _ALTERNATIVES[word[0]] if each != word[0]]))


def _replace(found: re.Match[str], replacement: str) -> str:
    return found.string[: found.start()] + replacement + found.string[found.end() :]


# The edit, whether its second sentence is the outsider, the claim's label, and how often it is tried. An edit that
# seldom fits is tried more often.
_EDITS: list[tuple[Edit, bool, Target, int]] = [
    (_copy, False, targets.ENTAILED, 10),
    (_shorten, False, targets.ENTAILED, 22),
    (_join, False, targets.ENTAILED, 3),
    (_copy_other, True, targets.NEUTRAL, 4),
    (_join, True, targets.NEUTRAL, 3),
    (_splice, False, targets.PROBABLY_NEUTRAL, 30),
    (_negate, False, targets.CONTRADICTED, 6),
    (_change_number, False, targets.CONTRADICTED, 22),
    (_change_word, False, targets.CONTRADICTED, 16),
    (_change_name, False, targets.PROBABLY_CONTRADICTED, 10),
    (_change_name, True, targets.PROBABLY_CONTRADICTED, 6),
]
