"""Small edits of the kinds that make a sentence go wrong. Many do no harm, so a teacher model labels the result."""

import random
import re
from collections.abc import Callable, Sequence

from lemminflect import getAllInflections, getAllLemmas

_WORDS = re.compile(r"\w+(?:'\w+)?|[^\w\s]")
_SPACE_BEFORE_MARK = re.compile(r" (?=[.,;:!?)%])|(?<=[($]) |(?<=\w) (?=-)|(?<=-) ")
_CONFUSIONS = [
    group.split()
    for group in (
        "a an the",
        "a an",
        "this these that those",
        "much many few little less fewer every each all some any no",
        "is are am be",
        "was were been",
        "has have had having",
        "do does did",
        "don't doesn't didn't isn't aren't not no",
        "can will must may should would to",
        "i me my myself",
        "he him his himself",
        "she her hers herself",
        "we us our ourselves",
        "they them their themselves",
        "myself yourself himself herself itself ourselves themselves",
        "who whom which what that whose",
        "that whether if how why where",
        "in on at to for of with from by about into",
        "since for during while ago",
        "their there they're",
        "your you're",
        "its it's",
        "then than as",
        "to too",
        "more most very so too such",
        "anything nothing something anyone nobody someone",
        "ever never always",
        "good well better",
        "and or but because although",
    )
]
_FUNCTION_WORDS = "the a to that of it is was be not did have him them there more for will who".split()
_CLOSED_CLASS = frozenset(word for group in _CONFUSIONS for word in group)

Edit = Callable[[list[str], int, random.Random], list[str] | None]


class Corrupter:
    def __init__(self, sentences: Sequence[str]) -> None:
        """`sentences` supplies the words that are put in."""
        self._words = [word for text in sentences for word in _WORDS.findall(text)[1:] if word.islower()]
        self._edits: dict[Edit, int] = {
            _inflect: 8,
            _confuse: 8,
            _drop: 3,
            _insert: 3,
            _swap: 2,
            _move: 2,
            self._replace: 4,
        }

    def __call__(self, sentence: str, chance: random.Random) -> str:
        """`sentence` with one edit, or unchanged if none fits."""
        words = _WORDS.findall(sentence)
        places = [index for index, word in enumerate(words) if word[0].isalpha()]
        if places and words[0].lower() in _CLOSED_CLASS and words[0] != "I":
            words[0] = words[0].lower()
        for _ in range(30 if places else 0):
            (edit,) = chance.choices(list(self._edits), list(self._edits.values()))
            edited = edit(words, chance.choice(places), chance)
            if edited and edited != words:
                return _join(edited)
        return sentence

    def _replace(self, words: list[str], at: int, chance: random.Random) -> list[str] | None:
        """Another content word of the same form, which often breaks a verb's argument structure."""
        if forms := _forms(words[at]):
            for word in chance.choices(self._words or [""], k=50):
                if _forms(word) == forms:
                    return _put(words, at, word)
        return None


def certain_error(sentence: str, chance: random.Random) -> str | None:
    """`sentence` with an error that needs no teacher to confirm it, if one fits: "eated", "childs", "a elephant"."""
    words, faulty = _WORDS.findall(sentence), []
    for at, word in enumerate(words[:-1]):
        if word.lower() in ("a", "an") and words[at + 1].islower() and words[at + 1][0] not in "hu":
            faulty.append(_put(words, at, "a" if word.lower() == "an" else "an"))
        elif word in ("the", "to", "of", "and"):
            faulty += [_put(words, at, word, word)] * (chance.random() < 0.1)
        elif regular := _regularize(word):
            faulty += [_put(words, at, regular)] * 3
    return _join(chance.choice(faulty)) if faulty else None


def _regularize(word: str) -> str | None:
    for part, lemmas in getAllLemmas(word).items():
        ending = {"VERB": "ed", "NOUN": "s"}.get(part)
        if ending and word not in (*lemmas, *_CLOSED_CLASS) and not word.endswith(("ed", "s", "ing")):
            regular = (lemmas[0].removesuffix("e") if ending == "ed" else lemmas[0]) + ending
            if not getAllLemmas(regular):
                return regular
    return None


def _join(words: list[str]) -> str:
    return _SPACE_BEFORE_MARK.sub("", " ".join("I" if word == "i" else word for word in words))


def _paradigm(word: str) -> list[tuple[str, str]]:
    """(Penn tag, spelling) for every form of every lemma that `word` can belong to."""
    lemmas = [(part, lemma) for part, found in getAllLemmas(word).items() for lemma in found]
    return [(tag, forms[0]) for part, lemma in lemmas for tag, forms in getAllInflections(lemma, part).items()]


def _forms(word: str) -> set[str]:
    return set() if word in _CLOSED_CLASS else {tag for tag, spelling in _paradigm(word) if spelling == word}


def _put(words: list[str], at: int, *replacement: str) -> list[str]:
    return [*words[:at], *replacement, *words[at + 1 :]]


def _inflect(words: list[str], at: int, chance: random.Random) -> list[str] | None:
    forms = [form for form in _paradigm(words[at]) if words[at] not in _CLOSED_CLASS]
    if not forms:
        return None
    tag, spelling = chance.choice(forms)
    if tag == "VBD" and not spelling.endswith("ed") and chance.random() < 0.3:
        spelling = dict(forms).get("VB", spelling).removesuffix("e") + "ed"
    return _put(words, at, spelling)


def _confuse(words: list[str], at: int, chance: random.Random) -> list[str] | None:
    groups = [group for group in _CONFUSIONS if words[at].lower() in group]
    return _put(words, at, chance.choice(chance.choice(groups))) if groups else None


def _drop(words: list[str], at: int, _chance: random.Random) -> list[str] | None:
    return _put(words, at) if len(words) > 3 else None


def _insert(words: list[str], at: int, chance: random.Random) -> list[str]:
    word = words[at] if chance.random() < 0.2 else chance.choice(_FUNCTION_WORDS)
    return _put(words, at, words[at], word)


def _swap(words: list[str], at: int, _chance: random.Random) -> list[str] | None:
    return [*words[: at - 1], words[at], words[at - 1], *words[at + 1 :]] if at and words[at - 1].isalpha() else None


def _move(words: list[str], at: int, chance: random.Random) -> list[str]:
    rest = _put(words, at)
    rest.insert(chance.randrange(max(1, len(rest))), words[at])
    return rest
