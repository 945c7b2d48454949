"""Each task, declared once. Forms, the API, file readers and pages derive from these."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

Texts = tuple[str, ...]
"""One input: a text for each of its task's fields."""


class Kind(Enum):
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
    kind: Kind = Kind.LABEL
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
        return {Kind.LABEL: len(self.labels), Kind.SCORE: 1, Kind.SPAN: 2}[self.kind]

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


COLA = Task(
    name="cola",
    title="Acceptability",
    question="Is this sentence acceptable English?",
    fields=(Field("sentence", ("text",), "An English sentence, or a paragraph"),),
    labels=(
        Label("acceptable", ("grammatical", "correct", "valid"), "This sentence is {}acceptable English."),
        Label(
            "unacceptable",
            ("not_acceptable", "ungrammatical", "incorrect", "invalid"),
            "This sentence is {}not acceptable English.",
        ),
    ),
    metric="mcc",
    first_label_is_one=True,
    examples=(
        ("The children were playing in the garden.",),
        ("She go to school every days.",),
        ("Who did you say that called?",),
    ),
)

MNLI = Task(
    name="mnli",
    title="Entailment",
    question="Does the premise entail the hypothesis?",
    fields=(
        Field("premise", ("sentence1",), "What is known to be true"),
        Field("hypothesis", ("sentence2",), "The claim to check against it"),
    ),
    labels=(
        Label("entailment", ("entails", "entailed"), "The hypothesis {}follows from the premise."),
        Label("neutral", (), "The premise {}leaves the hypothesis open."),
        Label("contradiction", ("contradicts", "contradictory"), "The hypothesis {}contradicts the premise."),
    ),
    metric="accuracy",
    examples=(
        ("A girl is riding a horse on the beach.", "A child is outdoors."),
        ("The museum is closed on Mondays.", "The museum is open every day."),
        ("Maria bought a new bicycle.", "She rides it to work."),
    ),
    unrelated_label="neutral",
)

TASKS = {task.name: task for task in (COLA, MNLI)}
"""The tasks that are served."""
