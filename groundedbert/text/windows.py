"""A question with a passage of any length, as overlapping inputs that each fit the encoder."""

from collections.abc import Iterator
from dataclasses import dataclass

from groundedbert.text.tokenizer import Tokenizer, Tokens

# In tokens, as BERT used for SQuAD: a window's length, the step between windows, and the longest question.
_LENGTH, _STRIDE, _QUESTION_LENGTH = 384, 128, 64


@dataclass(frozen=True, slots=True)
class Window:
    tokens: Tokens
    first: int
    """Where the passage begins among the tokens."""
    offsets: list[tuple[int, int]]
    """For each of the window's passage tokens, its start and end in the whole passage, in characters."""

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """The places of the first and last token of passage[start:end], or (0, 0) if it is not all in this window."""
        covering = [index for index, (left, right) in enumerate(self.offsets) if left < end and right > start]
        if not covering or self.offsets[0][0] > start or self.offsets[-1][1] < end:
            return 0, 0
        return self.first + covering[0], self.first + covering[-1]


def windows(tokenizer: Tokenizer, question: str, passage: str) -> Iterator[Window]:
    """The texts are not normalised, so that offsets point into the passage as it was given."""
    length = min(_LENGTH, tokenizer.max_length)
    asked, read = (tokenizer.backend.encode(text, add_special_tokens=False) for text in (question, passage))
    asked.truncate(min(_QUESTION_LENGTH, length // 3))
    whole, offsets = tokenizer.backend.post_process(asked, read), read.offsets
    ids, type_ids = whole.ids, whole.type_ids
    first = len(ids) - len(offsets) - 1  # Every family ends a pair with one separator.
    room = length - first - 1
    for start in range(0, len(offsets), min(_STRIDE, room // 2)):
        end = min(start + room, len(offsets))
        kept = ([*values[:first], *values[first + start : first + end], values[-1]] for values in (ids, type_ids))
        yield Window(Tokens(next(kept), next(kept)), first, offsets[start:end])
        if end == len(offsets):
            break
