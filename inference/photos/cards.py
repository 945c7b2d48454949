"""An answer as the page shows it: the photos in order of fit, each with its words and their boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from groundedbert.kinds.matcher.results import Box, PhotoMatch, WordMatch

_LEVELS = 4
# Scores smaller than this are not scaled up to look large.
_SMALLEST_SCALE = 0.2
_MOST_BOXES = 3
_SHARE_OF_BEST = 0.5


@dataclass(frozen=True)
class Outline:
    """In percent."""

    left: float
    top: float
    width: float
    height: float
    label: str
    attention: int


@dataclass(frozen=True)
class Chip:
    text: str
    score: float
    level: int
    outlines: list[Outline]


@dataclass(frozen=True)
class Card:
    name: str
    preview: str
    score: float
    chips: list[Chip]


def ranked_cards(names: Sequence[str], previews: Sequence[str], matches: Sequence[PhotoMatch]) -> list[Card]:
    scale = max([_SMALLEST_SCALE, *(word.score for match in matches for word in match.tokens)])
    cards = [
        Card(name, preview, match.score, [_chip(word, match.boxes, scale) for word in match.tokens])
        for name, preview, match in zip(names, previews, matches, strict=True)
    ]
    return sorted(cards, key=lambda card: -card.score)


def _chip(word: WordMatch, boxes: Sequence[Box], scale: float) -> Chip:
    return Chip(word.text, word.score, round(_LEVELS * max(0, word.score) / scale), list(_outlines(word, boxes)))


def _outlines(word: WordMatch, boxes: Sequence[Box]) -> Iterator[Outline]:
    ranked = sorted(zip(word.attention, boxes, strict=True), key=lambda pair: -pair[0])[:_MOST_BOXES]
    for share, box in ranked:
        if share >= _SHARE_OF_BEST * ranked[0][0]:
            left, top, width, height = (
                100 * x for x in (box.left, box.top, box.right - box.left, box.bottom - box.top)
            )
            yield Outline(left, top, width, height, box.label, round(100 * share))
