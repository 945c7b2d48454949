"""An answer as the page shows it: the photos in order of fit, each with its words and their boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from groundedbert.kinds.matcher.results import Box, PhotoMatch, WordMatch
from inference.serving.decoding_work import DecodedPhoto

_LEVELS = 4
# The best word gets the strongest colour only if it scores at least this, so that a poor fit does not look good.
_SMALLEST_SCALE = 0.2
_MOST_BOXES = 3
_SHARE_OF_BEST = 0.5


@dataclass(frozen=True)
class Outline:
    """A box that a word attends to. Its place and size are percentages of the photo, and `attention` is one too."""

    left: float
    top: float
    width: float
    height: float
    label: str
    attention: int


@dataclass(frozen=True)
class Chip:
    """A word of the caption. Its `level`, from 0 to 4, sets how strongly it is coloured."""

    text: str
    score: float
    level: int
    outlines: list[Outline]


@dataclass(frozen=True)
class Card:
    name: str
    preview: str | None
    score: float
    chips: list[Chip]


def ranked_cards(photos: Sequence[DecodedPhoto], matches: Sequence[PhotoMatch]) -> list[Card]:
    scale = max([_SMALLEST_SCALE, *(word.score for match in matches for word in match.tokens)])
    cards = [
        Card(photo.name, photo.preview, match.score, [_chip(word, match.boxes, scale) for word in match.tokens])
        for photo, match in zip(photos, matches, strict=True)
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
