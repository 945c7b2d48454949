"""A task: what is asked, and what can be answered. Forms, the API, file readers and pages derive from it."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

Texts = tuple[str, ...]
"""One input: a text for each of its task's fields."""

_WHOLE_NUMBER = re.compile(r"^(-?\d+)(?:\.0+|,00?)$")
_WORD_JOINT = re.compile(r"(?<=[^\W\d_])[_-]+(?=[^\W_])")


class Output(Enum):
    """What a task is answered with."""

    LABEL = auto()
    SCORE = auto()
    SPAN = auto()


@dataclass(frozen=True)
class Field:
    name: str
    aliases: tuple[str, ...] = ()
    hint: str = ""


@dataclass(frozen=True)
class Label:
    name: str
    aliases: tuple[str, ...] = ()
    claim: str = ""
    """The verdict as a sentence. A word of doubt, such as "probably", may be put in place of `{}`."""


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    question: str
    fields: tuple[Field, ...]
    metric: str
    output: Output = Output.LABEL
    labels: tuple[Label, ...] = ()
    examples: tuple[Texts, ...] = ()
    label_columns: tuple[str, ...] = ()
    """What the task's own files call the label, if that is not one of the usual names."""
    first_label_is_one: bool = False
    """Whether data sets agree that 1 means the first of two labels, and 0 the other."""
    needs_words: bool = True
    """False where the task's data may have texts without a word, such as punctuation or emoji alone."""
    may_abstain: bool = False
    """Whether a passage may hold no answer."""
    unrelated_label: str | None = None
    """The right answer for two texts that have nothing to do with each other."""
    is_own: bool = False
    """Whether a user brought the task. Its texts are read as typed, and none is refused for not being English."""
    columns: tuple[str, ...] = field(default=(), compare=False)
    """For an own task, what its training file called the text columns, and then the label column."""
    numbered_labels: tuple[str, ...] = field(default=(), compare=False)
    """For an own task whose training file numbered its labels, what 0, 1, … stood for."""

    @property
    def field_names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    @property
    def outputs(self) -> int:
        """The head's width: a logit for each label, one score, or a span's start and end."""
        return {Output.LABEL: len(self.labels), Output.SCORE: 1, Output.SPAN: 2}[self.output]

    def find_label(self, spelling: str) -> str | None:
        """The name of the label that `spelling` stands for, if any."""
        return self._labels_by_key.get(label_key(spelling))

    @cached_property
    def _labels_by_key(self) -> dict[str, str]:
        return {label_key(spelling): label.name for label in self.labels for spelling in (label.name, *label.aliases)}

    def label_order(self, spellings: Iterable[str]) -> tuple[str, ...] | None:
        """The labels that `spellings` stand for, in that order, if they name each of the task's exactly once."""
        names = tuple(self.find_label(spelling) or "" for spelling in spellings)
        return names if sorted(names) == sorted(self.label_names) else None


def name_key(name: str) -> str:
    """A column's name without the case and spacing that vary from file to file."""
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


def plain_label(cell: str) -> str:
    """A label with single spaces, and a whole number as such: pandas writes 2.0 for 2 in a column that has a gap."""
    return _WHOLE_NUMBER.sub(r"\1", " ".join(cell.split()))


def label_key(label: str) -> str:
    """What all spellings of a label share. "Not spam" equals "not_spam", but -1 is not 1, and A- is not A."""
    folded = unicodedata.normalize("NFKC", plain_label(label).casefold())
    return _WORD_JOINT.sub("", folded.replace(" ", ""))
