"""One spelling for the things that people type in several ways."""

import re
import unicodedata

from groundedbert.text.dictionary import is_word

TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)
# A word with a hyphen at a line's end, as in text that is copied from a PDF: "govern-⏎ment" or "well-⏎known".
_BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]+)([-\u2010\u00ad])[ \t]*(?:\r\n?|\n)[ \t]*([^\W_]+)")
_FIRST_WORD = re.compile(r"^\W*\w")


def plain_letters(text: str) -> str:
    """Straightens quotation marks, and replaces ligatures and wide, bold or otherwise styled letters by plain ones."""
    return unicodedata.normalize("NFKC", text.translate(TYPOGRAPHY))


def normalize(text: str) -> str:
    """The text with plain letters, rejoined words, single spaces, a capital first letter and no final full stop.

    A model that is trained and served on this form gives the same verdict however those things were typed.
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
