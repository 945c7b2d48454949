"""One spelling for the things that people type in several ways."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)
_FIRST_WORD = re.compile(r"^\W*\w")


def normalize(text: str) -> str:
    """Straight quotes, single spaces, a first capital and no final full stop.

    A model that is trained and served on this form cannot change its verdict over any of them.
    """
    text = " ".join(unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)).split())
    return _FIRST_WORD.sub(lambda start: start[0].upper(), text.rstrip(". ") or text)
