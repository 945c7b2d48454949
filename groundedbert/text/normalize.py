"""One spelling for the things that people type in several ways."""

import re
import unicodedata

from groundedbert.text.dictionary import is_word

TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)
# As text is copied from a PDF: "govern-⏎ment". The second half of "well-⏎known" is a word of its own.
_BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]+)([-\u2010\u00ad])[ \t]*(?:\r\n?|\n)[ \t]*([^\W_]+)")
_FIRST_WORD = re.compile(r"^\W*\w")


def plain_letters(text: str) -> str:
    """With straight quotes, and ordinary letters in place of ligatures and wide, bold or otherwise styled ones."""
    return unicodedata.normalize("NFKC", text.translate(TYPOGRAPHY))


def normalize(text: str) -> str:
    """Plain letters, whole words, single spaces, a first capital and no final full stop.

    A model that is trained and served on this form cannot change its verdict over any of them.
    """
    if not text.isprintable():  # It may have a line break.
        text = _BROKEN_WORD.sub(_rejoin, text)
    text = " ".join(plain_letters(text).split())
    return _FIRST_WORD.sub(lambda start: start[0].upper(), text.rstrip(". ") or text)


def _rejoin(broken: re.Match[str]) -> str:
    """The hyphen stays in a compound of two words, and before a capital or a digit: "anti-⏎Soviet"."""
    start, hyphen, end = map(plain_letters, broken.groups())
    is_compound = not is_word(start + end) and (not end[0].islower() or (is_word(start) and is_word(end)))
    return start + hyphen * is_compound + end
