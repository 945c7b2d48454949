"""Splitting a pasted text into sentences. Each is judged alone, because a model can miss a mistake among several."""

import re
from collections.abc import Iterator

from sentencex import segment

from groundedbert.text.lines import OPENERS, Span, find_blocks

_EMOJI = "\u2600-\u27bf\u2b50\U0001f000-\U0001faff\ufe0f\u200d"
_FACE = rf"(?:[{_EMOJI}]|[:;]-?[)(DP](?!\w))"
_FOOTNOTE = r"(?:\[[^\[\]]{1,30}\]|:\d+)"
# A sentence may end at punctuation, with any quotes, footnotes and faces (emoji or ":)") after it, or at a face alone.
_POSSIBLE_END = re.compile(rf"(?:(?P<marks>[.?!…]+)(?P<closers>[\"'”’)\]*_]*){_FOOTNOTE}*|{_FACE})(?: ?{_FACE})*")
_WORD_GAP = re.compile(r"[^\w.'’]")
_NEXT_WORD = re.compile(r"(\s*)([\"'“‘(\[*_]*)(\w*)")
_SPEAKER = re.compile(r"\s*(I|[A-Z][\w.]+( [A-Z]\w+)?) (said|asked|replied|shouted|cried|whispered|says|asks|added)\b")
_INLINE_NUMBER = re.compile(r"(?<=: )1$")
# sentencex does not know these abbreviations, or ends a sentence at them when a number follows.
_ABBREVIATIONS = frozenset(
    "al approx appt avg ca cf ch eq eqs esp est excl ext figs govt ibid incl misc pp ref refs resp sec tel vol".split()
)
# Only this many characters on each side of a mark are looked at, which keeps the time linear in the text's length.
_CONTEXT = 40


def split_sentences(text: str) -> list[tuple[str, bool]]:
    """The whole text, in order, as (piece, is_sentence). The other pieces are whatever lies between sentences."""
    pieces, done = [], 0
    for block in find_blocks(text):
        for start, end in _sentences(text, block[0][0], block[-1][1]):
            if any(map(str.isalpha, text[start:end])):
                pieces += [(text[done:start], False), (text[start:end], True)]
                done = end
    return [*pieces, (text[done:], False)]


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for mark in _POSSIBLE_END.finditer(text, start, end):
        before = text[max(start, mark.start() - _CONTEXT) : mark.start()]
        if mark["marks"] == "." and (number := _INLINE_NUMBER.search(before)):
            yield _trimmed(text, start, mark.start() - len(number[0]))  # "Do this: 1. Read it."
            start = mark.end()
        elif _ends_sentence(before, mark, text[mark.end() : min(end, mark.end() + _CONTEXT)]):
            yield _trimmed(text, start, mark.end())
            start = mark.end()
    yield _trimmed(text, start, end)


def _ends_sentence(before: str, mark: re.Match[str], after: str) -> bool:
    last, marks = _WORD_GAP.split(before)[-1], mark["marks"]
    gap, opening, word = _NEXT_WORD.findall(after)[0]
    is_opener = word.istitle() and word.lower() in OPENERS
    if not gap:  # The writer may have forgotten the space, but "example.com" and "3.5" end no sentence.
        return is_opener and not opening and (not marks or (len(last) > 1 and last.isalpha()))
    if not word:
        return bool(marks) and after.lstrip()[:1] not in ".,;:-–—"
    if not marks:  # In "We all ❤️ Paris", the emoji stands for a word.
        return is_opener or (word[0].isupper() and len(before.split()) > 2)
    if mark["closers"] and marks != ".":  # "Why?" she asked.
        return word[0].isupper() and not _SPEAKER.match(after)
    if marks.endswith(("..", "…")):
        return word[0].isupper()
    if marks == "." and not mark["closers"] and last.lower() in _ABBREVIATIONS:
        return is_opener
    return len(list(segment("en", f"{last or 'it'}{marks[-1]} {word} is"))) > 1


def _trimmed(text: str, start: int, end: int) -> Span:
    """The span without the spaces around it, an email reply's ">", or an unpaired quotation mark or bracket."""
    sentence = text[start:end]
    start, end = end - len(sentence.lstrip().lstrip("> ")), start + len(sentence.rstrip())
    paired = re.sub(_FACE, "", sentence)
    for opening, closing in ('""', "“”", "()"):
        if sum(map(paired.count, {opening, closing})) == 1:
            start, end = start + text.startswith(opening, start, end), end - text.endswith(closing, start, end)
    return start, max(start, end)
