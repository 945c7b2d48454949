"""What a text must be before a model sees it."""

import re
from collections.abc import Sequence

from groundedbert.errors import InputError
from groundedbert.tasks.task import Task, Texts

MAX_CHARACTERS = 50_000

_SURROGATE = re.compile("[\ud800-\udfff]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


def check_texts(texts: Sequence[object], task: Task) -> Texts:
    """One input's texts, one for each of the task's fields."""
    pairs = zip(texts, task.field_names, strict=True)
    return tuple(check_text(text, field, needs_words=task.needs_words) for text, field in pairs)


def check_text(text: object, field: str, called: str | None = None, needs_words: bool = True) -> str:
    """`field` is the input's name for programs. `called` is its name in messages, if that differs."""
    called = called or field
    if text is None:
        raise InputError(f"The {called} is missing.", "required", field)
    if not isinstance(text, str):
        raise InputError(f"The {called} must be a string.", "wrong_type", field)
    if len(text) > MAX_CHARACTERS:
        message = f"The {called} is {len(text):,} characters long, and the limit is {MAX_CHARACTERS:,}."
        raise InputError(message, "too_long", field)
    if "\0" in text:
        raise InputError(f"The {called} contains a NUL character. Remove it.", "invalid_character", field)
    if _SURROGATE.search(text):
        message = f"The {called} contains a lone surrogate, which is half of a character. Remove it."
        raise InputError(message, "invalid_character", field)
    if not text.strip():
        raise InputError(f"The {called} is empty.", "blank", field)
    if needs_words and not _LETTER_OR_DIGIT.search(text):
        raise InputError(f"The {called} has no words.", "blank", field)
    return text
