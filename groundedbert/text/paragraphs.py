"""Finding the sentences of a pasted paragraph."""

from sentencex import get_sentence_boundaries


def split_sentences(text: str) -> list[tuple[str, bool]]:
    """The whole text in pieces, each with whether it is a sentence and not the space or the marks between two."""
    pieces, done = [], 0
    for boundary in get_sentence_boundaries("en", text):
        sentence = text[boundary["start_index"] : boundary["end_index"]].strip()
        if any(map(str.isalpha, sentence)):
            start = text.index(sentence, done)
            pieces += [(text[done:start], False), (sentence, True)]
            done = start + len(sentence)
    return [*pieces, (text[done:], False)]
