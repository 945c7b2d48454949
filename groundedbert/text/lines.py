"""Telling a line break that ends a heading, a greeting or a list item from one that only wraps a sentence."""

import re
from collections.abc import Iterator
from itertools import groupby

Span = tuple[int, int]

_LINE = re.compile(r"[^\n\r\v\f\x85\u2028\u2029]*(?:\r\n|.|$)", re.DOTALL)
_QUOTED_REPLY = re.compile(r"[\s>]*")
_MARKER = re.compile(r"(?:\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-z]|[ivx]{2,4})[.)]|\(?[A-Z]\)|[-*+–—]|#{1,6})\s+|[•◦▪‣●]\s*")
_ENDS_SENTENCE = re.compile(r"[.?!…][\"'”’)\]]*$")
_GREETING = re.compile(r"(dear|hi|hello|hey|good \w+|greetings)\b[^,]{0,40},|.*\b(regards|wishes|sincerely),", re.I)
_WORD = re.compile(r"[^\W\d_]+")
# No sentence ends with one of these.
_UNFINISHED = frozenset(
    "a an the of and or but nor than from with into at my your our their its whose because although if".split()
)
# A sentence seldom ends with one of these, but it can: "I know who it is for".
_PROBABLY_UNFINISHED = frozenset("to in on for by as about that is are was were has have had when while".split())
_SUBJECTS = frozenset("i he she we they you it there".split())
# These are never names, so a capital letter shows that they start a sentence.
OPENERS = (_SUBJECTS - {"i"}) | frozenset(
    "the a an this that these those my your his her our their its what when where who why how please do does did is "
    "are can could would if but and so then in on at for after yesterday today tomorrow thanks thank some all".split()
)
# Programs wrap text at this width or more. Narrower lines were more likely ended by hand.
_USUAL_WIDTH = 55
_FULL_SHARE = 0.75


def find_blocks(text: str) -> Iterator[list[Span]]:
    """Divides the text into blocks: groups of lines such that no sentence runs from one group into the next.

    Each line is given as its start and end in `text`, without its indent or a list item's marker.
    """
    lines = []
    for line in _LINE.finditer(text):
        start = _skip(_QUOTED_REPLY, text, *line.span())
        lines.append((start, start + len(text[start : line.end()].rstrip())))
    for has_text, paragraph in groupby(lines, lambda line: line[0] < line[1]):
        if has_text:
            yield from _divide(text, list(paragraph))


def _divide(text: str, spans: list[Span]) -> Iterator[list[Span]]:
    lines = [text[start:end] for start, end in spans]
    width = max(map(len, lines))
    is_wrapped = width >= _USUAL_WIDTH or any(line[0].islower() for line in lines[1:])
    is_punctuated = any(_ENDS_SENTENCE.search(line) or ". " in line for line in lines)
    block: list[Span] = []
    for index, (start, end) in enumerate(spans):
        if block and not _continues(lines[index - 1], lines[index], width if is_wrapped else None, is_punctuated):
            yield block
            block = []
        block.append((start if block else _skip(_MARKER, text, start, end), end))
    yield block


def _continues(line: str, following: str, width: int | None, is_punctuated: bool) -> bool:
    """Whether a sentence may run on from `line` into `following`. `width` is None unless the paragraph is wrapped."""
    first_word, last_word = following.split(maxsplit=1)[0], line.rsplit(maxsplit=1)[-1].lower()
    opener = "".join(_WORD.findall(first_word)[:1])
    is_full = width is not None and len(line) + 1 + len(first_word) > _FULL_SHARE * width
    if line.startswith("#") or _GREETING.fullmatch(line):
        return False
    if _MARKER.match(following):  # Wrapping can also put a number or a dash first: "she was only\n12. Later…".
        return is_full and not _MARKER.match(line) and last_word in _UNFINISHED | _PROBABLY_UNFINISHED
    if _ENDS_SENTENCE.search(line):  # The stop may be an abbreviation's. `split_sentences` decides that.
        return True
    if last_word in _UNFINISHED or (line[-1] in "-\u00ad" and first_word[0].islower()):
        return True
    if opener.istitle() and opener.lower() in OPENERS:
        return False
    if line.endswith(","):
        return is_full or len(line.split()) > 2 or first_word[0].islower()
    if first_word[0].isupper():
        if line.endswith(":") or (line.istitle() and "," not in line) or (line.isupper() and not following.isupper()):
            return False
        return is_punctuated and (is_full or last_word in _PROBABLY_UNFINISHED)
    if not is_punctuated and (width or 0) < _USUAL_WIDTH:  # Chat messages: one thought a line, all in lower case.
        return last_word in _PROBABLY_UNFINISHED or (line[0].isupper() and opener not in _SUBJECTS)
    return is_full or not (line.endswith(":") or opener in _SUBJECTS)


def _skip(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    found = pattern.match(text, start, end)
    return found.end() if found else start
