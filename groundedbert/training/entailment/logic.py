"""Short pairs about quantifiers, numbers and names, whose label follows from logic.

MNLI's writers often used "some" to contradict "all", and seldom compared numbers, so a model learns neither from them.
"""

import math
import random
from collections.abc import Callable

from groundedbert.data.datasets.examples import Example
from groundedbert.training.entailment import vocabulary as words
from groundedbert.training.entailment.targets import CONTRADICTED, ENTAILED, NEUTRAL, Target

Interval = tuple[float, float]
"""The least and the most that a statement allows."""

_NONE, _UP_TO_HALF, _OVER_HALF, _ALL = range(4)
# A plural noun goes in `{many}` and a singular one in `{one}`.
_QUANTIFIERS: dict[Interval, tuple[str, ...]] = {
    (_ALL, _ALL): ("all {many}", "all the {many}", "all of the {many}", "every {one}", "each {one}"),
    (_OVER_HALF, _ALL): ("most {many}", "most of the {many}", "more than half of the {many}"),
    (_UP_TO_HALF, _ALL): ("some {many}", "some of the {many}", "at least one {one}"),
    (_UP_TO_HALF, _OVER_HALF): ("only some {many}", "only some of the {many}"),
    (_NONE, _OVER_HALF): ("not all {many}", "not all of the {many}", "not every {one}"),
    (_NONE, _NONE): ("no {many}", "none of the {many}", "no {one}", "not a single {one}"),
}
_QUANTIFIER_WEIGHTS = (6, 2, 6, 1, 2, 3)
# The distance from the number to each end of the interval.
_EXACT: Interval = (0, 0)
_AMOUNTS: dict[str, Interval] = {
    "more than": (1, math.inf),
    "over": (1, math.inf),
    "at least": (0, math.inf),
    "less than": (-math.inf, -1),
    "fewer than": (-math.inf, -1),
    "at most": (-math.inf, 0),
    "no more than": (-math.inf, 0),
}
_YEARS: dict[str, Interval] = {"in": _EXACT, "before": (-math.inf, -1), "after": (1, math.inf)}


def logical_pair(chance: random.Random) -> Example:
    """Each kind of pair has its labels about equally often, so that its wording gives none of them away."""
    make: Callable[[random.Random], Example]
    (make,) = chance.choices((_quantified, _counted, _dated, _attributed, _related), (7, 5, 1, 4, 3))
    (wanted,) = chance.choices((ENTAILED, NEUTRAL, CONTRADICTED), (4, 2, 4))
    while (example := make(chance)).target != wanted:
        pass
    return Example(tuple(text[0].upper() + text[1:] + "." for text in example.texts), wanted)


def compare(premise: Interval, hypothesis: Interval) -> Target:
    if hypothesis[0] <= premise[0] and premise[1] <= hypothesis[1]:
        return ENTAILED
    return CONTRADICTED if premise[1] < hypothesis[0] or hypothesis[1] < premise[0] else NEUTRAL


def _quantified(chance: random.Random) -> Example:
    nouns, predicates = chance.choice(words.GROUPS)
    noun, predicate = chance.choice(nouns), chance.choice(predicates)

    def statement(predicate: tuple[str, str]) -> tuple[str, Interval]:
        (share,) = chance.choices(list(_QUANTIFIERS), _QUANTIFIER_WEIGHTS)
        subject = chance.choice(_QUANTIFIERS[share])
        denied = share == (_UP_TO_HALF, _ALL) and chance.random() < 0.3  # "All … did not" is ambiguous.
        text = f"{subject.format(one=noun, many=f'{noun}s')} {predicate[denied]}"
        agreed = text.replace("were ", "was ") if "{one}" in subject else text
        return agreed, (_NONE, _OVER_HALF) if denied else share

    other = chance.choice(predicates) if chance.random() < 0.06 else predicate
    (premise, known), (hypothesis, claimed) = statement(predicate), statement(other)
    return Example((premise, hypothesis), compare(known, claimed) if other == predicate else NEUTRAL)


def _counted(chance: random.Random) -> Example:
    frame, most = chance.choice(words.COUNTS), chance.choice((12, 20, 100, 100, 1000))

    def statement(number: int, exact_share: float) -> tuple[str, Interval]:
        bound, (below, above) = ("", _EXACT) if chance.random() < exact_share else chance.choice(list(_AMOUNTS.items()))
        written = words.spell(number) if number < 100 and chance.random() < 0.5 else str(number)
        return frame.format(f"{bound} {written}".strip()), (number + below, number + above)

    number, other = chance.randint(2, most), chance.randint(2, most)
    if most > 20 and chance.random() < 0.6:
        other = max(10, round(other, -1))
    premise, known = statement(number, 0.8)
    hypothesis, claimed = statement(number if chance.random() < 0.35 else other, 0.5)
    return Example((premise, hypothesis), compare(known, claimed))


def _dated(chance: random.Random) -> Example:
    event, year = chance.choice(words.EVENTS), chance.randint(1800, 2025)
    other = chance.choice((year, year + chance.randint(-30, 30), round(year + chance.randint(-60, 60), -1)))
    first, second = chance.choices(list(_YEARS), (6, 1, 1))[0], chance.choice(list(_YEARS))
    known = year + _YEARS[first][0], year + _YEARS[first][1]
    claimed = other + _YEARS[second][0], other + _YEARS[second][1]
    return Example((f"{event} {first} {year}", f"{event} {second} {other}"), compare(known, claimed))


def _attributed(chance: random.Random) -> Example:
    """Several people each have their own value, so the claim must be checked against the right person."""
    frame, values = chance.choice(words.ATTRIBUTES)
    count = chance.randint(1, 4)
    names, values = chance.sample(words.NAMES, count + 1), chance.sample(values, count + 1)
    facts = dict(zip(names[:count], values, strict=False))
    premise = chance.choice((". ", ". ", ", and ")).join(frame.format(*fact) for fact in facts.items())
    name, value = chance.choice(names), chance.choice(values)
    target = NEUTRAL if name not in facts else ENTAILED if facts[name] == value else CONTRADICTED
    return Example((premise, frame.format(name, value)), target)


def _related(chance: random.Random) -> Example:
    """The same words with the roles changed."""
    forward, backward, is_one_way = chance.choice(words.RELATIONS)
    first, second, third = chance.sample(words.NAMES, 3)
    pair, target = chance.choice(
        [
            ((first, second), ENTAILED),
            ((second, first), CONTRADICTED if is_one_way else NEUTRAL),
            (chance.choice([(first, third), (third, second)]), NEUTRAL),
        ]
    )
    if target == CONTRADICTED or is_one_way or chance.random() < 0.8:
        premise = chance.choice((forward, backward)).format(first, second)
        return Example((premise, chance.choice((forward, backward)).format(*pair)), target)
    denial = "it is not true that " + forward.format(first, second)
    return Example((forward.format(first, second), denial), CONTRADICTED)
