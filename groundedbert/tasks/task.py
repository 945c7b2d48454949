"""A task: what is asked, and what can be answered. Forms, the API, file readers and pages derive from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

Texts = tuple[str, ...]
"""One input: a text for each of its task's fields."""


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
    """The verdict in plain words; `{}` is where a hedge goes."""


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
    """False where the published data has texts that are blank or all punctuation."""
    may_abstain: bool = False
    """Whether a passage may hold no answer."""
    unrelated_label: str | None = None
    """The right answer for two texts that have nothing to do with each other."""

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
        key = name_key(spelling)
        return next((label.name for label in self.labels if key in map(name_key, (label.name, *label.aliases))), None)

    def label_order(self, spellings: Iterable[str]) -> tuple[str, ...] | None:
        """Our names for `spellings`, if they name each of this task's labels exactly once."""
        names = tuple(self.find_label(spelling) or "" for spelling in spellings)
        return names if sorted(names) == sorted(self.label_names) else None


def name_key(name: str) -> str:
    """A column or label name without the case and spacing that vary from file to file."""
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())
