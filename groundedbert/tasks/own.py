"""A task that a user brings: one text or a pair, with labels of their own."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from groundedbert.errors import GroundedBERTError
from groundedbert.tasks.task import Field, Label, Task, label_key

MOST_LABELS = 100
LONGEST_LABEL = 100
FIELDS = Field("text"), Field("text_pair")

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
_RESERVED_NAMES = ("zero-shot", "matching", "retrieval", "boxes", "similarity")
"""Routes and commands take these words where they take a task's name."""
_JOINERS = "\u200c\u200d"
"""Invisible characters that are part of some emoji, and of words in some scripts."""


class TaskError(GroundedBERTError, ValueError):
    """A task's name or labels cannot be used."""


def check_task_name(name: str) -> str:
    """Returns the name in lower case. It may be that of a built-in task."""
    name = name.strip()
    if not _NAME.fullmatch(name):
        raise TaskError(
            f"{name[:70]!r} cannot be a task's name. Use up to 60 ASCII letters, digits, hyphens and underscores, "
            "starting with a letter or a digit."
        )
    if name.lower() in _RESERVED_NAMES:
        raise TaskError(f"The task name {name.lower()} is reserved. Choose another.")
    return name.lower()


def check_labels(labels: Sequence[str]) -> tuple[str, ...]:
    """Returns the labels in the order given, with single spaces between their words and none around them."""
    if not 2 <= len(labels) <= MOST_LABELS:
        raise TaskError(f"A task needs from 2 to {MOST_LABELS} labels, not {len(labels):,}.")
    by_key: dict[str, str] = {}
    for label in (" ".join(label.split()) for label in labels):
        if len(label) > LONGEST_LABEL:
            raise TaskError(f"The label {label[:40]!r}… is longer than the limit of {LONGEST_LABEL} characters.")
        if not label.strip(_JOINERS):
            raise TaskError("A label is blank.")
        if not all(map(_is_printable, label)):
            raise TaskError(f"The label {label!r} has a character that cannot be printed. Remove it.")
        if (key := label_key(label)) in by_key:
            raise TaskError(f"The labels {by_key[key]!r} and {label!r} are the same, apart from case and spacing.")
        by_key[key] = label
    return tuple(by_key.values())


def own_task(
    name: str, texts: int, labels: Iterable[str], columns: Sequence[str] = (), numbered_labels: Sequence[str] = ()
) -> Task:
    """The labels are sorted, so that two checkpoints have equal tasks whatever the order of their outputs."""
    subject = "this text" if texts == 1 else "this pair of texts"
    return Task(
        name=name,
        title=name,
        question=f"Which {name} label fits {subject}?",
        fields=FIELDS[:texts],
        labels=tuple(map(Label, sorted(labels, key=_reading_order))),
        metric="accuracy",
        needs_words=False,
        is_own=True,
        columns=tuple(columns),
        numbered_labels=tuple(numbered_labels),
    )


def _is_printable(character: str) -> bool:
    """An emoji that is newer than this Python's Unicode tables is in the category Cn, "not assigned"."""
    return character.isprintable() or character in _JOINERS or unicodedata.category(character) == "Cn"


def _reading_order(label: str) -> tuple[float, str]:
    """Labels that start with a number come first, by its value, so that 2 is before 10."""
    number = re.match(r"[-+]?\d+(\.\d+)?", label)
    return float(number[0]) if number else float("inf"), label_key(label)
