"""An explanation, laid over the text as it was typed."""

from collections.abc import Iterator
from dataclasses import dataclass

from groundedbert.kinds.classifier.explanation import Explanation, Word

_LEVELS = ((0.66, 3), (0.4, 2), (0.2, 1))
# Influences smaller than this are not scaled up to look large.
_SMALLEST_SCALE = 1.0


@dataclass(frozen=True)
class Piece:
    text: str
    influence: float = 0.0
    level: int = 0


def highlight(explanation: Explanation, field: str, text: str) -> list[Piece]:
    """One field's text in pieces, of which the influential words have a level from 1 to 3."""
    scale = max([_SMALLEST_SCALE, *(abs(word.influence) for word in explanation.words)])
    return list(_pieces(text, [word for word in explanation.words if word.field == field], scale))


def strongest(explanation: Explanation) -> list[Word]:
    return [word for word in sorted(explanation.words, key=lambda word: -word.influence)[:3] if word.influence >= 0.05]


def visual_share(explanation: Explanation) -> float:
    margin = explanation.margin
    return 100 * abs(margin.visual) / ((abs(margin.textual) + abs(margin.visual)) or 1)


def _pieces(text: str, words: list[Word], scale: float) -> Iterator[Piece]:
    done = 0
    for word in words:
        if level := next((level for least, level in _LEVELS if abs(word.influence) >= least * scale), 0):
            yield Piece(text[done : word.start])
            yield Piece(word.text, word.influence, level)
            done = word.end
    yield Piece(text[done:])
