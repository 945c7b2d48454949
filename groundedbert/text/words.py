"""A text's words, and the tokens that stand for each."""

import re
from dataclasses import dataclass

from groundedbert.text.normalize import normalize
from groundedbert.text.tokenizer import Tokenizer

WORD = re.compile(r"\w+(?:['’]\w+)*")


@dataclass(frozen=True)
class TokenizedWord:
    text: str
    start: int
    places: tuple[int, ...]
    """The places of its tokens in the result of `Tokenizer.encode`, where [CLS] is at 0."""


def tokenized_words(tokenizer: Tokenizer, text: str) -> list[TokenizedWord]:
    """The words within the token limit. They are spelt as typed, unless normalising changes how many there are."""
    read = normalize(text) if tokenizer.normalize_text else text
    encoding, found, typed = tokenizer.backend.encode(read), list(WORD.finditer(read)), list(WORD.finditer(text))
    owner = {character: place for place, span in enumerate(encoding.offsets) for character in range(*span)}
    words = []
    for word, shown in zip(found, typed if len(typed) == len(found) else found, strict=True):
        places = sorted({owner[character] for character in range(*word.span()) if character in owner})
        if places and places[-1] < tokenizer.max_length - 1:
            words.append(TokenizedWord(shown[0], shown.start(), tuple(places)))
    return words
