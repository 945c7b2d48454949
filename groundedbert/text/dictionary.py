"""Looking words up in the English dictionary."""

from collections.abc import Mapping
from functools import cache

from spellchecker import SpellChecker

_LONGEST_MISSPELT = 19
# A word is common if its count is at least this. About 4,000 words are.
_COMMON = 15_000


def word_counts() -> Mapping[str, int]:
    """How often each word was seen in the text that the dictionary was counted from."""
    return _dictionary().word_frequency.dictionary


def is_word(word: str) -> bool:
    return word.lower() in word_counts()


def is_common(word: str) -> bool:
    return bool(_dictionary()[word.lower()] >= _COMMON)


def is_misspelt(word: str) -> bool:
    """Whether adding, removing or changing one letter, or swapping two, makes it an English word."""
    return len(word) <= _LONGEST_MISSPELT and bool(_dictionary().known(_dictionary().edit_distance_1(word)))


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker(language="en")
